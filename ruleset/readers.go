package ruleset

import (
	"cmp"
	"iter"
	"slices"

	"github.com/google/btree"
)

// The Set's collections are B-trees because a clone shares all nodes until they are written.
const treeDegree = 16

type keyed[V any] struct {
	key   string
	value V
}

func newKeyedTree[V any]() *btree.BTreeG[keyed[V]] {
	return btree.NewG(treeDegree, func(a, b keyed[V]) bool { return a.key < b.key })
}

// readers knows which rules depend on each of a kind of thing: field slots or masks.
type readers[K cmp.Ordered] struct{ tree *btree.BTreeG[reading[K]] }

type reading[K cmp.Ordered] struct {
	key  K
	id   string
	rule *Rule
}

func newReaders[K cmp.Ordered]() readers[K] {
	return readers[K]{btree.NewG(treeDegree, func(a, b reading[K]) bool {
		return a.key < b.key || a.key == b.key && a.id < b.id
	})}
}

func (r readers[K]) clone() readers[K] { return readers[K]{r.tree.Clone()} }

func (r readers[K]) add(rule *Rule, keys []K) {
	for _, key := range keys {
		r.tree.ReplaceOrInsert(reading[K]{key, rule.ID, rule})
	}
}

func (r readers[K]) remove(rule *Rule, keys []K) {
	for _, key := range keys {
		r.tree.Delete(reading[K]{key: key, id: rule.ID})
	}
}

// of yields the rules that read the key, by id.
func (r readers[K]) of(key K) iter.Seq[*Rule] {
	return func(yield func(*Rule) bool) {
		r.tree.AscendGreaterOrEqual(reading[K]{key: key}, func(next reading[K]) bool {
			return next.key == key && yield(next.rule)
		})
	}
}

// each yields, in order, every key that is read and one of its readers. It skips over the others.
func (r readers[K]) each() iter.Seq2[K, *Rule] {
	const afterEveryID = "\xff" // not UTF-8
	return func(yield func(K, *Rule) bool) {
		current, more := r.tree.Min()
		for more && yield(current.key, current.rule) {
			more = false
			r.tree.AscendGreaterOrEqual(reading[K]{key: current.key, id: afterEveryID}, func(next reading[K]) bool {
				current, more = next, true
				return false
			})
		}
	}
}

// LookupReaders yields the live and shadow rules that read the name or anything under it,
// whether or not there is such a lookup.
func (s *Set) LookupReaders(name string) iter.Seq[*Rule] { return s.readersUnder(name) }

// ColumnReaders is LookupReaders for one column.
func (s *Set) ColumnReaders(name, column string) iter.Seq[*Rule] { return s.readersUnder(name, column) }

func (s *Set) readersUnder(prefix ...string) iter.Seq[*Rule] {
	return func(yield func(*Rule) bool) {
		seen := map[*Rule]bool{}
		for _, slot := range s.readSlots {
			if path := s.Path(slot); len(path) < len(prefix) || !slices.Equal(path[:len(prefix)], prefix) {
				continue
			}
			for rule := range s.fieldReaders.of(slot) {
				if !seen[rule] && !yield(rule) {
					return
				}
				seen[rule] = true
			}
		}
	}
}

// ColumnsRead returns, sorted, the columns under the name that live and shadow rules read.
func (s *Set) ColumnsRead(name string) []string {
	var columns []string
	for slot := range s.fieldReaders.each() {
		if path := s.Path(slot); len(path) > 1 && path[0] == name {
			columns = append(columns, path[1])
		}
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}
