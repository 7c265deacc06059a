package ledger

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/go-faster/jx"

	"rulecast/ruleset"
)

// A Table is one of the three that operators edit.
type Table string

// The tables, by their names in MySQL.
const (
	Rules   Table = "rules"
	Lists   Table = "lists"
	Lookups Table = "lookups"
)

// Tables lists them all.
var Tables = []Table{Rules, Lists, Lookups}

// columns are all that a Row holds, so that a column of the operator's own changes no rule.
var columns = map[Table][]string{
	Rules: {
		"id", "expr", "event_type", "tag", "decision", "priority", "alert", "cooldown_seconds", "mask", "discard",
		"mode", "rollout_percent", "effective_from", "effective_until", "must_match", "must_not_match", "note",
	},
	Lists:   {"list", "value", "expires_at", "note"},
	Lookups: {"name", "source_table", "key_column", "event_field", "columns", "defaults"},
}

// A Key names a row.
type Key struct {
	Table Table
	Name  string // a rule's id, a lookup's name, or list/value
}

var listEscaper = strings.NewReplacer("%", "%25", "/", "%2F")

// ListKey names a row of a list. A slash in the list's name is escaped, so the first one ends it.
func ListKey(list, value string) Key { return Key{Lists, listEscaper.Replace(list) + "/" + value} }

// ListValue undoes ListKey.
func (k Key) ListValue() (list, value string) {
	list, value, _ = strings.Cut(k.Name, "/")
	list, _ = url.PathUnescape(list) // ListKey leaves no bare %
	return list, value
}

func (k Key) String() string {
	if k.Table == Lists {
		return fmt.Sprintf("list row %q", k.Name)
	}
	return fmt.Sprintf("%s %q", strings.TrimSuffix(string(k.Table), "s"), k.Name)
}

func compareKeys(a, b Key) int {
	return cmp.Or(cmp.Compare(a.Table, b.Table), cmp.Compare(a.Name, b.Name))
}

// A Row is a JSON object of a row's columns; equal rows are equal text. Empty means no row.
type Row string

// Hash is the row's share of a Ledger's Digest.
func (r Row) Hash() uint64 {
	if r == "" {
		return 0
	}
	return xxhash.Sum64String(string(r))
}

// Values gives a row's columns as JSON, or nil for one that it lacks.
type Values interface {
	Value(column string) json.RawMessage
}

// A value over a limit is kept as a stand-in that starts with tooLarge, and makes its row bad.
// Otherwise an entry could outgrow the server's packets, and no later batch could be recorded; or
// the 100 levels that MySQL parses, and every query of the views would fail for good.
const (
	maxValueSize  = 1 << 20
	maxValueDepth = 99
	tooLarge      = `{"rulecast: too large":`
)

// depth is how many arrays and objects nest in the next value, which is valid JSON.
func depth(d *jx.Decoder) (levels int) {
	switch d.Next() {
	case jx.Array:
		for items, _ := d.ArrIter(); items.Next(); {
			levels = max(levels, depth(d))
		}
	case jx.Object:
		for members, _ := d.ObjIter(); members.Next(); {
			levels = max(levels, depth(d))
		}
	default:
		_ = d.Skip()
		return 0
	}
	return levels + 1
}

func overLimit(value []byte) bool {
	return len(value) > maxValueSize || len(value) > 2*maxValueDepth && depth(jx.DecodeBytes(value)) > maxValueDepth
}

func (r Row) checkSize() error {
	if before, _, found := strings.Cut(string(r), `":`+tooLarge); found {
		return fmt.Errorf("%s is over the limit of 1 MiB or 99 levels: shorten it", before[strings.LastIndexByte(before, '"')+1:])
	}
	return nil
}

// Put is the change that makes a table hold this row.
func Put(table Table, values Values) Change {
	key := Delete(table, values).Key
	w := jx.GetWriter()
	defer jx.PutWriter(w)
	w.ObjStart()
	for _, column := range columns[table] {
		if value := values.Value(column); value != nil {
			if len(w.Buf) > 1 {
				w.Comma()
			}
			w.FieldStart(column)
			if overLimit(value) {
				value = fmt.Appendf(nil, `%s"%d bytes, xxhash %x"}`, tooLarge, len(value), xxhash.Sum64(value))
			}
			w.Raw(value)
		}
	}
	w.ObjEnd()
	if table == Lists {
		// Live list rows are kept only in the Set, so they must read the same when they come back from it.
		if row, err := decodeListRow(w.Buf); err == nil {
			return Change{key, encodeListRow(row)}
		}
	}
	return Change{key, Row(w.Buf)}
}

// Delete is the change that removes this row.
func Delete(table Table, values Values) Change {
	name := text(values.Value(columns[table][0]))
	if table == Lists {
		return Change{Key: ListKey(name, text(values.Value("value")))}
	}
	return Change{Key: Key{table, name}}
}

// text is a key column's value, which is a string unless the table has been altered.
func text(value json.RawMessage) string {
	if s, err := jx.DecodeBytes(value).Str(); err == nil {
		return s
	}
	return string(value)
}

var errAltered = errors.New("a column does not have the type that rulecast migrate gave it: alter it back")

// decodeRule does without json.Unmarshal, which would read the text twice more before it made this call.
func decodeRule(text Row) (row ruleset.RuleRow, err error) {
	err = row.UnmarshalJSON([]byte(text))
	return row, altered(err)
}

func decodeLookup(text Row) (row ruleset.LookupRow, err error) {
	err = json.Unmarshal([]byte(text), &row)
	return row, altered(err)
}

func altered(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w (%w)", errAltered, err)
}

// List rows come by the million, so they do without reflection.
func decodeListRow(data []byte) (row ruleset.ListRow, err error) {
	d := jx.GetDecoder()
	defer jx.PutDecoder(d)
	d.ResetBytes(data)
	err = d.ObjBytes(func(d *jx.Decoder, column []byte) error {
		if d.Next() == jx.Null {
			return d.Null()
		}
		var (
			raw jx.Raw
			err error
		)
		switch string(column) {
		case "list":
			row.List, err = d.Str()
		case "value":
			row.Value, err = d.Str()
		case "note":
			raw, err = d.Raw()
			row.Note = ruleset.JSON(raw)
		case "expires_at":
			if raw, err = d.Raw(); err == nil {
				err = row.ExpiresAt.UnmarshalJSON(raw)
			}
		}
		return err
	})
	if err != nil {
		return row, errAltered
	}
	return row, nil
}

func encodeListRow(row ruleset.ListRow) Row {
	w := jx.GetWriter()
	defer jx.PutWriter(w)
	expiry, _ := row.ExpiresAt.MarshalJSON() // fails only past the year 9999, which RFC 3339 cannot have given
	w.RawStr(`{"list":`)
	w.Str(row.List)
	w.RawStr(`,"value":`)
	w.Str(row.Value)
	w.RawStr(`,"expires_at":`)
	w.Raw(expiry)
	w.RawStr(`,"note":`)
	w.RawStr(cmp.Or(string(row.Note), "null"))
	w.ObjEnd()
	return Row(w.Buf)
}
