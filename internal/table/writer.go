package table

import (
	"encoding/binary"
	"errors"
	"fmt"
)

const (
	// spillSize is how many bytes of records a layer keeps on the heap.
	spillSize = 2 << 20
	// The index of a spilled layer is built in regions of about regionRecords, each in one pass over the
	// records. Past maxRegions they grow instead, so that the time stays linear.
	regionRecords = 1 << 20
	maxRegions    = 16
)

// A writer makes one layer.
type writer struct {
	options *Options
	buffer  []byte
	count   int
	file    *spillFile // nil until the buffer first fills
	err     error
}

func (w *writer) add(key string, value []byte) {
	w.buffer = appendRecord(w.buffer, key, value)
	w.count++
	if len(w.buffer) >= spillSize && w.options.SpillDir != "" {
		w.spill()
	}
}

func (w *writer) spill() {
	if w.err == nil && w.file == nil {
		w.file, w.err = createSpillFile(w.options.SpillDir)
	}
	if w.err == nil {
		w.err = w.file.append(w.buffer)
	}
	w.buffer = w.buffer[:0]
}

func (w *writer) finish() (*layer, error) {
	if w.file == nil && w.err == nil {
		l := w.newLayer(1)
		l.records, l.slots = w.buffer, make([]byte, l.regionSlots*slotSize)
		return l, w.index(l, 0, l.slots)
	}
	w.spill()
	l, err := w.finishFile()
	if err != nil {
		return nil, fmt.Errorf("keep a large list or lookup in %s: %w", w.options.SpillDir, err)
	}
	return l, nil
}

func (w *writer) finishFile() (_ *layer, err error) {
	if w.file != nil {
		defer func() { err = errors.Join(err, w.file.close()) }()
	}
	if w.err != nil {
		return nil, w.err
	}
	l := w.newLayer(min(1+w.count/regionRecords, maxRegions))
	recordsSize := w.file.size
	if err := w.appendIndex(l); err != nil {
		return nil, err
	}
	data, err := w.file.mapFor(l)
	if err != nil {
		return nil, err
	}
	l.records, l.slots = data[:recordsSize], data[recordsSize:]
	return l, nil
}

// appendIndex reads the records through a mapping of its own, so that they are not left resident.
func (w *writer) appendIndex(l *layer) error {
	return w.file.view(func(records []byte) error {
		l.records = records
		slots := make([]byte, l.regionSlots*slotSize)
		for region := range l.regions {
			clear(slots)
			if err := w.index(l, region, slots); err != nil {
				return err
			}
			if err := w.file.append(slots); err != nil {
				return err
			}
		}
		return nil
	})
}

// newLayer sizes an index that will be two thirds full.
func (w *writer) newLayer(regions int) *layer {
	return &layer{regions: regions, regionSlots: w.count/regions*3/2 + 2}
}

// index fills the slots of one region.
func (w *writer) index(l *layer, region int, slots []byte) error {
	free := l.regionSlots
	for r := range l.all() {
		hash := w.options.hash(r.key)
		home, slot := l.home(hash)
		if home != region {
			continue
		}
		for ; ; slot = l.after(slot) {
			entry := binary.NativeEndian.Uint64(slots[slot*slotSize:])
			if entry == 0 {
				free--
				break
			}
			if entry&tagMask != hash&tagMask {
				continue
			}
			if earlier, _ := l.recordAt(int(entry>>tagBits) - 1); earlier.key == r.key {
				l.repeats = true
				break
			}
		}
		if free == 0 { // A search ends at an empty slot.
			return errors.New("too many keys are spellings of the same value")
		}
		binary.NativeEndian.PutUint64(slots[slot*slotSize:], uint64(r.at+1)<<tagBits|hash&tagMask)
	}
	return nil
}
