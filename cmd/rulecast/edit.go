package main

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"rulecast/internal/console"
	"rulecast/pipeline"
	"rulecast/ruleset/audit"
	"rulecast/ruleset/change"
)

// editFlags are shared by the commands that change rules.
type editFlags struct {
	mysqlFlags
	DryRun  bool          `help:"Validate and show the change, then roll it back."`
	Timeout time.Duration `default:"30s" help:"How long to wait for every running instance to have the batch."`
	eventFlags
}

// openEditor leaves its History for the caller to close.
func openEditor(ctx context.Context, dsn string, events eventFlags) (change.Editor, error) {
	reader, err := audit.Open(ctx, dsn)
	return change.Editor{DSN: dsn, Rules: events.rulesetOptions(os.TempDir()), Judge: pipeline.Trial, History: reader}, err
}

func readScript(name string) (*change.Script, error) {
	if name == "-" {
		text, err := io.ReadAll(os.Stdin)
		return &change.Script{Name: "stdin", Text: string(text)}, err
	}
	text, err := os.ReadFile(name)
	return &change.Script{Name: name, Text: string(text)}, err
}

func (f editFlags) edit(ctx context.Context, edit change.Edit) (err error) {
	editor, err := openEditor(ctx, f.MySQL, f.eventFlags)
	if err != nil {
		return err
	}
	defer editor.History.Close()
	attempt := editor.Commit
	if f.DryRun {
		attempt = editor.Try
	}
	result, err := attempt(ctx, edit)
	if err != nil {
		return err
	}
	page := console.NewPage(os.Stdout)
	defer func() { err = errors.Join(err, page.Flush()) }()
	result.Show(page)
	switch {
	case !result.MakesBatch() && result.OtherTables && !f.DryRun:
		page.Linef("Committed. No rule, list or lookup changes, so there is no batch to wait for.")
	case !result.MakesBatch():
		page.Linef("No rule, list or lookup changes.")
	case f.DryRun:
		page.Linef("This is valid and would go live. It was a dry run: nothing is changed.")
	default:
		return f.await(ctx, page, editor, result)
	}
	return nil
}

func (f editFlags) await(ctx context.Context, page *console.Page, editor change.Editor, result change.Result) error {
	page.Linef("Committed.")
	if err := page.Flush(); err != nil {
		return err
	}
	arrival, err := editor.Await(ctx, result, f.Timeout)
	switch {
	case len(arrival.Live) > 0 && err == nil:
		page.Linef("Batch %d is live on %s.", arrival.Batch, console.Count(len(arrival.Live), "instance"))
	case err == nil:
		page.Linef("No instance is running. The next one to start will record the change and judge by it.")
	}
	return err
}
