// Package cache has the processor fetch memory ahead of its use, so that cache misses overlap with work.
package cache

import "unsafe"

// Line is the number of bytes that a processor fetches at once.
const Line = 64

// PrefetchOne is Prefetch for one value.
func PrefetchOne[T any](value *T) { Prefetch(unsafe.Pointer(value), int(unsafe.Sizeof(*value))) }

// PrefetchAll is Prefetch for the elements of a slice.
func PrefetchAll[T any](elements []T) {
	if len(elements) > 0 {
		Prefetch(unsafe.Pointer(&elements[0]), len(elements)*int(unsafe.Sizeof(elements[0])))
	}
}
