package window

import (
	"bytes"
	"slices"
	"time"
)

const (
	blockEvents  = 15
	recentBlocks = 31
	startBlocks  = 5

	// A block that one key fills alone, this far from the blocks before, is more likely a device with a
	// wrong clock than the stream. It is heard only after so many of them in a row.
	loneDistance = int64(10 * time.Minute / time.Microsecond)
	loneBlocks   = 128

	minStepBack = int64(time.Minute / time.Microsecond)

	// The front of a young stream is the time that so many of its latest events have reached.
	latestEvents = 8
	frontEvents  = 3
)

// A clock tells a shard's stream time: the median of the medians of its latest blocks of events.
// It depends on nothing but the order of the events. Its fields are stored.
type clock struct {
	Now     int64 // never, until enough events have come
	Blocks  uint64
	Round   int64 // Now, when Blocks was last a multiple of recentBlocks
	Medians []int64

	Times   []int64 // of the open block
	Key     []byte  // of the open block's first event
	Mixed   bool    // the open block has other keys too
	Ignored int     // lone blocks in a row

	// Until it has all its blocks, Now is missing or says little. Front then tells which events are
	// late, but nothing expires by it, since a few wild times can move it.
	Front  int64 // never, outside that stretch
	Latest []int64
}

func newClock() clock { return clock{Now: never, Front: never} }

func (c *clock) isYoung() bool { return len(c.Medians) < recentBlocks }

// observe notes an event, and reports whether that completed a block.
func (c *clock) observe(at int64, key []byte) bool {
	if c.isYoung() {
		c.moveFront(at)
	}
	if len(c.Times) == 0 {
		c.Key, c.Mixed = append(c.Key[:0], key...), false
	}
	c.Mixed = c.Mixed || !bytes.Equal(key, c.Key)
	c.Times = append(c.Times, at)
	return len(c.Times) >= blockEvents && c.closeBlock()
}

func (c *clock) moveFront(at int64) {
	if c.Latest = append(c.Latest, at); len(c.Latest) > latestEvents {
		c.Latest = slices.Delete(c.Latest, 0, 1)
	}
	if len(c.Latest) >= frontEvents {
		c.Front = slices.Sorted(slices.Values(c.Latest))[len(c.Latest)-frontEvents]
	}
}

func (c *clock) closeBlock() bool {
	middle := median(c.Times)
	c.Times = c.Times[:0]
	if c.Mixed || len(c.Medians) == 0 || !c.isFar(middle) {
		c.Ignored = 0
	} else if c.Ignored < loneBlocks {
		c.Ignored++
		return false
	}
	if len(c.Medians) >= recentBlocks {
		c.Medians = slices.Delete(c.Medians, 0, 1)
	}
	c.Medians = append(c.Medians, middle)
	if c.Blocks++; !c.isYoung() {
		c.Front, c.Latest = never, nil
	}
	return len(c.Medians) >= startBlocks
}

// isFar looks at three blocks, because the one in which a burst began may be the burst's already.
func (c *clock) isFar(at int64) bool {
	var buffer [3]int64
	recent := median(append(buffer[:0], c.Medians[max(len(c.Medians)-len(buffer), 0):]...))
	return max(at-recent, recent-at) > loneDistance
}

// reading returns what Now should be. It is lower than Now only if the stream as a whole is further
// behind than lateness explains.
func (c *clock) reading(lateness int64) int64 {
	var buffer [recentBlocks]int64
	now := median(append(buffer[:0], c.Medians...))
	if now < c.Now-max(lateness, minStepBack) {
		return now
	}
	return max(now, c.Now)
}

// median reorders times.
func median(times []int64) int64 {
	if !slices.IsSorted(times) {
		slices.Sort(times)
	}
	return times[(len(times)-1)/2]
}
