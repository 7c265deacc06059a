// Package kafka runs the engine from one topic to others, exactly once for
// read_committed readers, on any number of instances.
//
// Outputs, what was counted, and offsets with the group's generation are
// committed together. After any failure an instance drops what it has in
// memory and starts again from what is committed, as it does after a crash.
//
// Events stay with their partition's owner, and shard s belongs to the owner
// of partition s. A micro-batch that asks only its own instance's shards is
// counted at once; any other goes through the asks and answers topics.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/IBM/sarama"
	"golang.org/x/sync/errgroup"

	"rulecast/internal/pause"
	"rulecast/pipeline"
	"rulecast/pipeline/kafka/changelog"
	"rulecast/pipeline/kafka/cluster"
	"rulecast/pipeline/kafka/fetch"
	"rulecast/pipeline/kafka/group"
	"rulecast/pipeline/state"
	"rulecast/ruleset"
)

const (
	// recoveryPause keeps an error that comes again at once from flooding the group and the log.
	recoveryPause = 250 * time.Millisecond
	// A coordinator that fails over can take a member for its own impostor once. Twice within this time, there is one.
	impostorWithin = time.Minute
)

// Rules are the Sets that events are judged by.
type Rules interface {
	pipeline.Rules
	// Wait returns once the current Set is of the batch or a later one.
	Wait(ctx context.Context, batch int64) error
	// Lacks reports whether the batch is known not to have been recorded, so that waiting for it is in vain.
	Lacks(ctx context.Context, batch int64) bool
	// At returns the Set of a past batch.
	At(ctx context.Context, batch int64) (*ruleset.Set, error)
}

// Options describe one instance of a pipeline.
type Options struct {
	Cluster                      cluster.Config
	In, Out, Alerts, DeadLetters string
	// Group also starts the names of the internal topics and the transactional ids.
	Group string
	// Instance is unique in the group, and the same after a restart.
	Instance       string
	Compression    sarama.CompressionCodec // of the three outputs
	SessionTimeout time.Duration
	// MaxSkew is how far in event time an instance may read ahead of one that
	// has a backlog. Zero derives it from the windows and the Lateness.
	MaxSkew, Lateness time.Duration

	Engine *pipeline.Engine
	Rules  Rules
	Store  *state.Store
	// Report is told of the Status about every second.
	Report func(Status)
}

// Identity names the pipeline in its state directories.
func (o Options) Identity() string { return fmt.Sprintf("group %s on topic %s", o.Group, o.In) }

// Status is how an instance stands.
type Status struct {
	// Ready says that it has joined the group and restored its shards.
	Ready bool
	// Partitions are its share of the input: none if there are more instances than partitions.
	Partitions []int32
	// Lag is how many offsets of them are still to be judged.
	Lag int64
}

// An instance is what outlasts the group's generations.
type instance struct {
	options Options
	client  *cluster.Client
	group   *group.Group
	shards  *changelog.Shards
}

// Run judges events until stopping ends, and then commits what is under way,
// leaves the group and saves the shards. The end of ctx abandons all at once,
// and must end stopping too. Once it has reached Kafka, Run fails only for what
// an operator must mend.
func Run(ctx, stopping context.Context, o Options) error {
	in := &instance{
		options: o,
		client:  cluster.NewClient(o.Cluster, cluster.RequestTimeout),
		shards:  changelog.New(o.Cluster, o.Store),
		group: group.New(o.Cluster, group.Options{
			Group: o.Group, Instance: o.Instance, SessionTimeout: o.SessionTimeout,
			Topic: o.In, Companions: []string{o.Group + asksSuffix},
		}),
	}
	defer in.client.Close()
	defer in.group.Close()
	defer in.shards.Drop()
	if err := o.Store.Claim(o.Identity()); err != nil {
		return err
	}
	if _, err := in.prepareTopics(stopping); stopping.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}

	err := in.takePart(ctx, stopping)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := in.group.Leave(ctx); err != nil {
		slog.Warn("could not leave the group: the other instances take over after --session-timeout", "error", err)
	}
	if err != nil {
		return err
	}
	return in.shards.Checkpoint()
}

// takePart works through the group's generations. Without an error, the shards hold only what is committed.
func (in *instance) takePart(ctx, stopping context.Context) error {
	var displaced time.Time
	for stopping.Err() == nil {
		err := in.generation(ctx, stopping)
		in.options.Report(Status{})
		if err == nil {
			continue
		}
		in.shards.Drop()
		switch {
		case errors.Is(err, sarama.ErrFencedInstancedId) && time.Since(displaced) < impostorWithin:
			return fmt.Errorf("another instance of group %s has this --server-id: give each its own: %w", in.options.Group, err)
		case errors.Is(err, sarama.ErrFencedInstancedId):
			displaced = time.Now()
			in.group.Reclaim()
		case !in.recoverable(err):
			return in.options.explain(err)
		case errors.Is(err, sarama.ErrUnknownTopicOrPartition):
			// Without the input the group cannot form, so no session would get as far as to say this.
			if _, err := findInput(stopping, in.client, in.options.In); errors.Is(err, cluster.ErrNoTopic) {
				return err
			}
		}
		slog.Warn("starting again from the last commit", "error", err)
		pause.For(stopping, recoveryPause)
	}
	return nil
}

func (in *instance) recoverable(err error) bool {
	if gone, ok := errors.AsType[*fetch.OutOfRangeError](err); ok {
		return gone.Partition.Topic == in.options.Group+changelogSuffix // an earlier owner's last trim
	}
	return cluster.Recoverable(err)
}

func (o Options) explain(err error) error {
	gone, ok := errors.AsType[*fetch.OutOfRangeError](err)
	if !ok {
		return err
	}
	return fmt.Errorf("%w, where group %[2]s is to go on: records were deleted before they were read, probably by the topic's retention. "+
		"To go on without them, stop the group and run kafka-consumer-groups.sh --group %[2]s --topic %[3]s:%[4]d --reset-offsets --to-earliest --execute",
		err, o.Group, gone.Partition.Topic, gone.Partition.Index)
}

// errOver ends the goroutines of a generation in which nothing failed.
var errOver = errors.New("the generation is over")

// generation joins the group, and works until it rebalances or the instance is stopped.
func (in *instance) generation(ctx, stopping context.Context) error {
	assignment, err := in.group.Join(stopping)
	if stopping.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	slog.Info("joined the group", "group", in.options.Group, "generation", assignment.Generation, "partitions", assignment.Partitions)

	tasks, ctx := errgroup.WithContext(ctx)
	ending, end := context.WithCancel(ctx)
	defer end()
	defer context.AfterFunc(stopping, end)()
	tasks.Go(func() error { return in.group.Heartbeat(ctx, assignment.Member, end) })
	tasks.Go(func() error {
		if len(assignment.Partitions) == 0 {
			in.shards.Drop()
			in.options.Report(Status{Ready: true})
			<-ending.Done()
			return errOver
		}
		s, err := in.openSession(ending, assignment)
		if errors.Is(err, context.Canceled) || err != nil && errors.Is(err, context.Cause(ending)) {
			return errOver
		} else if err != nil {
			return err
		}
		defer s.producer.Close()
		return s.run(ctx, ending, end)
	})
	if err := tasks.Wait(); !errors.Is(err, errOver) {
		return err
	}
	return nil
}
