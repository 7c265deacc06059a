//go:build amd64 || arm64

package cache

import "unsafe"

// Prefetch starts to bring memory into the cache. Unlike a load, it does not hold up what follows it.
//
//go:noescape
func Prefetch(start unsafe.Pointer, bytes int)
