package window

import (
	"encoding/binary"
	"errors"
	"math"
	"time"

	"rulecast/internal/aggregate"
	"rulecast/internal/event"
	"rulecast/internal/wire"
)

// wireVersion starts every pack.
const wireVersion = 1

// An ask starts with a byte of these flags and its series. Unless a flag says that it follows,
// the event and its time are those of the ask before, as is the key, and the value is 1.
const (
	hasEvent = 1 << iota
	hasKey
	hasValue
	wasRefused
	seriesShift = iota
	laterSeries = 0xff >> seriesShift // the series' number follows
)

// ErrDamaged is returned for bytes that this release did not write.
var ErrDamaged = errors.New("window state is damaged, or of another release")

// AppendBinary appends the pack in the form in which it is logged and sent.
func (a *Asks) AppendBinary(dst []byte) ([]byte, error) { return a.appendWire(dst, nil), nil }

func (a *Asks) appendWire(dst []byte, refused []bool) []byte {
	dst = binary.AppendVarint(binary.AppendVarint(append(dst, wireVersion), a.batch), a.first)
	dst = binary.AppendUvarint(dst, uint64(len(a.series)))
	for _, s := range a.series {
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, s.ID), uint64(len(s.Measures)))
		for _, m := range s.Measures {
			dst = binary.AppendVarint(append(dst, byte(m.Func)), int64(m.Length))
		}
	}
	last := &ask{entry: entry{at: a.first}}
	for i := range a.items {
		dst, last = a.appendAsk(dst, &a.items[i], last, refused != nil && refused[i]), &a.items[i]
	}
	return dst
}

func (a *Asks) appendAsk(dst []byte, item, last *ask, refused bool) []byte {
	head, start := byte(min(item.series, laterSeries))<<seriesShift, len(dst)
	if dst = append(dst, 0); item.series >= laterSeries {
		dst = binary.AppendUvarint(dst, uint64(item.series))
	}
	if item.event != last.event || item.at != last.at {
		head |= hasEvent
		dst = binary.AppendVarint(binary.AppendVarint(dst, int64(item.event)-int64(last.event)), item.at-last.at)
	}
	if item.keyStart != last.keyStart || item.keyLength != last.keyLength {
		head |= hasKey
		dst = append(append(dst, item.keyLength), a.key(item)...)
	}
	if item.value != oneCell {
		head |= hasValue
		dst = item.value.load(&a.text).AppendPacked(dst)
	}
	if refused {
		head |= wasRefused
	}
	dst[start] = head
	return dst
}

// UnmarshalBinary replaces the pack with a copy of what AppendBinary wrote.
func (a *Asks) UnmarshalBinary(data []byte) error {
	_, err := a.readWire(data, nil)
	return err
}

func (a *Asks) readWire(data []byte, refused []bool) ([]bool, error) {
	in := newReader(data)
	in.Expect(in.Byte() == wireVersion)
	a.Reset(in.Varint(), in.time(0), nil)
	for n := in.Count(); n > 0 && in.OK(); n-- {
		s := Series{ID: in.Uvarint(), Measures: make([]aggregate.Measure, in.Count())}
		for i := range s.Measures {
			s.Measures[i] = aggregate.Measure{Func: aggregate.Func(in.Byte()), Length: time.Duration(in.Varint())}
		}
		in.Expect(checkMeasures(s) == nil)
		a.AddSeries(s)
	}
	var key []byte
	for number, at := int32(0), a.first; in.More(); {
		head, value := in.Byte(), event.FromInt(1)
		series := uint64(head >> seriesShift)
		if series == laterSeries {
			series = in.Uvarint()
		}
		if head&hasEvent != 0 {
			number, at = in.index(int64(number)+in.Varint()), in.time(at)
		}
		if head&hasKey != 0 {
			key = in.Bytes(int(in.Byte()))
		}
		if head&hasValue != 0 {
			value = in.Value()
		}
		if in.Expect(series < uint64(len(a.series)) && len(key) <= maxKey); in.OK() {
			a.add(int(number), int(series), key, at, value)
			refused = append(refused, head&wasRefused != 0)
		}
	}
	return refused, in.Check(ErrDamaged)
}

// AppendCounted appends a changelog record of the pack that was counted last. It notes the asks that a
// cooldown refused, because a replay that lacks expired entries could not tell.
func (s *Shard) AppendCounted(dst []byte, asks *Asks) []byte { return asks.appendWire(dst, s.refused) }

// Replay counts what AppendCounted wrote, but for the asks that a loaded key holds already.
func (s *Shard) Replay(record []byte) (err error) {
	if s.refused, err = s.replayed.readWire(record, s.refused[:0]); err != nil {
		return err
	}
	return s.countAll(&s.replayed, nil)
}

// A reader knows the values that are particular to windows.
type reader struct{ wire.Reader }

func newReader(data []byte) reader { return reader{wire.NewReader(data)} }

func (r *reader) index(n int64) int32 {
	r.Expect(n >= 0 && n <= math.MaxInt32)
	return int32(n)
}

// time reads a time that is given as a step from another.
func (r *reader) time(from int64) int64 {
	at := from + r.Varint()
	r.Expect(at == clampTime(at))
	return at
}
