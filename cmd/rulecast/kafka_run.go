package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"rulecast/pipeline/kafka"
	"rulecast/pipeline/state"
)

// groupFlags are what `run` needs on Kafka, beside the brokers.
type groupFlags struct {
	Out            string        `group:"Kafka" placeholder:"TOPIC" help:"Where tagged events go."`
	Group          string        `group:"Kafka" placeholder:"NAME" help:"The consumer group, whose instances share the work. The default is rulecast-<in>."`
	Compression    string        `group:"Kafka" default:"lz4" enum:"none,gzip,snappy,lz4,zstd" help:"Of tagged events, alerts and dead letters: one of ${enum}."`
	SessionTimeout time.Duration `group:"Kafka" default:"10s" help:"How long an instance may be silent before the others take over."`
	MaxSkew        time.Duration `group:"Kafka" help:"How far in event time an instance may be ahead of another in a backlog. The default is a tenth of the shortest window."`
}

// kafkaOptions checks the flags, before anything is opened.
func (c *runCommand) kafkaOptions() (o kafka.Options, err error) {
	switch outputs := []string{c.Out, c.Alerts, c.DeadLetters}; {
	case c.In == "" || c.StateDir == "" || slices.Contains(outputs, ""):
		return o, errors.New("with --brokers, also set --in, --out, --alerts, --dead-letters and --state-dir")
	case slices.Contains(outputs, c.In):
		return o, errors.New("--in would read what rulecast writes: give --out, --alerts and --dead-letters other topics")
	case c.SessionTimeout < time.Second || c.MaxSkew < 0:
		return o, errors.New("--session-timeout must be 1s or more, and --max-skew cannot be negative")
	}
	o, err = c.topics()
	o.Instance = fmt.Sprint("rulecast-", c.ServerID)
	return o, err
}

// topics returns the Options that all instances of a group share.
func (c *instanceFlags) topics() (o kafka.Options, err error) {
	o = kafka.Options{
		In: c.In, Out: c.Out, Alerts: c.Alerts, DeadLetters: c.DeadLetters,
		Group:          cmp.Or(c.Group, "rulecast-"+c.In),
		SessionTimeout: c.SessionTimeout, MaxSkew: c.MaxSkew, Lateness: c.Lateness,
	}
	if err := o.Compression.UnmarshalText([]byte(c.Compression)); err != nil {
		return o, err
	}
	o.Cluster, err = c.cluster()
	return o, err
}

// runKafka gives a damaged state directory one more try, from nothing: all that it holds is in the changelog or in MySQL.
func (c *runCommand) runKafka(stop context.Context) error {
	options, err := c.kafkaOptions()
	if err != nil {
		return err
	}
	judge := func(running, stopping context.Context, in *instance) error {
		options.Engine, options.Rules, options.Store = in.engine, in.feed, in.store
		options.Report = in.reportKafka
		in.reportKafka(kafka.Status{})
		return kafka.Run(running, stopping, options)
	}
	if err = c.runWith(stop, judge); !errors.Is(err, state.ErrDamaged) {
		return err
	}
	slog.Warn("rebuilding the state directory from the changelog", "error", err)
	if err := state.Destroy(c.StateDir); err != nil {
		return err
	}
	return c.runWith(stop, judge)
}

func (in *instance) reportKafka(status kafka.Status) {
	in.feed.SetProgress(status.Partitions, status.Lag)
	if status.Ready {
		in.ready.set(nil)
	} else {
		in.ready.set(errors.New("the instance is joining its Kafka group, or restoring its state"))
	}
}
