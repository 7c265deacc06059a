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
	// Within these bounds there is room for the garbage of one such interval, which spreads what
	// a collection costs in any case over enough work.
	leastRoom, mostRoom = 16 << 20, 64 << 20

	leastPercent = 10
	mostPercent  = 100
)

// Pace sets the collector's pace by what it has to scan and how fast garbage comes, until ctx ends.
// It leaves a GOGC of the user's alone.
func Pace(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
	var allocated, room uint64
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for current := mostPercent; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		metrics.Read(samples)
		live, scanned, total := samples[0].Value.Uint64(), samples[1].Value.Uint64(), samples[2].Value.Uint64()
		room, allocated = nextRoom(room, total-allocated), total
		if next := percent(live, room+scanned); next != current {
			current = next
			debug.SetGCPercent(next)
		}
	}
}

// nextRoom follows a rise in garbage at once, and a fall slowly.
func nextRoom(room, garbage uint64) uint64 {
	return min(max(garbage, room-room/4, leastRoom), mostRoom)
}

// percent goes in steps of ten, as each change stops the world.
func percent(live, room uint64) int {
	tenths := 10 * room / max(live, 1)
	return int(min(max(10*tenths, leastPercent), mostPercent))
}
