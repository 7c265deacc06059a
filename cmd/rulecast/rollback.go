package main

import (
	"context"
	"errors"

	"rulecast/ruleset/change"
)

type rollbackCommand struct {
	To    batchNumber `required:"" placeholder:"N" help:"The batch whose rules to restore."`
	Rule  *string     `placeholder:"ID" help:"Restore only this rule."`
	Lists bool        `help:"Restore the lists too; with --rule, those that it read."`
	editFlags
}

func (*rollbackCommand) Help() string {
	return `It makes the tables hold the rules and lookups that were live at that batch, and deletes those made since. That is one transaction, and a new batch, so it can be rolled back in turn.

Example:

  rulecast rollback --to 41 --dry-run
  rulecast rollback --to 41 --rule device-burst`
}

func (c *rollbackCommand) Run(ctx context.Context) error {
	rollback := &change.Rollback{To: int64(c.To), Lists: c.Lists}
	if c.Rule != nil {
		// An unset shell variable must not turn one rule into all.
		if rollback.Rule = *c.Rule; rollback.Rule == "" {
			return errors.New("--rule is empty: give a rule's id, or leave the flag out to restore all rules")
		}
	}
	return c.edit(ctx, rollback)
}
