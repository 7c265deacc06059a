// Package heap keeps the garbage collector from doubling the memory that windows take.
//
// By default Go lets garbage grow as large as all that is live. But a collection costs only what it has
// to scan, and keyed state has no pointers, so room in proportion to that state buys no speed.
package heap

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	every = 200 * time.Millisecond
	// baseRoom spreads what a collection costs in any case over enough work.
	baseRoom     = 64 << 20
	leastPercent = 10
	mostPercent  = 100
)

// Pace sets the collector's pace by what it has to scan, until ctx ends. It leaves a GOGC of the user's alone.
func Pace(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for current := mostPercent; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		metrics.Read(samples)
		if next := percent(samples[0].Value.Uint64(), samples[1].Value.Uint64()); next != current {
			current = next
			debug.SetGCPercent(next)
		}
	}
}

// percent goes in steps of ten, as each change stops the world.
func percent(live, scanned uint64) int {
	tenths := 10 * (baseRoom + scanned) / max(live, 1)
	return int(min(max(10*tenths, leastPercent), mostPercent))
}
