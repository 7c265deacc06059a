package cdc

import (
	"encoding/json"
	"strings"

	"github.com/go-faster/jx"
)

// A Table names a table of the server.
type Table struct{ Schema, Name string }

func (t Table) String() string { return t.Schema + "." + t.Name }

func (t Table) quoted() string { return quote(t.Schema) + "." + quote(t.Name) }

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// A Row holds one JSON value per column, the same bytes whether it came from a table or from the binlog:
//
//	integers, BOOLEAN, BIT, YEAR   42
//	DECIMAL                        1.50
//	FLOAT, DOUBLE                  the shortest number that reads back the same
//	text, ENUM, SET                a string, whatever the character set
//	binary strings, spatial types  a string if the bytes are UTF-8, else "base64:…"
//	DATE, TIME, DATETIME           "2027-01-02 15:04:05.000", as MySQL prints them
//	TIMESTAMP                      "2027-01-02T15:04:05.000Z"; the zero date is null
//	JSON                           compact, with sorted keys
//
// The zero Row stands for no row.
type Row struct {
	Columns []string
	Values  []json.RawMessage
}

// Exists reports whether there is a row.
func (r Row) Exists() bool { return r.Columns != nil }

// Value returns a column's value, or nil if there is no such column. As in MySQL, case does not matter.
func (r Row) Value(column string) json.RawMessage {
	for i, name := range r.Columns {
		if strings.EqualFold(name, column) {
			return r.Values[i]
		}
	}
	return nil
}

// AppendJSON appends the row as a JSON object.
func (r Row) AppendJSON(dst []byte) []byte {
	w := jx.Writer{Buf: dst}
	w.ObjStart()
	for i, name := range r.Columns {
		if i > 0 {
			w.Comma()
		}
		w.FieldStart(name)
		w.Raw(r.Values[i])
	}
	w.ObjEnd()
	return w.Buf
}
