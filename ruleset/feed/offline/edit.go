package offline

import (
	"encoding/json"
	"fmt"

	"rulecast/internal/table"
	"rulecast/ruleset"
)

// A kind's number is part of the format.
type kind uint8

const (
	putRule kind = iota + 1
	deleteRule
	putListRow
	deleteListRow
	putLookup
	deleteLookup
	putLookupRow
	deleteLookupRow
)

// An edit is one call of a ruleset.Builder.
type edit struct {
	Kind      kind
	Name, Key string // of the rule, list or lookup; and of the row in it
	Number    int64  // a rule's version, or a list row's expiry
	Value     []byte // JSON

	// A rule is stored by its fields' names, without those that are zero. To gob, so is an empty EventType.
	Rule  *ruleset.RuleRow
	Typed bool
}

// size is about what the edit takes in a chunk.
func (e edit) size() int {
	size := len(e.Name) + len(e.Key) + len(e.Value)
	if r := e.Rule; r != nil {
		size += len(r.Expr) + len(r.Mask) + len(r.MustMatch) + len(r.MustNotMatch) + len(r.Note)
	}
	return size
}

// diff visits the edits that lead from one Set to another.
func diff(was, is *ruleset.Set, visit func(edit) error) error {
	if was == is {
		return nil
	}
	if err := diffRules(was, is, visit); err != nil {
		return err
	}
	for before, after := range ruleset.DiffLists(was, is) {
		var e edit
		if after == nil {
			e = edit{Kind: deleteListRow, Name: before.List, Key: before.Value}
		} else {
			e = edit{Kind: putListRow, Name: after.List, Key: after.Value, Number: int64(after.ExpiresAt), Value: []byte(after.Note)}
		}
		if err := visit(e); err != nil {
			return err
		}
	}
	for _, l := range was.Lookups {
		if is.Lookup(l.Name) == nil {
			if err := visit(edit{Kind: deleteLookup, Name: l.Name}); err != nil {
				return err
			}
		}
	}
	for _, l := range is.Lookups {
		if err := diffLookup(was.Lookup(l.Name), l, visit); err != nil {
			return err
		}
	}
	return nil
}

func diffRules(was, is *ruleset.Set, visit func(edit) error) error {
	for before, after := range ruleset.DiffRules(was, is) {
		var e edit
		if after == nil {
			e = edit{Kind: deleteRule, Name: before.ID}
		} else {
			e = edit{Kind: putRule, Name: after.ID, Number: int64(after.Version), Rule: &after.RuleRow, Typed: after.EventType != nil}
		}
		if err := visit(e); err != nil {
			return err
		}
	}
	return nil
}

func diffLookup(was, is *ruleset.Lookup, visit func(edit) error) error {
	rows := table.New(table.Options{})
	if was != nil {
		rows = was.Rows
	}
	if was == nil || was.LookupRow != is.LookupRow {
		row, err := json.Marshal(is.LookupRow)
		if err != nil {
			return err
		}
		if err := visit(edit{Kind: putLookup, Name: is.Name, Value: row}); err != nil {
			return err
		}
	}
	for change := range table.Diff(rows, is.Rows) {
		e := edit{Kind: putLookupRow, Name: is.Name, Key: change.Key, Value: change.After}
		if change.After == nil {
			e.Kind = deleteLookupRow
		}
		if err := visit(e); err != nil {
			return err
		}
	}
	return nil
}

// apply makes the edit with a Builder of set.
func (e edit) apply(set *ruleset.Set, b *ruleset.Builder) error {
	switch e.Kind {
	case putRule:
		if e.Typed && e.Rule.EventType == nil {
			e.Rule.EventType = new("")
		}
		rule, err := set.Compile(*e.Rule)
		if err != nil {
			return err
		}
		b.PutRule(rule, int(e.Number))
	case deleteRule:
		b.DeleteRule(e.Name)
	case putListRow:
		b.PutListRow(ruleset.ListRow{List: e.Name, Value: e.Key, ExpiresAt: ruleset.Timestamp(e.Number), Note: ruleset.JSON(e.Value)})
	case deleteListRow:
		b.DeleteListRow(e.Name, e.Key)
	case putLookup:
		var row ruleset.LookupRow
		if err := json.Unmarshal(e.Value, &row); err != nil {
			return err
		}
		lookup, err := set.CompileLookup(row)
		if err != nil {
			return err
		}
		b.PutLookup(lookup)
	case deleteLookup:
		b.DeleteLookup(e.Name)
	case putLookupRow:
		b.PutLookupRow(e.Name, e.Key, e.Value)
	case deleteLookupRow:
		b.DeleteLookupRow(e.Name, e.Key)
	default:
		return fmt.Errorf("unknown kind of edit %d", e.Kind)
	}
	return nil
}
