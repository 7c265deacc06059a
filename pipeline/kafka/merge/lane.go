package merge

import (
	"math"
	"slices"

	"rulecast/internal/cache"
	"rulecast/pipeline/kafka/fetch"
)

const (
	// lookahead is how many records after the next have a say in its time.
	lookahead = 8
	// glimpse is how many records have their times read at once: few, so that they are still in the cache when they are judged.
	glimpse = 64
)

// A Lane is one partition of a Merger.
type Lane struct {
	Partition int32

	feed    Feed
	records []fetch.Record // the next few
	times   []int64        // of records
	unread  []fetch.Record // the rest of the last chunk
	latest  int64          // the time of the last record taken in
	time    int64
	fetched int64 // the offset after that chunk
	end     int64
	more    bool
	backlog int64

	recordRoom [lookahead + glimpse]fetch.Record
	timeRoom   [lookahead + glimpse]int64
}

// Offset returns the first offset that has not been popped or passed over.
func (l *Lane) Offset() int64 {
	if len(l.records) > 0 {
		return l.records[0].Offset
	}
	return l.fetched
}

// Time returns the time of the next record, or of the last if there is no next.
func (l *Lane) Time() int64 { return l.time }

// prepare settles the time of the next record. It reports false if that needs records that have yet to arrive.
func (l *Lane) prepare(clock Clock) bool {
	for len(l.records) <= lookahead && (len(l.unread) > 0 || l.takeChunk()) {
		l.readTimes(clock)
	}
	if len(l.times) > 0 {
		l.time = plausible(l.times[:min(len(l.times), 1+lookahead)])
	} else {
		l.unread = nil // an idle lane must not hold on to its last chunk
		clear(l.recordRoom[:])
	}
	return len(l.records) > lookahead || !l.more
}

func (l *Lane) takeChunk() bool {
	if l.fetched >= l.end {
		return false
	}
	chunk := l.feed.Take()
	if chunk == nil {
		return false
	}
	l.unread, l.backlog = chunk.Records, chunk.Backlog
	for len(l.unread) > 0 && l.unread[len(l.unread)-1].Offset >= l.end {
		l.unread = l.unread[:len(l.unread)-1]
	}
	l.fetched, l.more = min(chunk.Next, l.end), chunk.More && chunk.Next < l.end
	return true
}

func (l *Lane) readTimes(clock Clock) {
	soon, next := l.unread, l.unread[:min(len(l.unread), glimpse)]
	l.unread = l.unread[len(next):]
	l.records = append(append(l.recordRoom[:0], l.records...), next...)
	l.times = append(l.timeRoom[:0], l.times...)
	for i, record := range next {
		if i+2*cache.Ahead < len(soon) {
			cache.PrefetchOne(soon[i+2*cache.Ahead].Record)
			cache.PrefetchStart(soon[i+cache.Ahead].Value, 8)
		}
		if clock != nil {
			if micros, ok := clock(record); ok {
				l.latest = micros
			}
		}
		l.times = append(l.times, l.latest)
	}
}

// plausible returns the first of some consecutive times, unless two that
// follow it are older. A time far in the future would otherwise park its
// partition until all others are drained. It takes two, so that a time far in
// the past does not hurry the records before it.
func plausible(times []int64) int64 {
	if len(times) <= 2 {
		return slices.Min(times)
	}
	oldest, second := int64(math.MaxInt64), int64(math.MaxInt64)
	for _, t := range times[1:] {
		oldest, second = min(oldest, t), min(second, max(oldest, t))
	}
	if second < times[0] {
		return oldest
	}
	return times[0]
}
