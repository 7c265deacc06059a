package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"rulecast/pipeline"
	"rulecast/pipeline/lines"
	"rulecast/pipeline/state"
	"rulecast/ruleset"
	"rulecast/ruleset/feed"
)

type replayCommand struct {
	File string `arg:"" help:"A file of JSON Lines, or - for standard input."`
	mysqlFlags
	Batch       int64  `placeholder:"N" help:"Judge by the rules of this past batch, not by the tables as they stand."`
	Alerts      string `placeholder:"FILE" help:"Where alerts go. The default is standard error."`
	DeadLetters string `placeholder:"FILE" help:"Where lines go that cannot be judged. The default is standard error."`
	engineFlags
}

func (*replayCommand) Help() string {
	return `Windows start empty, and lookups have today's rows.

Example:

  rulecast replay --batch 42 --alerts alerts.jsonl orders.jsonl > tagged.jsonl`
}

func (c *replayCommand) Run(ctx context.Context) (err error) {
	input, name := os.Stdin, "stdin"
	if c.File != "-" {
		if input, err = os.Open(c.File); err != nil {
			return err
		}
		defer input.Close()
		name = filepath.Base(c.File)
	}
	files := sideFiles{alerts: c.Alerts, deadLetters: c.DeadLetters, replace: true}
	if err := files.spare(input); err != nil {
		return err
	}
	set, err := feed.Load(ctx, feed.LoadOptions{DSN: c.MySQL, Rules: c.rulesetOptions(os.TempDir()), Judge: pipeline.Trial, Batch: c.Batch})
	if err != nil {
		return err
	}
	return c.judge(ctx, set, lines.NewSource(name, lines.Until(ctx, input), false), files)
}

func (c *replayCommand) judge(ctx context.Context, set *ruleset.Set, source pipeline.Source, files sideFiles) (err error) {
	store, err := state.Open(c.stateOptions(""))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	engine := &pipeline.Engine{Rules: pipeline.Fixed{Set: set}, MaskKey: []byte(c.MaskKey), Traffic: new(pipeline.Traffic)}
	started := time.Now()
	err = judgeToFiles(ctx, engine, store, pipeline.Timed(source, set.Options), files)
	if ctx.Err() != nil {
		return fmt.Errorf("stopped before the end of the input: %w", context.Cause(ctx))
	}
	if err != nil {
		return err
	}
	totals := engine.Traffic.Totals()
	slog.Info("replayed", "batch", set.Batch, "tagged", totals.Tagged, "discarded", totals.Discarded,
		"dead_letters", totals.DeadLetters, "alerts", totals.Alerts, "took", time.Since(started).Round(time.Millisecond))
	return nil
}
