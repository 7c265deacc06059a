package ruleset

import (
	"errors"
	"slices"

	"rulecast/internal/table"
	"rulecast/ruleset/index"
)

// A Builder makes the next Set. It is used by one goroutine, and may be dropped at any time.
// Of two changes to one thing the later counts.
type Builder struct {
	base, next *Set
	err        error

	placed, removed []*Rule // of the rules that are not off
	masksChanged    bool
	series          *seriesEdit // nil until a window changes

	listEdits      map[string]*table.Builder
	packed         []byte
	lookupEdits    map[string]*table.Builder
	lookupsChanged bool
}

// Edit starts a Set that holds what s holds.
func (s *Set) Edit() *Builder {
	s.cloning.Lock()
	defer s.cloning.Unlock()
	next := *s
	next.rules, next.lists = s.rules.Clone(), s.lists.Clone()
	next.fieldReaders, next.maskUsers = s.fieldReaders.clone(), s.maskUsers.clone()
	next.Lookups = slices.Clone(s.Lookups)
	return &Builder{base: s, next: &next, listEdits: map[string]*table.Builder{}, lookupEdits: map[string]*table.Builder{}}
}

// PutRule adds a copy of the compiled rule, in place of any with its id.
func (b *Builder) PutRule(rule *Rule, version int) {
	if rule.layout != b.next.layout {
		var err error
		if rule, err = b.next.Compile(rule.RuleRow); err != nil {
			b.err = err
			return
		}
	}
	counters := new(Counters)
	if old := b.base.Rule(rule.ID); old != nil {
		counters = old.Counters
	}
	b.DeleteRule(rule.ID)
	b.place(rule, version, counters)
}

func (b *Builder) place(compiled *Rule, version int, counters *Counters) {
	rule := *compiled
	rule.Version, rule.Counters, rule.WindowSlots = version, counters, nil
	b.next.rules.ReplaceOrInsert(keyed[*Rule]{rule.ID, &rule})
	if rule.Mode == Off {
		return
	}
	b.placed = append(b.placed, &rule)
	b.next.fieldReaders.add(&rule, rule.Condition.Slots)
	b.next.maskUsers.add(&rule, maskKeys(&rule))
	b.masksChanged = b.masksChanged || len(rule.Masks) > 0
	for _, window := range rule.Condition.Windows {
		rule.WindowSlots = append(rule.WindowSlots, b.editSeries().use(rule.EventType, window))
	}
}

// DeleteRule removes a rule, if it is there.
func (b *Builder) DeleteRule(id string) {
	item, found := b.next.rules.Delete(keyed[*Rule]{key: id})
	rule := item.value
	if !found || rule.Mode == Off {
		return
	}
	b.removed = append(b.removed, rule)
	b.next.fieldReaders.remove(rule, rule.Condition.Slots)
	b.next.maskUsers.remove(rule, maskKeys(rule))
	b.masksChanged = b.masksChanged || len(rule.Masks) > 0
	for i, window := range rule.Condition.Windows {
		b.editSeries().release(rule.EventType, window, rule.WindowSlots[i])
	}
}

// Build ends the Builder. It fails only if the spill directory cannot be written.
func (b *Builder) Build(batch int64) (*Set, error) {
	s, err := b.finish(batch)
	if err == nil && s.wasteful() {
		return s.recompiled()
	}
	return s, err
}

func (b *Builder) finish(batch int64) (*Set, error) {
	if err := errors.Join(b.err, b.buildLists(), b.buildLookupRows()); err != nil {
		return nil, err
	}
	s := b.next
	s.Batch = batch
	if b.series != nil {
		b.series.applyTo(s)
	}
	if b.masksChanged {
		s.Masks = s.liveMasks()
	}
	if slots := s.slotsInUse(); b.lookupsChanged || !slices.Equal(slots, s.readSlots) {
		s.readSlots = slots
		s.planScans()
	}
	entries := make([]index.Entry[*Rule], len(b.placed))
	for i, rule := range b.placed {
		entries[i] = index.Entry[*Rule]{Item: rule, Type: rule.EventType, Guard: rule.Condition.Guard}
	}
	s.index = s.index.With(entries).Without(b.removed)
	return s, nil
}

// Only returns a Set with the same lists, no lookups, and a copy of this one rule, for trying its samples.
func (s *Set) Only(rule *Rule) (*Set, error) {
	b := s.listsOnly()
	b.PutRule(rule, rule.Version)
	return b.Build(s.Batch)
}

// listsOnly starts a Set that has a layout of its own and the lists of s.
func (s *Set) listsOnly() *Builder {
	b := Empty(s.Options).Edit()
	b.next.lists = s.Edit().next.lists
	return b
}
