package change

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rulecast/ruleset/history"
	"rulecast/ruleset/ledger"
)

// chunkSize keeps a statement well under any max_allowed_packet.
const chunkSize = 256 << 10

var (
	jsonColumns = []string{"mask", "must_match", "must_not_match", "columns", "defaults"}
	timeColumns = []string{"effective_from", "effective_until", "expires_at"}
	timeAsSQL   = strings.NewReplacer("T", " ", "Z", "")
)

// A form is a statement for any number of rows.
type form struct{ before, after string }

// write makes the changes, many to a statement. It updates rows in place, so that columns of the
// operator's own keep their values.
func write(ctx context.Context, tx *transaction, changes []ledger.Change) error {
	if err := tx.interpret(ctx, "+00:00"); err != nil {
		return err
	}
	slices.SortFunc(changes, func(a, b ledger.Change) int {
		return cmp.Or(cmp.Compare(a.Key.Table, b.Key.Table), cmp.Compare(min(len(a.Row), 1), min(len(b.Row), 1)), cmp.Compare(a.Key.Name, b.Key.Name))
	})
	var (
		open        form
		args        []any
		width, size int
	)
	flush := func() error {
		if len(args) == 0 {
			return nil
		}
		_, err := tx.conn.ExecContext(ctx, open.before+history.Tuples(width, args)+open.after, args...)
		args, size = args[:0], 0
		return err
	}
	for _, change := range changes {
		next, values, err := formOf(change)
		if err != nil {
			return fmt.Errorf("%s: %w", change.Key, err)
		}
		if next != open || size > chunkSize {
			if err := flush(); err != nil {
				return err
			}
		}
		const keyOverhead = 400 // also keeps a DELETE within what the server plans by the index
		open, args, width, size = next, append(args, values...), len(values), size+len(change.Row)+len(change.Key.Name)+keyOverhead
	}
	return flush()
}

func formOf(change ledger.Change) (form, []any, error) {
	switch key := change.Key; {
	case change.Row != "":
		return upsert(key.Table, change.Row)
	case key.Table == ledger.Rules:
		return form{"DELETE FROM rules WHERE id IN (", ")"}, []any{key.Name}, nil
	case key.Table == ledger.Lookups:
		return form{"DELETE FROM lookups WHERE name IN (", ")"}, []any{key.Name}, nil
	}
	list, value := change.Key.ListValue()
	return form{"DELETE FROM lists WHERE (list, value) IN (", ")"}, []any{list, value}, nil
}

func upsert(table ledger.Table, row ledger.Row) (form, []any, error) {
	var columns map[string]json.RawMessage
	if err := json.Unmarshal([]byte(row), &columns); err != nil {
		return form{}, nil, err
	}
	var (
		names, updates []string
		values         []any
	)
	for _, column := range slices.Sorted(maps.Keys(columns)) {
		name := "`" + strings.ReplaceAll(column, "`", "``") + "`"
		names, updates = append(names, name), append(updates, name+" = VALUES("+name+")")
		values = append(values, sqlValue(column, columns[column]))
	}
	return form{
		"INSERT INTO " + string(table) + " (" + strings.Join(names, ", ") + ") VALUES ",
		" ON DUPLICATE KEY UPDATE " + strings.Join(updates, ", "),
	}, values, nil
}

// sqlValue undoes cdc's normal form. The server reads numbers and documents from their text.
func sqlValue(column string, value json.RawMessage) any {
	var text string
	switch {
	case string(value) == "null":
		return nil
	case slices.Contains(jsonColumns, column) || json.Unmarshal(value, &text) != nil:
		return string(value)
	case slices.Contains(timeColumns, column):
		return timeAsSQL.Replace(text)
	}
	return text
}
