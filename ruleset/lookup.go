package ruleset

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rulecast/internal/event"
	"rulecast/internal/table"
	"rulecast/ruleset/condition"
)

// A Lookup joins a table to each event, under a name that hides the event's own field.
//
// Its Key may read other lookups, which are then joined first. Under the lookup's own name
// the Key reads the event, so that `country` can be looked up by `country`.
type Lookup struct {
	LookupRow
	Label    []byte // the name as it opens a member of a JSON object
	Key      *condition.Expr
	Columns  []string   // nil: all but the key
	Defaults []byte     // a JSON object, or nil
	Rows     *table.Map // from a key to the JSON object of its columns

	layout  *layout
	fields  []event.Field  // what is read under the name, relative to it
	scanner *event.Scanner // of fields
}

// CompileLookup makes every check that needs only the row. An error names the column at fault.
// The Lookup can be put into any later Builder.
func (s *Set) CompileLookup(row LookupRow) (*Lookup, error) {
	l := &Lookup{LookupRow: row, Label: append(event.FromText(row.Name).AppendJSON(nil), ':'), layout: s.layout}
	if row.Name == "" || row.Name == "rulecast" || strings.Contains(row.Name, ".") {
		return nil, fmt.Errorf("name %q cannot be read by conditions: choose one without dots, other than rulecast", row.Name)
	}
	if !row.Columns.decode(&l.Columns) || slices.Contains(l.Columns, "") {
		return nil, errors.New(`columns is not an array of column names: write it like ["name", "level"], or NULL for all`)
	}
	var defaults map[string]json.RawMessage
	if !row.Defaults.decode(&defaults) {
		return nil, errors.New(`defaults is not an object of columns and values: write it like {"name": "unknown"}`)
	}
	if defaults != nil {
		l.Defaults = []byte(row.Defaults)
	}
	var err error
	if l.Key, err = s.layout.compiler.CompileExpr(row.EventField); err != nil {
		return nil, fmt.Errorf("event_field, %w", err)
	}
	return l, nil
}

// IsKey reports whether a name in Columns means the key column. As in MySQL, case does not count.
func (l *Lookup) IsKey(column string) bool { return strings.EqualFold(column, l.KeyColumn) }

// Find gives the JSON object that each value of Key joins: its row, or else the defaults, or nil.
func (l *Lookup) Find(values []event.Value, objects [][]byte, keys *event.Keys) {
	l.Rows.GetAll(keys.Of(values), objects)
	for i, v := range values {
		if v.IsNull() || objects[i] == nil {
			objects[i] = l.Defaults
		}
	}
}

// Read puts what rules read of a found object into an event's row.
func (l *Lookup) Read(object []byte, row []event.Value, scratch *event.Scratch) error {
	for _, field := range l.fields {
		row[field.Slot] = event.Value{} // what the Key read of the event must not pass for a column
	}
	if object == nil || len(l.fields) == 0 {
		return nil
	}
	if _, err := l.scanner.Scan(object, row, scratch); err != nil {
		return fmt.Errorf("its row of the lookup %q cannot be read: %w", l.Name, err)
	}
	return nil
}

// Lookup returns the lookup with the name, or nil.
func (s *Set) Lookup(name string) *Lookup {
	if at := s.lookupIndex(name); at >= 0 {
		return s.Lookups[at]
	}
	return nil
}

func (s *Set) lookupIndex(name string) int {
	return slices.IndexFunc(s.Lookups, func(l *Lookup) bool { return l.Name == name })
}

// CheckLookup fails if the lookup's key depends, through other lookups, on the lookup itself.
func (s *Set) CheckLookup(name string) error {
	l := s.Lookup(name)
	if l == nil {
		return nil
	}
	reached := []*Lookup{l}
	for i := 0; i < len(reached); i++ {
		for _, other := range s.needs(reached[i]) {
			if other == l {
				return fmt.Errorf("event_field depends on the lookup %q, whose event_field reads this one: key one of them by a field of the event", reached[i].Name)
			}
			if !slices.Contains(reached, other) {
				reached = append(reached, other)
			}
		}
	}
	return nil
}

// needs returns the other lookups that l's key reads.
func (s *Set) needs(l *Lookup) []*Lookup {
	var others []*Lookup
	for _, slot := range l.Key.Slots {
		if other := s.Lookup(s.Path(slot)[0]); other != nil && other != l {
			others = append(others, other)
		}
	}
	return others
}

// orderLookups puts each lookup after those it needs, and otherwise goes by name.
func (s *Set) orderLookups() {
	waiting := slices.SortedFunc(slices.Values(s.Lookups), func(a, b *Lookup) int { return strings.Compare(a.Name, b.Name) })
	ordered := make([]*Lookup, 0, len(waiting))
	isWaiting := func(l *Lookup) bool { return slices.Contains(waiting, l) }
	for len(waiting) > 0 {
		ready := max(0, slices.IndexFunc(waiting, func(l *Lookup) bool { return !slices.ContainsFunc(s.needs(l), isWaiting) }))
		ordered = append(ordered, waiting[ready])
		waiting = slices.Delete(waiting, ready, ready+1)
	}
	s.Lookups = ordered
}

// PutLookup adds a lookup with no rows, or replaces one and keeps its rows.
func (b *Builder) PutLookup(l *Lookup) {
	if l.layout != b.next.layout {
		var err error
		if l, err = b.next.CompileLookup(l.LookupRow); err != nil {
			b.err = err
			return
		}
	}
	placed := *l
	b.lookupsChanged = true
	if at := b.next.lookupIndex(l.Name); at >= 0 {
		placed.Rows = b.next.Lookups[at].Rows
		b.next.Lookups[at] = &placed
		return
	}
	placed.Rows = table.New(table.Options{SpillDir: b.next.Options.SpillDir})
	b.next.Lookups = append(b.next.Lookups, &placed)
}

// DeleteLookup removes a lookup, if it is there.
func (b *Builder) DeleteLookup(name string) {
	b.next.Lookups = slices.DeleteFunc(b.next.Lookups, func(l *Lookup) bool { return l.Name == name })
	b.lookupsChanged = true
	delete(b.lookupEdits, name)
}

// SetLookupRows replaces all rows of a lookup. Like the other changes to rows, it ignores an unknown name.
func (b *Builder) SetLookupRows(name string, rows *table.Map) {
	if at := b.next.lookupIndex(name); at >= 0 {
		placed := *b.next.Lookups[at]
		placed.Rows = rows
		b.next.Lookups[at] = &placed
		delete(b.lookupEdits, name)
	}
}

// PutLookupRow adds or replaces a row, given as a JSON object.
func (b *Builder) PutLookupRow(name, key string, object []byte) {
	if edit := b.editLookup(name); edit != nil {
		edit.Put(key, object)
	}
}

// DeleteLookupRow removes a row, if it is there.
func (b *Builder) DeleteLookupRow(name, key string) {
	if edit := b.editLookup(name); edit != nil {
		edit.Delete(key)
	}
}

func (b *Builder) editLookup(name string) *table.Builder {
	if l := b.next.Lookup(name); l != nil && b.lookupEdits[name] == nil {
		b.lookupEdits[name] = l.Rows.Edit()
	}
	return b.lookupEdits[name]
}

func (b *Builder) buildLookupRows() error {
	for name, edit := range b.lookupEdits {
		rows, err := edit.Build()
		if err != nil {
			return err
		}
		b.SetLookupRows(name, rows)
	}
	return nil
}
