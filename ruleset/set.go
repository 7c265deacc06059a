// Package ruleset holds the rules, lists and lookups that judge events, as one immutable Set.
//
// A Builder makes the next Set at a cost that follows the change, and leaves the last one as it
// was. So a Set needs no lock, and a change can be tried and thrown away.
package ruleset

import (
	"iter"
	"sync"
	"time"

	"github.com/google/btree"

	"rulecast/internal/event"
	"rulecast/ruleset/condition"
	"rulecast/ruleset/index"
)

// Options are fixed for a Set and all that are built from it.
type Options struct {
	KeyField, TypeField, TimeField string         // dotted paths
	Zone                           *time.Location // nil: UTC
	SpillDir                       string         // for large lists and lookups; empty: all stays in memory
}

// A Set is the rules, lists and lookups of one batch. Nothing in it may be changed.
// Values read from its lookups are valid only while it is reachable.
type Set struct {
	Options Options
	Batch   int64

	// An event is read into a row of Width values: by Scanner, then by each of Lookups in order.
	Scanner                     *event.Scanner
	Width                       int
	KeySlot, TypeSlot, TimeSlot int
	Lookups                     []*Lookup

	Series      []*Series // the windows of live and shadow rules, by ID
	WindowWidth int       // above every window slot
	Masks       []Mask    // of all live rules

	layout      *layout
	readSlots   []int // by rules and lookup keys, ascending
	eventFields []event.Field
	windowUses  []int // by window slot

	rules        *btree.BTreeG[keyed[*Rule]]
	lists        *btree.BTreeG[keyed[*list]]
	fieldReaders readers[int]
	maskUsers    readers[string] // by Mask.key
	index        index.Index[*Rule]
	cloning      *sync.Mutex // a btree may be read, but not cloned, by several goroutines at once
}

// Empty returns a Set with no rules, lists or lookups.
func Empty(options Options) *Set {
	if options.Zone == nil {
		options.Zone = time.UTC
	}
	s := &Set{
		Options:      options,
		layout:       newLayout(options),
		rules:        newKeyedTree[*Rule](),
		lists:        newKeyedTree[*list](),
		fieldReaders: newReaders[int](),
		maskUsers:    newReaders[string](),
		cloning:      new(sync.Mutex),
	}
	s.planScans()
	return s
}

// Candidates appends, once each and in no particular order, the live and shadow rules
// of the event's type that may hit it or err on it. The event is the one in env.
func (s *Set) Candidates(env *condition.Env, dst []*Rule) []*Rule {
	return s.index.Candidates(env.Row[s.TypeSlot], env, dst)
}

// Expect says that Candidates will soon be asked for the event that has this row.
func (s *Set) Expect(row []event.Value) { s.index.Expect(row[s.TypeSlot], row) }

// Rule returns the rule with the id, or nil.
func (s *Set) Rule(id string) *Rule {
	found, _ := s.rules.Get(keyed[*Rule]{key: id})
	return found.value
}

// RuleCount includes the rules that are off.
func (s *Set) RuleCount() int { return s.rules.Len() }

// Rules yields every rule by id, also those that are off.
func (s *Set) Rules() iter.Seq[*Rule] {
	return func(yield func(*Rule) bool) {
		s.rules.Ascend(func(item keyed[*Rule]) bool { return yield(item.value) })
	}
}

var _ condition.Lists = (*Set)(nil)
