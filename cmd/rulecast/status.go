package main

import (
	"context"
	"os"

	"rulecast/internal/console"
	"rulecast/ruleset/audit"
	"rulecast/ruleset/audit/show"
)

type statusCommand struct {
	mysqlFlags
	State  *audit.State `enum:"live,shadow,scheduled,expired,off,held" help:"Only rules in this state: live, shadow, scheduled, expired, off or held."`
	Search string       `placeholder:"TEXT" help:"Only rules whose id has this in it."`
	After  string       `placeholder:"RULE" help:"Start after this rule."`
	Limit  *uint32      `placeholder:"N" help:"The most rules, warnings and held rows; 0 is all. The default is 50, and all with --json."`
	jsonFlag
}

func (*statusCommand) Help() string {
	return `It shows the running instances, each rule's state and hits, warnings, and held rows.

Example:

  rulecast status --search device --state live`
}

func (c *statusCommand) Run(ctx context.Context) error {
	reader, err := audit.Open(ctx, c.MySQL)
	if err != nil {
		return err
	}
	defer reader.Close()
	filter := audit.RuleFilter{After: c.After, Search: c.Search, Limit: c.limit(c.Limit, 50)}
	if c.State != nil {
		filter.State = *c.State
	}
	status, err := reader.Status(ctx, filter)
	if err != nil {
		return err
	}
	if c.JSON {
		return console.WriteJSON(os.Stdout, status)
	}
	filter.Troubled = true
	troubled, err := reader.Rules(ctx, filter)
	if err != nil {
		return err
	}
	page := console.NewPage(os.Stdout)
	show.Status(page, status, troubled)
	if shown := len(status.Rules); shown > 0 && shown == filter.Limit && shown < status.RuleCount() {
		page.Blank()
		page.Linef("For the next rules, add --after %q. Or narrow them with --search or --state.", status.Rules[shown-1].ID)
	}
	return page.Flush()
}
