package window

import (
	"encoding/binary"
	"errors"
	"math"
	"time"

	"rulecast/internal/aggregate"
	"rulecast/internal/wire"
)

// wireVersion starts every pack.
const wireVersion = 1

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
		item := &a.items[i]
		dst = binary.AppendVarint(dst, int64(item.event)-int64(last.event))
		dst = binary.AppendUvarint(dst, uint64(item.series))
		dst = binary.AppendVarint(dst, item.at-last.at)
		dst = append(dst, item.keyLength<<1|bit(refused != nil && refused[i]))
		dst = item.value.load(&a.text).AppendPacked(append(dst, a.key(item)...))
		last = item
	}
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
	for event, at := int32(0), a.first; in.More(); {
		event = in.index(int64(event) + in.Varint())
		series := in.Uvarint()
		at = in.time(at)
		head := in.Byte()
		key, value := in.Bytes(int(head>>1)), in.Value()
		if in.Expect(series < uint64(len(a.series)) && len(key) <= maxKey); in.OK() {
			a.add(int(event), int(series), key, at, value)
			refused = append(refused, head&1 == 1)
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

func bit(set bool) byte {
	if set {
		return 1
	}
	return 0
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
