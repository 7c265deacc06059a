package window

import (
	"encoding/binary"
	"hash/maphash"
)

// appendName appends what a key is called on disk.
func appendName(dst []byte, series uint64, key []byte) []byte {
	return append(binary.BigEndian.AppendUint64(dst, series), key...)
}

// SeriesOf returns the series that a name is in.
func SeriesOf(name []byte) uint64 { return binary.BigEndian.Uint64(name) }

// KeyOf returns the key that a name is of.
func KeyOf(name []byte) []byte { return name[8:] }

// KeyHashOf returns a hash of a name's key, which is the same in every series for as long as the process lives.
func KeyHashOf(name []byte) uint64 { return maphash.Bytes(keySeed, KeyOf(name)) }

// A key's value on disk is its stamp, its newest time, and its entries: each the step from the time
// before it (at first the newest) with the aged bit below, and a packed value.
func appendValue(dst []byte, g *segment, r record) []byte {
	chunks := []chunk{{run: run{r.entries(), &g.text}}}
	if r.isHot() {
		chunks = g.hotKey(r).chunks
	}
	last := g.newest(r)
	dst = binary.AppendVarint(binary.AppendUvarint(dst, r.stamp()), last)
	for _, part := range chunks {
		for _, e := range part.entries {
			step := (e.at - last) << 1
			if e.value.isAged() {
				step++
			}
			dst, last = e.value.load(part.text).AppendPacked(binary.AppendVarint(dst, step)), e.at
		}
	}
	return dst
}

func readHead(name, value []byte) (series uint64, key []byte, e Extent, err error) {
	if len(name) < 8 || len(name) > 8+maxKey {
		return 0, nil, e, ErrDamaged
	}
	in := newReader(value)
	e = Extent{in.Uvarint(), in.time(0)}
	return SeriesOf(name), KeyOf(name), e, in.Check(ErrDamaged)
}

// StampOf returns the tick at which a key's value last changed.
func StampOf(value []byte) uint64 {
	in := newReader(value)
	return in.Uvarint()
}

type storedValue struct {
	stamp uint64
	run
}

// decode replaces the content of r.
func (r *storedValue) decode(value []byte) error {
	r.entries, *r.text = r.entries[:0], (*r.text)[:0]
	in := newReader(value)
	r.stamp = in.Uvarint()
	newest := in.time(0)
	for at := newest; in.More(); {
		step := in.Varint()
		at += step >> 1
		in.Expect(at >= -maxTime && at <= newest && (step >= 0 || len(r.entries) == 0))
		r.entries = append(r.entries, entry{at, newCell(in.Value(), r.text) | cell(step&1)*agedBit})
	}
	in.Expect(len(r.entries) > 0 && r.newest() == newest)
	return in.Check(ErrDamaged)
}
