package window

import (
	"hash/maphash"
	"unsafe"

	"rulecast/internal/event"
)

const minDistinctSlots = 16

var secondSeed = maphash.MakeSeed()

// distinct counts how often each value is in a frame, in a table with linear probing.
// A value is known by 128 bits of randomly seeded hash, so the table holds no text and no pointers.
type distinct struct {
	slots []occurrence
	used  int
}

type fingerprint struct{ home, check uint64 }

type occurrence struct {
	fingerprint
	count int64 // 0: the slot is free
}

func fingerprintOf(v event.Value) fingerprint {
	if v.Kind() == event.Text {
		return fingerprint{maphash.String(keySeed, v.Key()), maphash.String(secondSeed, v.Key())}
	}
	var buffer [32]byte
	key := v.AppendKey(buffer[:0])
	return fingerprint{maphash.Bytes(keySeed, key), maphash.Bytes(secondSeed, key)}
}

func (d *distinct) len() int  { return d.used }
func (d *distinct) size() int { return len(d.slots) * int(unsafe.Sizeof(occurrence{})) }

func (d *distinct) reset() {
	if len(d.slots) > 2*maxSmall {
		d.slots = nil
	}
	clear(d.slots)
	d.used = 0
}

func (d *distinct) apply(r run, way int64) {
	for _, e := range r.entries {
		if !e.value.isNull() {
			d.change(fingerprintOf(e.value.load(r.text)), way)
		}
	}
}

func (d *distinct) change(f fingerprint, by int64) {
	if 3*d.used >= 2*len(d.slots) {
		d.resize(max(2*len(d.slots), minDistinctSlots))
	}
	i := d.find(f)
	slot := &d.slots[i]
	if slot.count == 0 {
		slot.fingerprint = f
		d.used++
	}
	if slot.count += by; slot.count > 0 {
		return
	}
	d.closeGap(i)
	if d.used--; len(d.slots) > 2*maxSmall && d.used < len(d.slots)/8 {
		d.resize(len(d.slots) / 2)
	}
}

func (d *distinct) find(f fingerprint) int {
	mask := len(d.slots) - 1
	i := int(f.home) & mask
	for d.slots[i].count > 0 && d.slots[i].fingerprint != f {
		i = (i + 1) & mask
	}
	return i
}

// closeGap moves back the values whose search would stop at a slot that has become free.
func (d *distinct) closeGap(gap int) {
	mask := len(d.slots) - 1
	for i := (gap + 1) & mask; d.slots[i].count > 0; i = (i + 1) & mask {
		if (i-int(d.slots[i].home))&mask >= (i-gap)&mask {
			d.slots[gap], d.slots[i].count = d.slots[i], 0
			gap = i
		}
	}
}

func (d *distinct) resize(slots int) {
	old := d.slots
	d.slots = make([]occurrence, slots)
	for _, o := range old {
		if o.count > 0 {
			d.slots[d.find(o.fingerprint)] = o
		}
	}
}
