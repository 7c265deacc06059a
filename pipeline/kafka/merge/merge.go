// Package merge reads several partitions in step by event time, so that a
// backlog comes in the order in which it would have come live.
//
// Each partition's order is kept. Only a partition that is known to have more
// records is waited for, so an idle one holds up nothing.
package merge

import (
	"container/heap"
	"math"

	"rulecast/pipeline/kafka/fetch"
)

// A Feed brings one partition's chunks; Take returns nil while there is none.
type Feed interface {
	Take() *fetch.Chunk
}

// A Clock returns a record's event time, if it has one.
type Clock func(fetch.Record) (micros int64, ok bool)

// NoEnd is the end of a partition that is read for ever.
const NoEnd = math.MaxInt64

// A Merger yields the records of its Lanes. It never blocks: when Peek has
// nothing, wait for a chunk to arrive and call Refill.
type Merger struct {
	clock Clock
	lanes []*Lane
	ready byTime
	// starved says that a lane has records to come which may be the oldest.
	starved bool
}

// New returns a Merger without lanes. With a nil clock, all times are zero.
func New(clock Clock) *Merger { return &Merger{clock: clock, starved: true} }

// Add adds a partition that is read from one offset up to another.
func (m *Merger) Add(partition int32, feed Feed, from, end int64) {
	m.lanes = append(m.lanes, &Lane{Partition: partition, feed: feed, fetched: from, end: end, more: from < end})
}

// Lanes returns the lanes in the order in which they were added.
func (m *Merger) Lanes() []*Lane { return m.lanes }

// Refill takes in the chunks that have arrived.
func (m *Merger) Refill() {
	m.ready, m.starved = m.ready[:0], false
	for _, lane := range m.lanes {
		if m.prepare(lane) {
			m.ready = append(m.ready, lane)
		}
	}
	heap.Init(&m.ready)
}

// prepare reports whether the lane has a next record.
func (m *Merger) prepare(lane *Lane) bool {
	if !lane.prepare(m.clock) {
		m.starved = true
	}
	return len(lane.records) > 0
}

// Peek returns the time of the next record, if one can be had now.
func (m *Merger) Peek() (micros int64, ok bool) {
	if m.starved || len(m.ready) == 0 {
		return 0, false
	}
	return m.ready[0].time, true
}

// Pop returns the record that Peek has just announced.
func (m *Merger) Pop() (partition int32, record fetch.Record) {
	lane := m.ready[0]
	record = lane.records[0]
	lane.records, lane.times = lane.records[1:], lane.times[1:]
	if m.prepare(lane) {
		heap.Fix(&m.ready, 0)
	} else {
		heap.Pop(&m.ready)
	}
	return lane.Partition, record
}

// Drained reports whether every record that is known to exist has been popped.
func (m *Merger) Drained() bool { return !m.starved && len(m.ready) == 0 }

// Backlog returns about how many records the brokers had beyond the chunks that are being read.
func (m *Merger) Backlog() (records int64) {
	for _, lane := range m.lanes {
		records += lane.backlog
	}
	return records
}

type byTime []*Lane

func (h byTime) Len() int           { return len(h) }
func (h byTime) Less(i, j int) bool { return h[i].time < h[j].time }
func (h byTime) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *byTime) Push(lane any)     { *h = append(*h, lane.(*Lane)) }

func (h *byTime) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
