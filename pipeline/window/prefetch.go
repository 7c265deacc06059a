//go:build amd64 || arm64

package window

import "unsafe"

// prefetch starts to bring memory into the cache. Unlike a load, it does not hold up what follows it.
//
//go:noescape
func prefetch(start unsafe.Pointer, bytes int)
