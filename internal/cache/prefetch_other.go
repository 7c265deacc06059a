//go:build !amd64 && !arm64

package cache

import "unsafe"

func Prefetch(unsafe.Pointer, int) {}
