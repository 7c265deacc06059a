package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"rulecast/internal/console"
	"rulecast/pipeline"
	"rulecast/pipeline/lines"
	"rulecast/pipeline/state"
	"rulecast/ruleset/feed"
)

type replayCommand struct {
	File string `arg:"" optional:"" help:"A file of JSON Lines, or - for standard input. Without it, the topic --in is read."`
	mysqlFlags
	Batch       batchNumber `xor:"rules" placeholder:"N" help:"Judge by the rules of this past batch, not by the tables as they stand."`
	Alerts      string      `placeholder:"FILE" help:"Where alerts go. The default is standard error."`
	DeadLetters string      `placeholder:"FILE" help:"Where lines go that cannot be judged. The default is standard error."`
	backtestFlags
	rangeFlags
	engineFlags
}

func (*replayCommand) Help() string {
	return `Windows start empty, and lookups have today's rows. With --try it writes, in place of tagged events, a report of what a change would have done.

Example:

  rulecast replay --batch 42 --alerts alerts.jsonl orders.jsonl > tagged.jsonl
  rulecast replay --brokers 127.0.0.1:9092 --in orders --from 2027-01-02T09:00:00Z > tagged.jsonl
  rulecast replay --try change.sql orders.jsonl`
}

func (c *replayCommand) Run(ctx context.Context) (err error) {
	files := sideFiles{alerts: c.Alerts, deadLetters: c.DeadLetters, replace: true}
	switch {
	case c.File == "" && c.onKafka() && c.In != "":
		topic, err := c.openRange(ctx, c.rulesetOptions(""))
		if err != nil {
			return err
		}
		defer topic.Close()
		return c.judge(ctx, lines.Flatten(topic), topic.Progress, files)
	case c.File == "":
		return errors.New("name a file, or a topic with --brokers and --in")
	case c.From != "" || c.Until != "":
		return errors.New("--from and --until are for a topic: leave them out, or the file")
	}
	input, name := os.Stdin, "stdin"
	if c.File != "-" {
		if input, err = os.Open(c.File); err != nil {
			return err
		}
		defer input.Close()
		name = filepath.Base(c.File)
	}
	if err := files.spare(input); err != nil {
		return err
	}
	return c.judge(ctx, lines.NewSource(name, lines.Until(ctx, input), false), fileProgress(input), files)
}

func (c *replayCommand) judge(ctx context.Context, source pipeline.Source, position position, files sideFiles) (err error) {
	source = pipeline.Timed(source, c.rulesetOptions(""))
	if console.IsTerminal(os.Stderr) && (c.Try != "" || !console.IsTerminal(os.Stdout)) {
		source = &watched{Source: source, position: position}
	}
	if c.Try != "" {
		return c.backtest(ctx, source, files)
	}
	set, err := feed.Load(ctx, feed.LoadOptions{DSN: c.MySQL, Rules: c.rulesetOptions(os.TempDir()), Judge: pipeline.Trial, Batch: int64(c.Batch)})
	if err != nil {
		return err
	}
	store, err := state.Open(c.stateOptions(""))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	engine := &pipeline.Engine{Rules: pipeline.Fixed{Set: set}, MaskKey: []byte(c.MaskKey), Traffic: new(pipeline.Traffic)}
	started := time.Now()
	if err := unlessStopped(ctx, judgeToFiles(ctx, engine, store, source, files)); err != nil {
		return err
	}
	totals := engine.Traffic.Totals()
	slog.Info("replayed", "batch", set.Batch, "tagged", totals.Tagged, "discarded", totals.Discarded,
		"dead_letters", totals.DeadLetters, "alerts", totals.Alerts, "took", time.Since(started).Round(time.Millisecond))
	return nil
}

// unlessStopped tells a signal from the end of the input, which look alike to the engine.
func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("stopped before the end of the input: %w", context.Cause(ctx))
	}
	return err
}
