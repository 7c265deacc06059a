package main

import (
	"cmp"
	"context"
	"errors"
	"os"

	"rulecast/internal/backtest"
	"rulecast/internal/console"
	"rulecast/pipeline"
	"rulecast/ruleset/change"
)

type backtestFlags struct {
	Try     string `group:"Backtest" xor:"rules" placeholder:"FILE" help:"Compare the tables as they stand with what this file of SQL would make of them. Nothing is committed."`
	Samples uint16 `group:"Backtest" default:"3" help:"How many events to show of each kind of difference."`
	JSON    bool   `group:"Backtest" help:"Write the report as JSON."`
}

// backtest has rolled the change back before it reads the first event.
func (c *replayCommand) backtest(ctx context.Context, source pipeline.Source, files sideFiles) error {
	if c.Try == "-" && c.File == "-" {
		return errors.New("the change and the events cannot both come from standard input: put one in a file")
	}
	script, err := readScript(c.Try)
	if err != nil {
		return err
	}
	editor, err := openEditor(ctx, c.MySQL, c.eventFlags)
	if err != nil {
		return err
	}
	defer editor.History.Close()
	options := backtest.Options{MaskKey: []byte(c.MaskKey), State: c.stateOptions(""), Samples: int(c.Samples)}
	var result change.Result
	if options.Before, options.After, result, err = editor.Sets(ctx, script); err != nil {
		return err
	}

	var report *backtest.Report
	files.alerts, files.deadLetters = cmp.Or(files.alerts, os.DevNull), cmp.Or(files.deadLetters, os.DevNull)
	err = files.with(func(alerts, deadLetters *os.File) (err error) {
		options.Alerts, options.DeadLetters = alerts, deadLetters
		report, err = backtest.Run(ctx, source, options)
		return err
	})
	if err := unlessStopped(ctx, err); err != nil {
		return err
	}
	if c.JSON {
		return console.WriteJSON(os.Stdout, report)
	}
	page := console.NewPage(os.Stdout)
	page.Linef("Tried %s, and committed nothing.", script.Name)
	result.Show(page)
	report.Show(page)
	return page.Flush()
}
