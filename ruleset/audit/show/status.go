package show

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"rulecast/internal/console"
	"rulecast/ruleset/audit"
	"rulecast/ruleset/ledger"
)

// Status writes the instances, a page of rules, and last, where the eye lands, the held rows and
// the troubled rules.
func Status(p *console.Page, s audit.Status, troubled []audit.Rule) {
	summary(p, s.Summary)
	p.Blank()
	instances(p, s)
	if len(s.Rules) > 0 {
		p.Blank()
		rules(p, s.Rules)
	}
	warnings(p, troubled)
	held(p, s)
}

func summary(p *console.Page, s audit.Summary) {
	if s.Batch == 0 {
		p.Linef("No batch yet: the first instance to start records the tables as batch 1.")
		return
	}
	parts := []string{console.Count(s.RuleCount(), "rule")}
	for _, state := range audit.States {
		if n := s.States[state]; n > 0 {
			parts = append(parts, humanize.Comma(int64(n))+" "+string(state))
		}
	}
	p.Linef("Batch %d. %s.", s.Batch, strings.Join(parts, ", "))
}

func instances(p *console.Page, s audit.Status) {
	var rows [][]string
	for _, in := range s.Instances {
		batch, partitions, lag := strconv.FormatInt(in.Batch, 10), "-", "-"
		if in.Batch < s.Batch {
			batch += fmt.Sprintf(" (%d behind)", s.Batch-in.Batch)
		}
		if in.Partitions != nil && in.LagRecords != nil {
			partitions, lag = cmp.Or(*in.Partitions, "none"), humanize.Comma(*in.LagRecords)
		}
		rows = append(rows, []string{in.Name, fmt.Sprint(in.ServerID), batch, lag, moment(in.StartedAt), partitions})
	}
	if rows == nil {
		p.Linef("No instance is running, so changes to the tables are not recorded and do not show here.")
	} else {
		p.Table([]console.Column{
			console.Text("INSTANCE"), console.Numbers("SERVER-ID"), console.Numbers("BATCH"), console.Numbers("LAG"),
			console.Text("STARTED"), console.Text("PARTITIONS"),
		}, rows)
	}
	for _, in := range s.Silent {
		p.Linef("%s has been silent since %s, at batch %d: it has died, or cannot reach MySQL.", in, moment(in.SeenAt), in.Batch)
	}
}

func rules(p *console.Page, page []audit.Rule) {
	rows := make([][]string, len(page))
	for i, r := range page {
		version, lastHit := "-", "-"
		if r.Version != 0 {
			version = strconv.Itoa(r.Version)
		}
		if r.LastHitAt != nil {
			lastHit = r.LastHitAt.UTC().Format(time.DateTime)
		}
		condition := strings.Join(strings.Fields(r.Expr), " ")
		rows[i] = []string{r.ID, string(r.State), version, humanize.Comma(r.Hits), lastHit, cmp.Or(r.Decision, "-"), condition}
	}
	p.Table([]console.Column{
		console.Text("RULE"), console.Text("STATE"), console.Numbers("VERSION"), console.Numbers("HITS"),
		console.Text("LAST HIT (UTC)"), console.Text("DECISION"), console.Text("CONDITION"),
	}, rows)
}

func warnings(p *console.Page, troubled []audit.Rule) {
	begun := false
	for _, r := range troubled {
		var notes []string
		if r.Warnings != "" {
			notes = append(notes, r.Warnings)
		}
		if r.Errors > 0 {
			notes = append(notes, "it has erred on "+console.Count(r.Errors, "event")+": try one with rulecast check")
		}
		if notes == nil {
			continue
		}
		if !begun {
			p.Blank()
			p.Linef("Warnings:")
			begun = true
		}
		p.Block(fmt.Sprintf("  rule %q: ", r.ID), strings.Join(notes, "\n"))
	}
}

func held(p *console.Page, s audit.Status) {
	if len(s.Held) == 0 {
		return
	}
	p.Blank()
	p.Linef("Held, until every row of the group is good:")
	for _, row := range s.Held {
		p.Linef("  %s, from batch %d, in group %s", ledger.Key{Table: row.Table, Name: row.Key}, row.ChangedIn, row.Group)
		if row.Error != "" {
			p.Block("    ! ", row.Error)
		}
	}
	if more := s.HeldRows - len(s.Held); more > 0 {
		p.Linef("  and %s: SELECT * FROM rule_held", console.Count(more, "more row"))
	}
}
