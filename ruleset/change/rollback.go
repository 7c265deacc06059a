package change

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"rulecast/ruleset"
	"rulecast/ruleset/audit"
	"rulecast/ruleset/feed"
	"rulecast/ruleset/ledger"
)

// A Rollback is the Edit that makes the tables hold what was live at a past batch: rules and
// lookups made since are deleted, and so are rows that are held and were never live.
type Rollback struct {
	To    int64
	Rule  string // only this rule, and no lookup
	Lists bool   // lists too; with Rule, those that it read

	past map[ledger.Key]ledger.Row
}

func (r *Rollback) prepare(ctx context.Context, _ *transaction, history *audit.Reader) (_ reach, err error) {
	tables := []ledger.Table{ledger.Rules, ledger.Lookups}
	if r.Lists {
		tables = ledger.Tables
	}
	r.past, err = history.LiveAt(ctx, r.To, tables...)
	return reach{rules: true}, err
}

func (r *Rollback) run(ctx context.Context, tx *transaction, before *feed.Draft) error {
	restores, err := r.scope(before.Ledger.Set())
	if err != nil {
		return err
	}
	var changes []ledger.Change
	known := false
	for e := range before.Ledger.Entries() {
		if !restores(e.Key) {
			continue
		}
		known = known || e.Table == ledger.Rules
		if was := r.past[e.Key]; was != e.After {
			changes = append(changes, ledger.Change{Key: e.Key, Row: was})
		}
		delete(r.past, e.Key)
	}
	if r.Rule != "" && !known {
		return audit.NoRule(r.Rule)
	}
	for key, was := range r.past {
		if restores(key) {
			changes = append(changes, ledger.Change{Key: key, Row: was})
		}
	}
	return write(ctx, tx, changes)
}

// scope returns which rows are restored.
func (r *Rollback) scope(now *ruleset.Set) (func(ledger.Key) bool, error) {
	if r.Rule == "" {
		return func(key ledger.Key) bool { return r.Lists || key.Table != ledger.Lists }, nil
	}
	only := ledger.Key{Table: ledger.Rules, Name: r.Rule}
	var lists []string
	// A rule that was not there reads nothing, and one that no longer compiles is refused later.
	var row ruleset.RuleRow
	if json.Unmarshal([]byte(r.past[only]), &row) == nil && row.Mode != ruleset.Off {
		if rule, err := now.Compile(row); err == nil {
			if err := r.checkLookups(rule, now); err != nil {
				return nil, err
			}
			lists = rule.Condition.Lists
		}
	}
	return func(key ledger.Key) bool {
		if key.Table != ledger.Lists {
			return key == only
		}
		list, _ := key.ListValue()
		return r.Lists && slices.Contains(lists, list)
	}, nil
}

// checkLookups keeps a rule from reading the event's own field where it once read a lookup.
func (r *Rollback) checkLookups(rule *ruleset.Rule, now *ruleset.Set) error {
	for _, path := range rule.Fields() {
		if r.past[ledger.Key{Table: ledger.Lookups, Name: path[0]}] != "" && now.Lookup(path[0]) == nil {
			return fmt.Errorf("at batch %d the rule %q read the lookup %q, which is gone: add that again, or roll back without --rule",
				r.To, r.Rule, path[0])
		}
	}
	return nil
}

func (r *Rollback) advice() string {
	if r.Lists {
		return "\nLookups' source tables have no history: they must be mended by hand. --rule restores one rule alone."
	}
	return "\n--lists also restores the lists, and --rule restores one rule alone."
}
