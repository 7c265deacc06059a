package pipeline

import (
	"bytes"
	"errors"
	"math"

	"rulecast/enrich"
	"rulecast/internal/event"
)

// oversizeExcerpt is how much of an event past the size limit its dead letter keeps.
const oversizeExcerpt = 64 << 10

var byteOrderMark = []byte("\uFEFF")

// trim returns a record without what editors and exports put around its JSON.
func trim(value []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(value, byteOrderMark)) }

// decode scans every record and joins its lookups.
func (w *worker) decode(unreadable func(record int, reason error)) {
	b := &w.batch
	b.layOut()
	w.scratch.Reset()
	w.env.Lists = b.Set
	for i := range b.Records {
		if err := w.decodeRecord(i); err != nil {
			unreadable(i, err)
		}
	}
	w.watch.observe(b)
}

func (w *worker) decodeRecord(i int) error {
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
	w.enter(i)
	if err := enrich.Join(set, &w.env, &w.scratch, b.lookupsOf(i)); err != nil {
		return err
	}
	s.event = text
	return nil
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
