package pipeline

import "iter"

// An Output is the JSON records that a Batch has for one destination, in order.
type Output struct {
	lines []byte // each record is followed by a newline, so that a file takes them in one write
	items []item
}

type item struct{ record, start, end int }

// Len returns the number of records.
func (o *Output) Len() int { return len(o.items) }

// At returns the ith record, and the index of the input record that it came of.
func (o *Output) At(i int) (record int, value []byte) {
	at := o.items[i]
	return at.record, o.lines[at.start:at.end]
}

// All yields what At returns, for each record.
func (o *Output) All() iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for i := range o.items {
			if !yield(o.At(i)) {
				return
			}
		}
	}
}

// Lines returns all records, each followed by a newline.
func (o *Output) Lines() []byte { return o.lines }

func (o *Output) reset() { o.lines, o.items = recycle(o.lines), o.items[:0] }

// add takes o.lines with one more record appended to it.
func (o *Output) add(record int, grown []byte) {
	o.items = append(o.items, item{record: record, start: len(o.lines), end: len(grown)})
	o.lines = append(grown, '\n')
}

// drop leaves out the records whose flag is set.
func (o *Output) drop(unwanted []bool) {
	all := *o
	o.lines, o.items = o.lines[:0], o.items[:0]
	for i, skip := range unwanted {
		if !skip {
			record, value := all.At(i)
			o.add(record, append(o.lines, value...))
		}
	}
}
