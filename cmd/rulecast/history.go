package main

import (
	"context"
	"fmt"
	"os"

	"rulecast/internal/console"
	"rulecast/ruleset/audit"
	"rulecast/ruleset/audit/show"
)

type historyCommand struct {
	Rule string `arg:"" optional:"" help:"Only the changes to this rule."`
	mysqlFlags
	Batch   batchNumber `xor:"which" placeholder:"N" help:"Only this batch, with its SQL and its place in the binlog."`
	Before  batchNumber `xor:"which" placeholder:"N" help:"Start below this batch."`
	Limit   *uint32     `placeholder:"N" help:"The most batches; 0 is all. The default is 20, and all with --json."`
	Changes *uint32     `placeholder:"N" help:"The most rows of each batch; 0 is all. The default is 10, 1000 with --batch, and all with --json."`
	jsonFlag
}

func (*historyCommand) Help() string {
	return `It lists batches, newest first, each with its author and what it changed.

Example:

  rulecast history device-burst
  rulecast history --batch 42`
}

func (c *historyCommand) Run(ctx context.Context) error {
	reader, err := audit.Open(ctx, c.MySQL)
	if err != nil {
		return err
	}
	defer reader.Close()
	filter := audit.BatchFilter{
		Rule: c.Rule, Batch: int64(c.Batch), Before: int64(c.Before), Limit: c.limit(c.Limit, 20), Changes: c.limit(c.Changes, 10),
	}
	if c.Batch != 0 {
		filter.Changes = c.limit(c.Changes, 1000)
	}
	batches, err := reader.Batches(ctx, filter)
	switch {
	case err != nil:
		return err
	case len(batches) == 0 && c.Rule != "" && c.Batch != 0:
		return fmt.Errorf("batch %d did not change the rule %q", c.Batch, c.Rule)
	case len(batches) == 0 && c.Rule != "" && c.Before == 0:
		return audit.NoRule(c.Rule)
	case c.JSON:
		return console.WriteJSON(os.Stdout, batches)
	}
	page := console.NewPage(os.Stdout)
	show.Batches(page, batches, c.Batch != 0)
	switch shown := len(batches); {
	case shown == 0:
		page.Linef("No batches. The first instance to start records the tables as batch 1.")
	case shown == filter.Limit && c.Batch == 0 && batches[shown-1].ID > 1:
		page.Blank()
		page.Linef("For older batches, add --before %d.", batches[shown-1].ID)
	}
	return page.Flush()
}
