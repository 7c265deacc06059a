// Package table is the immutable map from strings to bytes behind lists and lookups.
//
// A Map is a few flat, pointer-free hash tables, the newer shadowing the older. An edit adds a
// small one and shares the rest, so it costs what it changes, amortised, and leaves the old Map
// as it was. Large layers live in memory-mapped files that have no name, so no crash leaves them behind.
package table

import (
	"bytes"
	"hash/maphash"
	"iter"
	"runtime"
	"strings"

	"rulecast/internal/cache"
)

// Options are fixed for a Map and all that are edited from it.
type Options struct {
	// SpillDir is the existing directory for large layers. If it is empty, all stays on the heap.
	SpillDir string
	// Fold, if set, maps keys that are spellings of one thing to the same string, for Map.Any.
	// They remain separate keys.
	Fold func(key string) string
}

var seed = maphash.MakeSeed()

func (o *Options) fold(key string) string {
	if o.Fold == nil {
		return key
	}
	return o.Fold(key)
}

func (o *Options) hash(key string) uint64 { return maphash.String(seed, o.fold(key)) }

// A Map is safe for concurrent use.
type Map struct {
	options Options
	layers  layers
	len     int
}

// New returns an empty Map.
func New(options Options) *Map { return &Map{options: options} }

// Len is the number of keys.
func (m *Map) Len() int { return m.len }

// Get returns the key's value, which is read-only and valid only while the Map is reachable.
func (m *Map) Get(key string) (value []byte, ok bool) {
	found, _ := m.layers.find(m.options.hash(key), key)
	runtime.KeepAlive(m)
	return found, found != nil
}

// GetAll is Get for several keys, whose cache misses then overlap. The value of an absent key is nil.
func (m *Map) GetAll(keys []string, values [][]byte) {
	defer runtime.KeepAlive(m)
	hashes := make([]uint64, 0, cache.Group)
	for _, key := range keys {
		hashes = append(hashes, m.options.hash(key))
	}
	if len(m.layers) > 0 {
		m.layers[len(m.layers)-1].prefetch(hashes) // the largest
	}
	for i, key := range keys {
		values[i], _ = m.layers.find(hashes[i], key)
	}
}

// Any reports whether some key that folds to the given string has a value that passes the test.
func (m *Map) Any(folded string, test func(value []byte) bool) bool {
	defer runtime.KeepAlive(m)
	hash := maphash.String(seed, folded)
	for depth, l := range m.layers {
		for r := range l.probe(hash) {
			if r.value == nil || r.key != folded && m.options.fold(r.key) != folded {
				continue
			}
			if _, shadowed := m.layers[:depth].find(hash, r.key); !shadowed && test(r.value) {
				return true
			}
		}
	}
	return false
}

// All yields a copy of each key and value, in no particular order.
func (m *Map) All() iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for r := range m.layers.newest(&m.options) {
			if r.value != nil && !yield(strings.Clone(r.key), bytes.Clone(r.value)) {
				return
			}
		}
	}
}

// A Change holds a copy of a key's two values. Nil means absent.
type Change struct {
	Key           string
	Before, After []byte
}

// Diff yields the keys whose values differ, in no particular order.
// It does not read the layers that the Maps share.
func Diff(before, after *Map) iter.Seq[Change] {
	return func(yield func(Change) bool) {
		defer runtime.KeepAlive(before)
		defer runtime.KeepAlive(after)
		older, newer := before.layers, after.layers
		for len(older) > 0 && len(newer) > 0 && older[len(older)-1] == newer[len(newer)-1] {
			older, newer = older[:len(older)-1], newer[:len(newer)-1]
		}
		report := func(key string, was, is []byte) bool {
			same := (was == nil) == (is == nil) && bytes.Equal(was, is)
			return same || yield(Change{strings.Clone(key), bytes.Clone(was), bytes.Clone(is)})
		}
		for r := range newer.newest(&after.options) {
			if was, _ := before.Get(r.key); !report(r.key, was, r.value) {
				return
			}
		}
		for r := range older.newest(&before.options) {
			if _, reported := newer.find(after.options.hash(r.key), r.key); reported {
				continue
			}
			if is, _ := after.Get(r.key); !report(r.key, r.value, is) {
				return
			}
		}
	}
}
