package window

import (
	"bytes"
	"crypto/sha512"
	"hash/maphash"
	"iter"
	"math"

	"rulecast/internal/aggregate"
	"rulecast/internal/event"
)

const (
	// maxKey is the length from which a key is replaced by its digest, which is as long.
	maxKey = sha512.Size
	// maxTime leaves room to add lengths to a time, and to subtract one time from another.
	maxTime = 1 << 60
	never   = -2 * maxTime
	forever = 2 * maxTime
)

// NoTime is the first time of a micro-batch that has no events. An empty pack with it changes nothing.
const NoTime = math.MinInt64

// keySeed differs between processes, so that nobody can choose keys that collide.
var keySeed = maphash.MakeSeed()

// A Series is the events of one type, grouped by one key, with one argument. All its measures read the same entries.
type Series struct {
	ID       uint64
	Measures []aggregate.Measure
}

// Asks is one shard's part of one micro-batch. The zero Asks is empty, and Reset keeps its memory.
type Asks struct {
	batch  int64
	first  int64
	series []Series
	items  []ask
	text   []byte // keys and boxed values
}

type ask struct {
	entry
	hash          uint64
	keyStart      int
	event, series int32
	keyLength     uint8
}

// Reset empties the pack for a micro-batch, given the number of its rule set, the time of its first
// event, and every series that the set uses. Measures are not copied, and must not change.
func (a *Asks) Reset(batch, first int64, series []Series) {
	a.batch, a.first = batch, clampTime(first)
	a.series = append(a.series[:0], series...)
	a.items, a.text = a.items[:0], a.text[:0]
}

// SetFirst replaces the time of the first event.
func (a *Asks) SetFirst(first int64) { a.first = clampTime(first) }

// AddSeries names one more series and returns its number. A pack need name only the cooldowns that it asks.
func (a *Asks) AddSeries(s Series) int {
	a.series = append(a.series, s)
	return len(a.series) - 1
}

// Add asks for an event to be counted in a series. Events must be added in order.
func (a *Asks) Add(event, series int, key []byte, at int64, v event.Value) {
	if len(key) >= maxKey {
		digest := sha512.Sum512(key)
		key = digest[:]
	}
	a.add(event, series, key, at, v)
}

func (a *Asks) add(event, series int, key []byte, at int64, v event.Value) {
	a.items = append(a.items, ask{})
	item := &a.items[len(a.items)-1] // filled in place: a literal would be built aside and copied
	item.event, item.series = int32(event), int32(series)
	if last := &a.items[max(len(a.items)-2, 0)]; last != item && bytes.Equal(key, a.key(last)) {
		item.hash, item.keyStart, item.keyLength = last.hash, last.keyStart, last.keyLength
	} else {
		item.hash, item.keyStart, item.keyLength = maphash.Bytes(keySeed, key), len(a.text), uint8(len(key))
		a.text = append(a.text, key...)
	}
	item.at, item.value = clampTime(at), newCell(v, &a.text)
}

// Len returns the number of asks.
func (a *Asks) Len() int { return len(a.items) }

// Series returns the series that the pack names. An ask gets one answer for each measure of its series.
func (a *Asks) Series() []Series { return a.series }

// Events yields the event of each ask.
func (a *Asks) Events() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range a.items {
			if !yield(int(a.items[i].event)) {
				return
			}
		}
	}
}

func (a *Asks) key(item *ask) []byte { return a.text[item.keyStart:][:item.keyLength] }

func clampTime(at int64) int64 { return min(max(at, -maxTime), maxTime) }

// An Answer is the value of one measure for one event.
type Answer struct {
	Event, Series, Measure int32

	Late    bool // the frame reaches behind what is kept
	Partial bool // the frame reaches behind the time since which the series has seen every event
	Failed  bool // this event's value is no number and was left out, or the result overflowed and is NULL

	Value event.Value // shares no memory with the shard
}

// Answers holds the answers to a pack, in the order of its asks and then of their measures.
type Answers struct {
	Items []Answer
}
