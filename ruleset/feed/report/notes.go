package report

import (
	"context"
	"database/sql"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unique"

	"rulecast/ruleset"
)

// A note is the part of a rule's status that is worked out, not counted.
type note struct {
	rule     string
	warnings string
	warmAt   int64 // event time; 0 without windows
}

// causes are all that a note depends on besides its rule.
type causes struct {
	fields       []string          // warnings by slot
	types, lists map[string]string // warnings by name
	warmAt       []int64           // by window slot
}

// writeNotes writes those that have changed.
func (r *Reporter) writeNotes(ctx context.Context, set *ruleset.Set) error {
	if r.notes == nil {
		if err := r.readNotes(ctx); err != nil {
			return err
		}
	}
	now := causes{r.fieldWarnings(set), r.typeWarnings(), r.listWarnings(set), r.warmth(set)}
	if !reflect.DeepEqual(now, r.causes) {
		r.causes, r.noted = now, r.empty
	}
	var changed, unsure []note
	for _, rule := range ruleset.DiffRules(r.noted, set) {
		if r.pace.Step(); rule == nil {
			continue
		}
		was := r.notes[rule.ID]
		was.rule = rule.ID
		is := note{rule: rule.ID, warnings: now.warnings(rule)}
		for _, slot := range rule.WindowSlots {
			is.warmAt = max(is.warmAt, now.warmAt[slot])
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
	if err := r.upsertNotes(ctx, changed, "warnings = VALUES(warnings), warm_at = VALUES(warm_at)"); err != nil {
		return err
	}
	r.noted = set
	return nil
}

func (r *Reporter) upsertNotes(ctx context.Context, notes []note, onDuplicate string) error {
	return upsert(ctx, r, "rule_stats (id, warnings, warm_at)", onDuplicate, notes,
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
		n := note{rule: row.ID, warnings: shared(row.Warnings.String)}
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

func (r *Reporter) typeWarnings() map[string]string {
	warnings := map[string]string{}
	for name := range r.census.types {
		if r.sightings.missing(subject{typeKind, name}) {
			warnings[name] = fmt.Sprintf("no event has had the type %q", name)
		}
	}
	return warnings
}

func (r *Reporter) listWarnings(set *ruleset.Set) map[string]string {
	warnings := map[string]string{}
	for name := range r.census.lists {
		if set.ListLen(name) == 0 {
			warnings[name] = fmt.Sprintf("the list %q is empty", name)
		}
	}
	return warnings
}

func (c causes) warnings(rule *ruleset.Rule) string {
	const most = 10 // which fit the column
	if rule.Mode == ruleset.Off {
		return ""
	}
	all := make([]string, 0, most)
	add := func(warning string) {
		if warning != "" && len(all) < most && !slices.Contains(all, warning) {
			all = append(all, warning)
		}
	}
	if rule.EventType != nil {
		add(c.types[*rule.EventType])
	}
	for _, slot := range rule.Condition.Slots {
		add(c.fields[slot])
	}
	for _, list := range rule.Condition.Lists {
		add(c.lists[list])
	}
	return shared(strings.Join(all, "; "))
}

// shared keeps one copy of a text that thousands of rules have alike.
func shared(text string) string { return unique.Make(text).Value() }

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
