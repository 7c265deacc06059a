package window

import (
	"encoding/binary"

	"rulecast/internal/event"
)

// An entry is one counted event. It holds no pointer, so the garbage collector never reads entries.
type entry struct {
	at    int64
	value cell
}

const entrySize = 16

// A cell is a value in eight bytes. The low byte says what the others hold: the coefficient of a
// number, or the place of a box (a length and a packed value) in a text that is kept beside the cell.
type cell int64

const (
	nullCell   = 0
	boxedCell  = 1
	numberCell = 2 // plus the scale
	kindBits   = 0x7f
	agedBit    = 0x80 // see limits
	boxHeader  = 4
	oneCell    = 1<<8 | numberCell
)

func newCell(v event.Value, text *[]byte) cell {
	if coef, scale, ok := v.Scaled(); ok && coef<<8>>8 == coef {
		return cell(coef<<8) | cell(numberCell+scale)
	}
	if v.IsNull() {
		return nullCell
	}
	start := len(*text)
	*text = v.AppendPacked(append(*text, make([]byte, boxHeader)...))
	binary.LittleEndian.PutUint32((*text)[start:], uint32(len(*text)-start))
	return cell(start)<<8 | boxedCell
}

func (c cell) isNull() bool { return c&kindBits == nullCell }
func (c cell) isAged() bool { return c&agedBit != 0 }

func (c cell) number() (coef int64, scale int, ok bool) {
	return int64(c >> 8), int(c&kindBits) - numberCell, c&kindBits >= numberCell
}

// box returns the bytes that c takes up in text.
func (c cell) box(text *[]byte) []byte {
	if c&kindBits != boxedCell {
		return nil
	}
	box := (*text)[c>>8:]
	return box[:binary.LittleEndian.Uint32(box)]
}

// load returns the value, which may alias text.
func (c cell) load(text *[]byte) event.Value {
	if coef, scale, ok := c.number(); ok {
		return event.FromScaled(coef, scale)
	}
	if c.isNull() {
		return event.Value{}
	}
	v, _, _ := event.ReadPacked(c.box(text)[boxHeader:]) // packed by newCell
	return v
}

// moved returns e with its box, if it has one, copied from one text to the end of another.
func (e entry) moved(from, to *[]byte) entry {
	if box := e.value.box(from); box != nil {
		e.value = cell(len(*to))<<8 | e.value&0xff
		*to = append(*to, box...)
	}
	return e
}

// A run is entries in order of time, then of arrival, and the text that holds their boxes.
type run struct {
	entries []entry
	text    *[]byte // a pointer, so that a run fits into registers
}

func newRun(room int) run { return run{make([]entry, 0, room), new([]byte)} }

func (r run) newest() int64 { return r.entries[len(r.entries)-1].at }

// after returns the index of the first entry that is newer than t.
func (r run) after(t int64) int {
	low, high := 0, len(r.entries)
	if high == 0 || r.entries[high-1].at <= t {
		return high
	}
	for low < high {
		if middle := int(uint(low+high) >> 1); r.entries[middle].at <= t {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

func (r run) slice(from, to int) run { return run{r.entries[from:to], r.text} }

// clone returns a copy whose text holds nothing else.
func (r run) clone() run {
	c := run{make([]entry, len(r.entries)), new([]byte)}
	for i, e := range r.entries {
		c.entries[i] = e.moved(r.text, c.text)
	}
	return c
}
