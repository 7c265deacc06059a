package shuffle

import (
	"context"
	"slices"
	"sync"

	"rulecast/pipeline"
	"rulecast/pipeline/kafka/outbox"
	"rulecast/pipeline/window"
	"rulecast/ruleset"
)

// A Tracker keeps the answers to an instance's pending spans until their
// micro-batches collect them. It is safe for concurrent use, but for Collect.
type Tracker struct {
	mu     sync.Mutex
	queues map[int32]*queue

	// Collect owns these.
	set    *ruleset.Set
	places map[name]place
	events map[int32][]int32 // by partition, the numbers of its records in the micro-batch
}

// A queue is the spans of one partition that are not decided yet, oldest first.
type queue struct {
	waits []*Wait
	read  int64 // in the answers topic
}

// A Wait is a Span that waits for its answers.
type Wait struct {
	outbox.Span
	Partition int32
	Start     int64

	missing int // asks
	answers []received
	done    chan struct{}
}

type received struct {
	window.Answer
	offset int64
	name   *name
}

// A place is where a Set has a name.
type place struct{ series, measure int32 }

// NewTracker returns a Tracker for input partitions whose answers are read from the given offsets.
func NewTracker(from map[int32]int64) *Tracker {
	t := &Tracker{queues: map[int32]*queue{}, events: map[int32][]int32{}}
	for partition, offset := range from {
		t.queues[partition] = &queue{read: offset}
	}
	return t
}

// Expect starts to keep the answers to a partition's next span. It must be called before the span's asks can be
// committed, and sets Span.Answers.
func (t *Tracker) Expect(partition int32, start int64, span outbox.Span) *Wait {
	t.mu.Lock()
	defer t.mu.Unlock()
	q := t.queues[partition]
	span.Answers = q.read
	w := &Wait{Span: span, Partition: partition, Start: start, missing: span.Asks, done: make(chan struct{})}
	w.answers = make([]received, 0, span.Asks)
	if span.Asks == 0 {
		close(w.done)
	}
	q.waits = append(q.waits, w)
	return w
}

// Receive takes in a partition's messages up to the offset next. Answers to what is decided are dropped.
func (t *Tracker) Receive(partition int32, messages [][]byte, next int64) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	q := t.queues[partition]
	q.read = next
	var w *Wait
	for _, message := range messages {
		err := readReply(message, func(offset int64, of *name, isFirst bool, answer window.Answer) {
			if w == nil || !w.covers(offset) {
				w = q.find(offset)
			}
			if w != nil {
				w.answers = append(w.answers, received{answer, offset, of})
				if isFirst {
					w.missing--
				}
			}
		})
		if err != nil {
			return err
		}
	}
	for _, w := range q.waits {
		if w.missing <= 0 && !w.complete() {
			close(w.done)
		}
	}
	return nil
}

func (q *queue) find(offset int64) *Wait {
	for _, w := range q.waits {
		if w.covers(offset) && !w.complete() {
			return w
		}
	}
	return nil
}

func (w *Wait) covers(offset int64) bool { return w.Start <= offset && offset < w.End }

func (w *Wait) complete() bool {
	select {
	case <-w.done:
		return true
	default:
		return false
	}
}

// Collect waits until a micro-batch's spans are answered, and puts the answers into it.
func (t *Tracker) Collect(ctx context.Context, b *pipeline.Batch, waits []*Wait) error {
	t.index(b)
	pipeline.DropAnswers(b.Windows)
	all := &b.Windows[0].Answers // which shard answered is of no more interest
	for _, w := range waits {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-w.done:
		}
		events := t.events[w.Partition]
		for i := range w.answers {
			r := &w.answers[i]
			event, read := eventAt(b.Records, events, r.offset) // compaction may have removed it since it was asked
			if at, used := t.places[*r.name]; read && used {
				r.Event, r.Series, r.Measure = event, at.series, at.measure
				all.Items = append(all.Items, r.Answer)
			}
		}
	}
	return nil
}

func (t *Tracker) index(b *pipeline.Batch) {
	if t.set != b.Set {
		t.set, t.places = b.Set, map[name]place{}
		for i, series := range b.Set.Series {
			for j, measure := range series.Measures {
				t.places[name{series.ID, measure}] = place{int32(i), int32(j)}
			}
		}
	}
	for partition, events := range t.events {
		t.events[partition] = events[:0]
	}
	for i, record := range b.Records {
		t.events[record.Partition] = append(t.events[record.Partition], int32(i))
	}
}

// eventAt finds an offset among one partition's records. They seldom have gaps.
func eventAt(records []pipeline.Record, events []int32, offset int64) (int32, bool) {
	if len(events) == 0 {
		return 0, false
	}
	if guess := offset - records[events[0]].Offset; guess >= 0 && guess < int64(len(events)) && records[events[guess]].Offset == offset {
		return events[guess], true
	}
	i, found := slices.BinarySearchFunc(events, offset, func(event int32, offset int64) int { return int(records[event].Offset - offset) })
	return events[min(i, len(events)-1)], found
}

// Done forgets the oldest span of a partition, whose output has been added to a transaction.
func (t *Tracker) Done(partition int32) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.queues[partition].waits = slices.Delete(t.queues[partition].waits, 0, 1)
}

// Needed returns, for each partition, the offset of the answers topic before which all is done with.
func (t *Tracker) Needed() map[int32]int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	needed := map[int32]int64{}
	for partition, q := range t.queues {
		needed[partition] = q.read
		if len(q.waits) > 0 {
			needed[partition] = q.waits[0].Answers
		}
	}
	return needed
}
