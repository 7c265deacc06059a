package pipeline

import (
	"bytes"
	"errors"
	"math"

	"rulecast/internal/cache"
	"rulecast/internal/event"
)

// oversizeExcerpt is how much of an event past the size limit its dead letter keeps.
const oversizeExcerpt = 64 << 10

var byteOrderMark = []byte("\uFEFF")

// trim returns a record without what editors and exports put around its JSON.
func trim(value []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(value, byteOrderMark)) }

// decodeAndAsk takes the records a group at a time, so that each step finds them in the cache.
func (w *worker) decodeAndAsk(unreadable func(record int, reason error)) {
	b := &w.batch
	b.layOut()
	w.scratch.Reset()
	w.env.Lists = b.Set
	w.resetAsks()
	for from := 0; from < len(b.Records); from += cache.Group {
		to := min(from+cache.Group, len(b.Records))
		w.decode(from, to, unreadable)
		w.askWindows(from, to)
	}
	b.dateAsks()
	w.watch.observe(b)
}

// decode scans a group of records and joins their lookups.
func (w *worker) decode(from, to int, unreadable func(record int, reason error)) {
	b := &w.batch
	clear(b.rows[from*b.Set.Width : to*b.Set.Width])
	failures := make([]error, cache.Group)[:to-from]
	for i := range failures {
		failures[i] = w.scan(from + i)
	}
	for n := range b.Set.Lookups {
		w.join(n, from, failures)
	}
	for i, err := range failures {
		if err != nil {
			unreadable(from+i, err)
		}
	}
}

func (w *worker) scan(i int) error {
	b := &w.batch
	set, row, s := b.Set, b.rowOf(i), &b.subjects[i]
	text := trim(b.Records[i].Value)
	if len(text) == 0 {
		return nil
	}
	var err error
	row[set.TypeSlot] = w.assumedType
	if s.shape, err = set.Scanner.Scan(text, row, &w.scratch); err != nil {
		return err
	}
	if s.time, err = timeOf(row[set.TimeSlot], b.Records[i].Time, &set.Options); err != nil {
		return err
	}
	s.event = text
	return nil
}

// join joins the nth lookup to as many records, from one on, as there are places for their failures.
func (w *worker) join(n, from int, failures []error) {
	b, lookup := &w.batch, w.batch.Set.Lookups[n]
	var keys [cache.Group]event.Value
	var found [cache.Group][]byte
	for i := range failures {
		if b.subjects[from+i].event != nil {
			w.enter(from + i)
			keys[i] = lookup.Key.Eval(&w.env)
		}
	}
	lookup.Find(keys[:len(failures)], found[:], &w.lookupKeys)
	for i := range failures {
		if s := &b.subjects[from+i]; s.event != nil {
			b.lookupsOf(from + i)[n] = found[i]
			if failures[i] = lookup.Read(found[i], b.rowOf(from+i), &w.scratch); failures[i] != nil {
				s.event = nil
			}
		}
	}
}

// bury makes a dead letter.
func (w *worker) bury(record int, reason error) {
	b := &w.batch
	keep := math.MaxInt
	if errors.Is(reason, event.ErrTooLarge) {
		keep = oversizeExcerpt
	}
	b.DeadLetters.add(record, b.DeadLetter(record, reason.Error(), keep).Append(b.DeadLetters.lines))
	b.Tally.DeadLetters++
}
