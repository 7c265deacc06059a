package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"rulecast/internal/console"
	"rulecast/internal/event"
	"rulecast/pipeline"
	"rulecast/ruleset"
	"rulecast/ruleset/condition"
	"rulecast/ruleset/feed"
)

type checkCommand struct {
	Expr  string `arg:"" help:"The condition. Put -- before one that starts with a minus."`
	Event string `placeholder:"JSON" help:"An event to evaluate the condition on."`
	MySQL string `name:"mysql" placeholder:"DSN" help:"Read lists and lookups from this database. Without it lists are empty, and the event brings its own lookup values."`
	eventFlags
}

func (*checkCommand) Help() string {
	return `It fails only for a bad condition or event, not for a miss. Windows see only the one event.

Example:

  rulecast check "amount > 100 AND user.country = 'DE'" --event '{"amount": 250, "user": {"country": "FR"}}'`
}

func (c *checkCommand) Run(ctx context.Context) error {
	set := ruleset.Empty(c.rulesetOptions(os.TempDir()))
	rule, err := set.Compile(ruleset.NewRuleRow("", c.Expr))
	if refusal := new(condition.Error); errors.As(err, &refusal) {
		return fmt.Errorf("%w\n%s", err, pointAt(c.Expr, refusal))
	} else if err != nil {
		return err
	}
	if c.MySQL != "" {
		if set, err = feed.Load(ctx, feed.LoadOptions{DSN: c.MySQL, Rules: set.Options, Judge: pipeline.Trial}); err != nil {
			return err
		}
		for _, list := range rule.Condition.Lists {
			if set.ListLen(list) == 0 {
				return fmt.Errorf("the list %q has no rows: check its name, or insert one into lists", list)
			}
		}
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	if c.Event == "" {
		describeRule(out, rule)
		return out.Flush()
	}
	hit, parts, err := pipeline.Explain(set, c.Expr, []byte(c.Event))
	if err != nil {
		return fmt.Errorf("--event: %w", err)
	}
	describeParts(out, hit, parts)
	if c.MySQL == "" && len(rule.Condition.Lists) > 0 {
		fmt.Fprintln(out, "note: lists are empty without --mysql")
	}
	return out.Flush()
}

func describeRule(out io.Writer, rule *ruleset.Rule) {
	fmt.Fprintln(out, "valid")
	for _, field := range rule.Fields() {
		fmt.Fprintf(out, "field\t%s\n", console.Escape(field.String()))
	}
	for _, list := range rule.Condition.Lists {
		fmt.Fprintf(out, "list\t%s\n", console.Escape(list))
	}
	for _, window := range rule.Condition.Windows {
		fmt.Fprintf(out, "window\t%s\n", console.Escape(strings.Join(strings.Fields(window.Source), " ")))
	}
}

// The widths to which a part's value and text are cut.
const (
	valueWidth = 70
	partWidth  = 160
)

func describeParts(out io.Writer, hit bool, parts []condition.Part) {
	verdict := "no hit"
	if hit {
		verdict = "hit"
	}
	fmt.Fprintln(out, verdict)
	for i, part := range parts {
		value := string(part.Value.AppendJSON(nil))
		switch {
		case part.Value.IsNull():
			value = "NULL"
		case part.IsTest:
			value = strings.ToUpper(strconv.FormatBool(part.Value == event.FromBool(true)))
		}
		fmt.Fprintf(out, "%s\t%s%s", shortened(value, valueWidth), strings.Repeat("  ", part.Depth), shortened(part.Text, partWidth))
		if part.Err != nil && !inheritsError(parts[i:]) {
			fmt.Fprintf(out, "  -- error: %v", part.Err)
		}
		fmt.Fprintln(out)
	}
}

// inheritsError reports whether a part inside the first has an error too, and so is the one to blame.
func inheritsError(parts []condition.Part) bool {
	for _, inner := range parts[1:] {
		if inner.Depth <= parts[0].Depth {
			break
		}
		if inner.Err != nil {
			return true
		}
	}
	return false
}

// pointAt shows the surroundings of an error, with a mark under it.
func pointAt(text string, at *condition.Error) string {
	const around = 50
	line := []rune(strings.ReplaceAll(strings.Split(text, "\n")[at.Line-1], "\t", " "))
	before := console.Escape(string(line[max(at.Column-1-around, 0) : at.Column-1]))
	after := console.Escape(strings.TrimSuffix(string(line[at.Column-1:min(at.Column+around, len(line))]), "\r"))
	return fmt.Sprintf("  %s%s\n  %s^", before, after, strings.Repeat(" ", utf8.RuneCountInString(before)))
}

func shortened(text string, width int) string {
	if start := fmt.Sprintf("%.*s", width, text); start != text {
		text = start + "…"
	}
	return console.Escape(text)
}
