package merge

import (
	"math"
	"slices"

	"rulecast/pipeline/kafka/fetch"
)

// lookahead is how many records after the next have a say in its time.
const lookahead = 8

// A Lane is one partition of a Merger.
type Lane struct {
	Partition int32

	feed    Feed
	records []fetch.Record
	times   []int64 // of records
	latest  int64   // the time of the last record taken in
	time    int64
	fetched int64 // the offset after records
	end     int64
	more    bool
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
	if len(l.records) <= lookahead && l.fetched < l.end {
		if chunk := l.feed.Take(); chunk != nil {
			l.add(chunk, clock)
		}
	}
	if len(l.times) > 0 {
		l.time = plausible(l.times[:min(len(l.times), 1+lookahead)])
	} else {
		l.records, l.times = nil, nil // an idle lane must not hold on to its last chunk
	}
	return len(l.records) > lookahead || !l.more
}

func (l *Lane) add(chunk *fetch.Chunk, clock Clock) {
	records := chunk.Records
	for len(records) > 0 && records[len(records)-1].Offset >= l.end {
		records = records[:len(records)-1]
	}
	l.records = append(l.records, records...)
	l.times = slices.Grow(l.times, len(records))
	for _, record := range records {
		if clock != nil {
			if micros, ok := clock(record); ok {
				l.latest = micros
			}
		}
		l.times = append(l.times, l.latest)
	}
	l.fetched, l.more = min(chunk.Next, l.end), chunk.More && chunk.Next < l.end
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
