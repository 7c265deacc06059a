package ruleset

import (
	"errors"
	"slices"

	"rulecast/internal/event"
	"rulecast/ruleset/condition"
)

// A layout gives each field its slot in an event's row. Compiled conditions hold those slots, so
// a slot is never reused. Once too many are idle, the Set is compiled afresh under a new layout.
type layout struct {
	fields   *event.Fields
	compiler *condition.Compiler
}

func newLayout(options Options) *layout {
	fields := new(event.Fields)
	compiler := condition.NewCompiler(fields, options.Zone)
	compiler.TimeField = event.ParsePath(options.TimeField)
	return &layout{fields: fields, compiler: compiler}
}

// Path returns the field in a slot.
func (s *Set) Path(slot int) event.Path { return s.layout.fields.Path(slot) }

// Explain compiles a condition, with its parts, for the rows of this Set.
func (s *Set) Explain(text string) (*condition.Explanation, error) {
	return s.layout.compiler.Explain(text)
}

// SameSlots reports whether a slot means the same field in both Sets. It nearly always does.
func (s *Set) SameSlots(other *Set) bool { return other != nil && s.layout == other.layout }

// Fields returns what Scanner takes from an event.
func (s *Set) Fields() []event.Field { return s.eventFields }

// slotsInUse returns, ascending, the slots that rules and lookup keys read.
func (s *Set) slotsInUse() []int {
	var slots []int
	for slot := range s.fieldReaders.each() {
		slots = append(slots, slot)
	}
	for _, l := range s.Lookups {
		slots = append(slots, l.Key.Slots...)
	}
	slices.Sort(slots)
	return slices.Compact(slots)
}

// planScans divides the slots in use between the event's Scanner and those of the lookups.
func (s *Set) planScans() {
	for i, l := range s.Lookups {
		planned := *l
		planned.fields = nil
		s.Lookups[i] = &planned
	}
	s.orderLookups()
	s.eventFields, s.Width = nil, 0
	for _, slot := range s.readSlots {
		path := s.Path(slot)
		l := s.Lookup(path[0])
		if l != nil {
			l.fields = append(l.fields, event.Field{Path: path[1:], Slot: slot})
		}
		if l == nil || slices.Contains(l.Key.Slots, slot) {
			s.eventFields = append(s.eventFields, event.Field{Path: path, Slot: slot})
		}
		s.Width = slot + 1
	}
	s.KeySlot = s.takeFromEvent(s.Options.KeyField)
	s.TypeSlot = s.takeFromEvent(s.Options.TypeField)
	s.TimeSlot = s.takeFromEvent(s.Options.TimeField)

	s.Scanner = event.NewScanner(s.eventFields)
	for _, l := range s.Lookups {
		l.scanner = event.NewScanner(l.fields)
	}
}

// takeFromEvent returns a slot that holds the event's own field, even if a lookup hides it from conditions.
func (s *Set) takeFromEvent(dotted string) int {
	path := event.ParsePath(dotted)
	name := path
	if s.Lookup(path[0]) != nil {
		name = append(event.Path{"\xff"}, path...) // not UTF-8, so no condition names it
	}
	slot := s.layout.fields.Slot(name)
	if !slices.ContainsFunc(s.eventFields, func(f event.Field) bool { return f.Slot == slot }) {
		s.eventFields = append(s.eventFields, event.Field{Path: path, Slot: slot})
	}
	s.Width = max(s.Width, slot+1)
	return slot
}

// wasteful reports whether so many field or window slots are idle that compiling afresh is worth its cost.
// That cost grows with the rules, and so does the allowance.
func (s *Set) wasteful() bool {
	allowance := 64 + s.RuleCount()/256
	measures := 0
	for _, series := range s.Series {
		measures += len(series.Measures)
	}
	return s.Width > 2*len(s.readSlots)+allowance || s.WindowWidth > 2*measures+allowance
}

// recompiled returns the same rules, lists and lookups under a new layout.
func (s *Set) recompiled() (*Set, error) {
	b := s.listsOnly()
	for _, l := range s.Lookups {
		b.PutLookup(l)
		b.SetLookupRows(l.Name, l.Rows)
	}
	old := slices.Collect(s.Rules())
	rows := make([]RuleRow, len(old))
	for i, rule := range old {
		rows[i] = rule.RuleRow
	}
	rules, errs := b.next.CompileAll(rows)
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	for i, rule := range rules {
		b.place(rule, old[i].Version, old[i].Counters)
	}
	return b.finish(s.Batch)
}
