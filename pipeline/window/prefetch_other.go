//go:build !amd64 && !arm64

package window

import "unsafe"

func prefetch(unsafe.Pointer, int) {}
