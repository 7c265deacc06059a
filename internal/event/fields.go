package event

import (
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A Path names a field by the members that lead to it. Names are case-sensitive.
type Path []string

// ParsePath splits a name such as "user.country" at its dots.
func ParsePath(dotted string) Path { return strings.Split(dotted, ".") }

// String joins the names with dots.
func (p Path) String() string { return strings.Join(p, ".") }

// A Field says where in a row a Scanner puts the value at a path.
type Field struct {
	Path Path // empty: the whole object
	Slot int
}

// Fields gives each path a slot of its own, for good, so that what was compiled against a slot stays
// valid. The zero Fields is ready, and it is safe for concurrent use.
type Fields struct {
	mu    sync.Mutex
	slots map[string]int
	paths []Path
}

// Slot returns the slot of path, which is the next free one if path is new.
func (f *Fields) Slot(path Path) int {
	var key []byte
	for _, name := range path {
		key = strconv.AppendQuote(key, name)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	slot, ok := f.slots[string(key)]
	if !ok {
		if f.slots == nil {
			f.slots = map[string]int{}
		}
		slot = len(f.paths)
		f.slots[string(key)] = slot
		f.paths = append(f.paths, slices.Clone(path))
	}
	return slot
}

// Path returns the path that has slot. The caller must not change it.
func (f *Fields) Path(slot int) Path {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.paths[slot]
}
