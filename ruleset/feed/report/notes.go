package report

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"rulecast/ruleset"
)

// A note is the part of a rule's status that is worked out, not counted.
type note struct {
	rule     string
	warnings string
	warmAt   int64 // event time; 0 without windows
}

// writeNotes writes those that have changed.
func (r *Reporter) writeNotes(ctx context.Context, set *ruleset.Set) error {
	if r.notes == nil {
		if err := r.readNotes(ctx); err != nil {
			return err
		}
	}
	fields, warmth := r.fieldWarnings(set), r.warmth(set)
	var changed, unsure []note
	for rule := range set.Rules() {
		was := r.notes[rule.ID]
		was.rule = rule.ID
		is := note{rule: rule.ID, warnings: r.warnings(set, rule, fields)}
		for _, slot := range rule.WindowSlots {
			is.warmAt = max(is.warmAt, warmth[slot])
		}
		// An instance that has had no events leaves warm_at to the others.
		if is.warmAt == 0 && len(rule.WindowSlots) > 0 {
			if is.warnings != was.warnings {
				unsure = append(unsure, note{rule.ID, is.warnings, was.warmAt})
			}
		} else if is != was {
			changed = append(changed, is)
		}
	}
	if err := r.upsertNotes(ctx, unsure, "warnings = VALUES(warnings)"); err != nil {
		return err
	}
	return r.upsertNotes(ctx, changed, "warnings = VALUES(warnings), warm_at = VALUES(warm_at)")
}

func (r *Reporter) upsertNotes(ctx context.Context, notes []note, onDuplicate string) error {
	return upsert(ctx, r.db, "rule_stats (id, warnings, warm_at)", onDuplicate, notes,
		func(n note) []any {
			return []any{n.rule, sql.NullString{String: n.warnings, Valid: n.warnings != ""}, timestamp(n.warmAt)}
		},
		func(n note) { r.notes[n.rule] = n })
}

func (r *Reporter) readNotes(ctx context.Context) error {
	var rows []struct {
		ID       string         `db:"id"`
		Warnings sql.NullString `db:"warnings"`
		WarmAt   sql.NullTime   `db:"warm_at"`
	}
	err := r.db.SelectContext(ctx, &rows, "SELECT id, warnings, warm_at FROM rule_stats WHERE warnings IS NOT NULL OR warm_at IS NOT NULL")
	if err != nil {
		return err
	}
	r.notes = make(map[string]note, len(rows))
	for _, row := range rows {
		n := note{rule: row.ID, warnings: row.Warnings.String}
		if row.WarmAt.Valid {
			n.warmAt = row.WarmAt.Time.UnixMicro()
		}
		r.notes[row.ID] = n
	}
	return nil
}

// fieldWarnings returns what is wrong with reading each slot, if anything.
func (r *Reporter) fieldWarnings(set *ruleset.Set) []string {
	warnings := make([]string, set.Width)
	problems := r.instance.LookupProblems()
	for slot := range warnings {
		name := set.Path(slot)[0]
		if lookup := set.Lookup(name); lookup == nil {
			warnings[slot] = r.unseen(set, slot)
		} else if problems[name] != nil {
			warnings[slot] = fmt.Sprintf("the lookup %q may be wrong: %v", name, problems[name])
		} else if len(lookup.Key.Slots) == 1 && r.unseen(set, lookup.Key.Slots[0]) != "" {
			warnings[slot] = fmt.Sprintf("%s, which the lookup %q is joined by", r.unseen(set, lookup.Key.Slots[0]), name)
		}
	}
	return warnings
}

func (r *Reporter) unseen(set *ruleset.Set, slot int) string {
	if at := field(set, slot); r.sightings.missing(at) {
		return fmt.Sprintf("no event has had the field %q", at.Name)
	}
	return ""
}

func (r *Reporter) warnings(set *ruleset.Set, rule *ruleset.Rule, fields []string) string {
	const most = 10 // which fit the column
	if rule.Mode == ruleset.Off {
		return ""
	}
	var all []string
	if name := rule.EventType; name != nil && r.sightings.missing(subject{typeKind, *name}) {
		all = append(all, fmt.Sprintf("no event has had the type %q", *name))
	}
	for _, slot := range rule.Condition.Slots {
		if warning := fields[slot]; warning != "" && !slices.Contains(all, warning) {
			all = append(all, warning)
		}
	}
	for _, list := range rule.Condition.Lists {
		if set.ListLen(list) == 0 {
			all = append(all, fmt.Sprintf("the list %q is empty", list))
		}
	}
	return strings.Join(all[:min(len(all), most)], "; ")
}

// warmth returns, by window slot, the event time from which the window covers its length, or 0.
func (r *Reporter) warmth(set *ruleset.Set) []int64 {
	warmAt := make([]int64, set.WindowWidth)
	if r.options.Coverage == nil {
		return warmAt
	}
	for _, series := range set.Series {
		if since, ok := r.options.Coverage.CoveredSince(series.ID); ok {
			for i, measure := range series.Measures {
				warmAt[series.Slots[i]] = since + measure.Length.Microseconds()
			}
		}
	}
	return warmAt
}
