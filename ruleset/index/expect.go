package index

import (
	"hash/maphash"

	"rulecast/internal/cache"
	"rulecast/internal/event"
)

const (
	// From this many postings on, a key table does not stay in the processor's cache.
	manyPostings = 4096
	// expectedLines of a key's postings are fetched. The processor sees by itself where a longer list goes.
	expectedLines = 4
)

// A largeTable is a key table that is worth fetching from ahead of a search, and the slot of its keys.
type largeTable[T comparable] struct {
	*keyTable[T]
	slot int
}

func appendLargeTables[T comparable](dst []largeTable[T], f *field[T]) []largeTable[T] {
	for _, table := range []*keyTable[T]{&f.texts.keys, &f.numeric.keys, &f.quoted.keys} {
		if f.expr == nil && len(table.postings) >= manyPostings {
			dst = append(dst, largeTable[T]{table, f.slot})
		}
	}
	return dst
}

// Expect has the processor fetch what Candidates will need for an event that comes soon. It changes no result.
func (x Index[T]) Expect(eventType event.Value, row []event.Value) {
	for i := range x.segments {
		if s := &x.segments[i]; s.weight >= manyPostings {
			s.groups.anyType.expect(row)
			if g := s.groups.of(eventType); g != nil {
				g.expect(row)
			}
		}
	}
}

func (g *group[T]) expect(row []event.Value) {
	for _, table := range g.large {
		slot := table.slotOf(maphash.Bytes(seed, row[table.slot].AppendKey(make([]byte, 0, 64))))
		cache.PrefetchStart(table.postings[slot.from:slot.to], expectedLines)
	}
}
