// Package cache has the processor fetch memory ahead of its use, so that cache misses overlap with work.
package cache

import "unsafe"

const (
	// Line is the number of bytes that a processor fetches at once.
	Line = 64
	// Ahead is how many short turns of a loop a fetch takes.
	Ahead = 8
	// Group is how many scattered places are worth fetching together.
	Group = 64
)

// PrefetchOne is Prefetch for one value.
func PrefetchOne[T any](value *T) { Prefetch(unsafe.Pointer(value), int(unsafe.Sizeof(*value))) }

// PrefetchAll is Prefetch for the elements of a slice.
func PrefetchAll[T any](elements []T) {
	if len(elements) > 0 {
		Prefetch(unsafe.Pointer(&elements[0]), len(elements)*int(unsafe.Sizeof(elements[0])))
	}
}

// PrefetchStart is PrefetchAll for no more than some lines.
func PrefetchStart[T any](elements []T, lines int) {
	if len(elements) > 0 {
		Prefetch(unsafe.Pointer(&elements[0]), min(len(elements)*int(unsafe.Sizeof(elements[0])), lines*Line))
	}
}
