package backtest

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"rulecast/internal/console"
)

const (
	shownRules   = 30
	sampledKinds = 10
)

// Show writes the samples first, so that the tables are what stays on the screen.
func (r *Report) Show(p *console.Page) {
	seen := map[string]bool{}
	for _, shift := range r.Decisions[:min(len(r.Decisions), sampledKinds)] {
		showSamples(p, seen, "Decision "+shift.String(), shift.Events)
	}
	for _, rule := range r.Rules[:min(len(r.Rules), sampledKinds)] {
		showSamples(p, seen, fmt.Sprintf("Rule %q would now hit", rule.ID), rule.Gained)
		showSamples(p, seen, fmt.Sprintf("Rule %q would no longer hit", rule.ID), rule.Lost)
	}
	p.Blank()
	r.showRules(p)
	p.Blank()
	r.showDecisions(p)
	p.Blank()
	if r.Events == 0 {
		p.Linef("No event was judged.")
	} else {
		p.Linef("%s, from %s to %s UTC. Windows started empty.",
			console.Count(r.Events, "event"), r.From.Format(time.DateTime), r.Until.Format(time.DateTime))
	}
	p.Linef("Alerts: %s. Discarded: %s. Dead letters: %s.", counts(r.Alerts), counts(r.Discarded), counts(r.DeadLetters))
}

// showSamples writes an event only the first time, and adds it to seen.
func showSamples(p *console.Page, seen map[string]bool, heading string, events Events) {
	if len(events.Samples) == 0 {
		return
	}
	p.Blank()
	p.Linef("%s (%d of %s):", heading, len(events.Samples), humanize.Comma(events.Count))
	for _, sample := range events.Samples {
		if seen[sample.Source] {
			p.Linef("  %s  as above", sample.Source)
		} else {
			p.Linef("  %s  %s", sample.Source, sample.Event)
		}
		seen[sample.Source] = true
	}
}

func (r *Report) showRules(p *console.Page) {
	shown := slices.DeleteFunc(slices.Clone(r.Rules), func(rule Rule) bool { return rule.impact() == 0 && rule.Hits.After == 0 })
	shown = shown[:min(len(shown), shownRules)]
	var rows [][]string
	for _, rule := range shown {
		rows = append(rows, []string{
			rule.ID, humanize.Comma(rule.Hits.Before), humanize.Comma(rule.Hits.After),
			humanize.Comma(rule.Gained.Count), humanize.Comma(rule.Lost.Count), counts(rule.Errors), rule.edit(),
		})
	}
	p.Table([]console.Column{
		console.Text("RULE"), console.Numbers("BEFORE"), console.Numbers("AFTER"), console.Numbers("GAINED"), console.Numbers("LOST"),
		console.Numbers("ERRORS"), console.Text("EDIT"),
	}, rows)
	if more := len(r.Rules) - len(shown); more > 0 {
		p.Linef("and %s, which --json lists", console.Count(more, "more rule"))
	}
}

func (r Rule) edit() string {
	switch {
	case !r.Edited:
		return ""
	case r.Mode.Before == "":
		return "added, " + string(r.Mode.After)
	case r.Mode.Before != r.Mode.After:
		return string(r.Mode.Before + " -> " + cmp.Or(r.Mode.After, "deleted"))
	}
	return "changed"
}

func (r *Report) showDecisions(p *console.Page) {
	if len(r.Decisions) == 0 {
		p.Linef("No decision changes.")
		return
	}
	var rows [][]string
	for _, shift := range r.Decisions {
		rows = append(rows, []string{
			shift.Before.String(), shift.After.String(), humanize.Comma(shift.Count),
			fmt.Sprintf("%.2f%%", 100*float64(shift.Count)/float64(r.Events)),
		})
	}
	p.Table([]console.Column{console.Text("DECISION WAS"), console.Text("WOULD BE"), console.Numbers("EVENTS"), console.Numbers("SHARE")}, rows)
}

func counts(p Pair[int64]) string {
	if p.Before == p.After {
		return humanize.Comma(p.After)
	}
	return humanize.Comma(p.Before) + " -> " + humanize.Comma(p.After)
}
