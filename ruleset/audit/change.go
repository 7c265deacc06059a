package audit

import (
	"encoding/json"
	"slices"

	"github.com/go-faster/jx"

	"rulecast/ruleset"
	"rulecast/ruleset/ledger"
)

// A Change is what one batch did to one row.
type Change struct {
	Table   ledger.Table   `db:"table_name" json:"table_name"`
	Key     string         `db:"row_key" json:"row_key"`
	Op      ledger.Op      `db:"op" json:"op,omitempty"` // empty: a held row got a new verdict
	Outcome ledger.Outcome `db:"outcome" json:"outcome"`
	Version int            `db:"version" json:"version,omitempty"` // of the rule that went live
	Before  ruleset.JSON   `db:"before_row" json:"before_row"`
	After   ruleset.JSON   `db:"after_row" json:"after_row"`
	Error   string         `db:"error" json:"error,omitempty"`
}

// changeColumns are ChangeOf in SQL.
const changeColumns = `table_name, row_key, COALESCE(op, '') AS op, outcome, COALESCE(error, '') AS error,
	IF(outcome = 'applied' AND after_row IS NOT NULL, COALESCE(version, 0), 0) AS version,
	COALESCE(before_row, '') AS before_row, COALESCE(after_row, '') AS after_row`

// ChangeOf returns an entry that is not recorded yet as the history would.
func ChangeOf(e ledger.Entry) Change {
	c := Change{
		Table: e.Table, Key: e.Name, Op: e.Op, Outcome: e.Outcome, Error: e.Error,
		Before: ruleset.JSON(e.Before), After: ruleset.JSON(e.After),
	}
	if e.Outcome == ledger.WentLive && e.After != "" {
		c.Version = e.Version
	}
	return c
}

// A Difference is one column's old and new value, as text. The side that has no row is empty.
type Difference struct{ Column, Before, After string }

// Diff returns the columns that the change altered. Of a new or deleted row, those are the ones
// that do not have their default, the key aside.
func (c Change) Diff() []Difference {
	before, after := columnsOf(c.Before), columnsOf(c.After)
	whole := after
	if c.After == "" {
		whole = before
	}
	var diff []Difference
	for _, column := range whole {
		was, is := valueOf(before, column.name), valueOf(after, column.name)
		if was == is || slices.Contains(keyColumns, column.name) || (c.Before == "" || c.After == "") && column.isDefault() {
			continue
		}
		diff = append(diff, Difference{column.name, display(was), display(is)})
	}
	return diff
}

var (
	keyColumns = []string{"id", "list", "value", "name"}
	defaults   = map[string]string{
		"priority": "0", "alert": "0", "cooldown_seconds": "0", "discard": "0", "mode": `"live"`, "rollout_percent": "100.00",
	}
)

type column struct{ name, json string }

func (c column) isDefault() bool { return c.json == "null" || c.json == defaults[c.name] }

func columnsOf(row ruleset.JSON) (columns []column) {
	// The history holds only objects, and no row has no columns.
	_ = jx.DecodeStr(string(row)).Obj(func(d *jx.Decoder, name string) error {
		raw, err := d.Raw()
		columns = append(columns, column{name, string(raw)})
		return err
	})
	return columns
}

func valueOf(columns []column, name string) string {
	if i := slices.IndexFunc(columns, func(c column) bool { return c.name == name }); i >= 0 {
		return columns[i].json
	}
	return ""
}

func display(value string) string {
	var text string
	switch {
	case value == "null":
		return "NULL"
	case json.Unmarshal([]byte(value), &text) != nil:
		return value
	case text == "" || text == "NULL":
		return "'" + text + "'"
	}
	return text
}
