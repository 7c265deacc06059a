package window

import (
	"encoding/binary"
	"unsafe"
)

// A key is small while it has at most this many entries, each with at most this long a box.
// Its entries then lie in its record, where recounting them costs less than a cache miss.
const (
	maxSmall    = 32
	maxSmallBox = 256
)

// A record is one key in a segment: a header, the key, and from the next multiple of 8 room for
// entries. The slice starts at the record and runs on to the segment's end.
type record []byte

// Where the header's fields lie, after the stamp.
const (
	countByte = 8 + iota
	roomByte
	keyLengthByte
	formByte
	keyStart
)

// The forms of a record.
const (
	smallForm   = iota
	hotForm     // the time of its one entry is an index into the segment's hot keys
	garbageForm // it has moved
)

const maxRecordSize = (keyStart+maxKey+7)&^7 + maxSmall*entrySize

func recordSize(keyLength, room int) int { return (keyStart+keyLength+7)&^7 + room*entrySize }

func (r record) stamp() uint64         { return binary.LittleEndian.Uint64(r) }
func (r record) setStamp(stamp uint64) { binary.LittleEndian.PutUint64(r, stamp) }
func (r record) key() []byte           { return r[keyStart:][:r[keyLengthByte]] }
func (r record) size() int             { return recordSize(int(r[keyLengthByte]), int(r[roomByte])) }
func (r record) isFull() bool          { return r[countByte] == r[roomByte] }
func (r record) isHot() bool           { return r[formByte] == hotForm }

// entries returns the record's own entries, with its room as their capacity.
func (r record) entries() []entry {
	room := r[recordSize(int(r[keyLengthByte]), 0):r.size()]
	return unsafe.Slice((*entry)(unsafe.Pointer(&room[0])), r[roomByte])[:r[countByte]]
}

func (r record) setCount(n int) { r[countByte] = uint8(n) }

// roomFor leaves a key with n entries space to grow.
func roomFor(n int) int { return min(n+2+n/2, maxSmall) }
