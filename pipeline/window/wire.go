package window

import (
	"encoding/binary"
	"errors"
	"math"
	"time"

	"rulecast/internal/aggregate"
	"rulecast/internal/event"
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
	in := reader{data: data}
	in.expect(in.byte() == wireVersion)
	a.Reset(in.varint(), in.time(0), nil)
	for n := in.count(); n > 0 && in.err == nil; n-- {
		s := Series{ID: in.uvarint(), Measures: make([]aggregate.Measure, in.count())}
		for i := range s.Measures {
			s.Measures[i] = aggregate.Measure{Func: aggregate.Func(in.byte()), Length: time.Duration(in.varint())}
		}
		in.expect(checkMeasures(s) == nil)
		a.AddSeries(s)
	}
	for event, at := int32(0), a.first; len(in.data) > 0; {
		event = in.index(int64(event) + in.varint())
		series := in.uvarint()
		at = in.time(at)
		head := in.byte()
		key, value := in.bytes(int(head>>1)), in.value()
		if in.expect(series < uint64(len(a.series)) && len(key) <= maxKey); in.err == nil {
			a.add(int(event), int(series), key, at, value)
			refused = append(refused, head&1 == 1)
		}
	}
	return refused, in.err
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

// A reader takes values off the start of data. After its first error it is empty, and gives zeros.
type reader struct {
	data []byte
	err  error
}

func (r *reader) expect(ok bool) bool {
	if !ok {
		r.data, r.err = nil, ErrDamaged
	}
	return ok
}

func (r *reader) bytes(n int) []byte {
	if !r.expect(n <= len(r.data)) {
		return nil
	}
	taken := r.data[:n]
	r.data = r.data[n:]
	return taken
}

func (r *reader) byte() byte {
	if b := r.bytes(1); b != nil {
		return b[0]
	}
	return 0
}

func (r *reader) uvarint() uint64 {
	v, n := binary.Uvarint(r.data)
	if r.expect(n > 0) {
		r.data = r.data[n:]
	}
	return v
}

func (r *reader) varint() int64 {
	v := r.uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

// count reads the number of things that follow, each of which takes a byte or more.
func (r *reader) count() int {
	if n := r.uvarint(); r.expect(n <= uint64(len(r.data))) {
		return int(n)
	}
	return 0
}

func (r *reader) index(n int64) int32 {
	r.expect(n >= 0 && n <= math.MaxInt32)
	return int32(n)
}

// time reads a time that is given as a step from another.
func (r *reader) time(from int64) int64 {
	at := from + r.varint()
	r.expect(at == clampTime(at))
	return at
}

func (r *reader) value() event.Value {
	v, rest, err := event.ReadPacked(r.data)
	r.data = rest
	r.expect(err == nil)
	return v
}
