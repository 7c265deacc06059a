package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/IBM/sarama"

	"rulecast/pipeline/kafka/cluster"
	"rulecast/pipeline/kafka/txn"
)

// The internal topics are named after the group.
const (
	changelogSuffix = "-changelog"
	asksSuffix      = "-asks"
	answersSuffix   = "-answers"
)

// keptUntilTrimmed are the settings without which the brokers could delete what an internal topic must keep.
var keptUntilTrimmed = map[string]string{"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}

// topics are all that a pipeline reads and writes.
type topics struct {
	in                       cluster.Topic
	out, alerts, deadLetters *txn.Target
	// The changelog and asks have a partition for each shard, and the answers one for each input partition.
	changelog, asks, answers *txn.Target
}

// shards is fixed by the changelog, so that partitions added to the input move no key.
func (t *topics) shards() int32 { return t.changelog.Len() }

// prepareTopics creates those that are missing, with as many partitions as the input.
func (in *instance) prepareTopics(ctx context.Context) (*topics, error) {
	o, t := &in.options, new(topics)
	var err error
	if t.in, err = findInput(ctx, in.client, o.In); err != nil {
		return nil, err
	}
	if t.out, err = in.outputTopic(ctx, o.Out, t.in.Len()); err != nil {
		return nil, err
	}
	if t.alerts, err = in.outputTopic(ctx, o.Alerts, t.in.Len()); err != nil {
		return nil, err
	}
	if t.deadLetters, err = in.outputTopic(ctx, o.DeadLetters, t.in.Len()); err != nil {
		return nil, err
	}
	if t.changelog, err = in.internalTopic(ctx, changelogSuffix, t.in.Len(), 1); err != nil {
		return nil, err
	}
	if err := checkShards(t.changelog.Topic, t.in); err != nil {
		return nil, err
	}
	if t.asks, err = in.internalTopic(ctx, asksSuffix, t.shards(), t.shards()); err != nil {
		return nil, err
	}
	t.answers, err = in.internalTopic(ctx, answersSuffix, t.in.Len(), t.in.Len())
	return t, err
}

func findInput(ctx context.Context, client *cluster.Client, name string) (cluster.Topic, error) {
	topic, err := client.Find(ctx, name)
	if errors.Is(err, cluster.ErrNoTopic) {
		return topic, fmt.Errorf("the input topic %s %w: create it, or check --in", name, err)
	}
	return topic, err
}

func (in *instance) outputTopic(ctx context.Context, name string, partitions int32) (*txn.Target, error) {
	topic, err := in.client.Ensure(ctx, name, partitions, nil)
	if err != nil {
		return nil, err
	}
	return txn.NewTarget(ctx, in.client, topic, in.options.Compression)
}

// internalTopic creates a topic with so many partitions, or grows it to the least that it must have.
func (in *instance) internalTopic(ctx context.Context, suffix string, partitions, least int32) (*txn.Target, error) {
	// A trim frees only whole segments.
	settings := map[string]string{"segment.bytes": fmt.Sprint(64 << 20)}
	maps.Copy(settings, keptUntilTrimmed)
	topic, err := in.client.Ensure(ctx, in.options.Group+suffix, partitions, settings)
	if err != nil {
		return nil, err
	}
	if topic, err = in.client.Grow(ctx, topic, least); err != nil {
		return nil, err
	}
	target, err := txn.NewTarget(ctx, in.client, topic, sarama.CompressionNone)
	if err != nil {
		return nil, err
	}
	return target, checkKept(topic.Name, target.Settings)
}

func checkKept(topic string, settings cluster.Settings) error {
	for name, want := range keptUntilTrimmed {
		if got := settings[name]; got != want {
			return fmt.Errorf("topic %s has %s=%s, which would lose state: set it to %s", topic, name, got, want)
		}
	}
	return nil
}

func checkShards(changelog, in cluster.Topic) error {
	if changelog.Len() > in.Len() {
		return fmt.Errorf("topic %s has more partitions than %s, so it is another pipeline's: choose another --group", changelog.Name, in.Name)
	}
	return nil
}
