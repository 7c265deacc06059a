package state

import (
	"bufio"
	"bytes"
	"errors"
	"hash/maphash"
	"io"
	"math"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

const (
	spillAlign    = 8
	maxSpill      = math.MaxUint32 * spillAlign
	spillBuffer   = 32 << 10
	firstRead     = 256 // most copies are shorter, and so take one read
	spillKeyBytes = 16  // what a key takes up in the index, on average
)

var spillSeed = maphash.MakeSeed()

// A spill holds evicted keys in a scratch file, between memory and Badger. A key comes back from it
// several times faster than from Badger, and may go there before it is committed. The file has no name,
// so it ends with the process; Badger gets its keys with every flush.
//
// The file is only appended to. The index says which of its copies count.
type spill struct {
	file   *os.File
	writer *bufio.Writer
	size   int64
	index  map[uint32]uint32 // from a hash of the name to the offset, in spillAlign bytes
	buffer []byte
}

func newSpill(dir string) (*spill, error) {
	file, err := os.CreateTemp(dir, "rulecast-spill-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &spill{file: file, writer: bufio.NewWriterSize(file, spillBuffer), index: map[uint32]uint32{}}, nil
}

func spillHash(name []byte) uint32 { return uint32(maphash.Bytes(spillSeed, name)) }

func padded(size int) int { return (size + spillAlign - 1) &^ (spillAlign - 1) }

func (s *spill) keys() int {
	if s == nil {
		return 0
	}
	return len(s.index)
}

// put refuses the rare key whose hash is taken. It can be taken back once the writer is flushed.
func (s *spill) put(name, value []byte) bool {
	hash := spillHash(name)
	if _, taken := s.index[hash]; taken || s.size >= maxSpill {
		return false
	}
	s.index[hash] = uint32(s.size / spillAlign)
	data := appendCopy(s.writer.AvailableBuffer(), nil, name, value)
	data = append(data, make([]byte, padded(len(data))-len(data))...)
	_, _ = s.writer.Write(data) // Flush reports the error
	s.size += int64(len(data))
	return true
}

// take removes a key, if it is there, and passes its value to use.
func (s *spill) take(name []byte, use func(value []byte) error) error {
	hash := spillHash(name)
	place, ok := s.index[hash]
	if !ok {
		return nil
	}
	offset := int64(place) * spillAlign
	s.buffer = slices.Grow(s.buffer[:0], firstRead)
	data := s.buffer[:min(firstRead, s.size-offset)]
	_, err := s.file.ReadAt(data, offset)
	if err == nil && copySize(data) > len(data) {
		data = make([]byte, copySize(data))
		_, err = s.file.ReadAt(data, offset)
	}
	if err != nil {
		return err
	}
	p := readCopy(data)
	if !bytes.Equal(p.key, name) {
		return nil
	}
	delete(s.index, hash)
	return use(p.value)
}

// moveTo puts the keys that keep accepts into an empty spill, the longest evicted first, and closes s.
func (s *spill) moveTo(next *spill, keep func(pair) (bool, error)) error {
	next.index = make(map[uint32]uint32, len(s.index))
	err := spillView{s.file, s.size}.each(func(offset int64, p pair) error {
		if place, ok := s.index[spillHash(p.key)]; !ok || int64(place)*spillAlign != offset {
			return nil
		}
		kept, err := keep(p)
		if kept {
			next.put(p.key, p.value)
		}
		return err
	})
	return errors.Join(err, next.writer.Flush(), s.file.Close())
}

// A spillView is the copies that a spill's file held at some moment.
type spillView struct {
	file *os.File
	size int64
}

// view returns a view with a file of its own to close, which outlives the spill.
func (s *spill) view() (spillView, error) {
	fd, err := unix.Dup(int(s.file.Fd()))
	if err != nil {
		return spillView{}, err
	}
	return spillView{os.NewFile(uintptr(fd), s.file.Name()), s.size}, nil
}

func (v spillView) each(visit func(offset int64, p pair) error) error {
	in := bufio.NewReaderSize(io.NewSectionReader(v.file, 0, v.size), spillBuffer)
	var data []byte
	for offset := int64(0); offset < v.size; offset += int64(len(data)) {
		header, err := in.Peek(copyHeader)
		if err != nil {
			return err
		}
		size := padded(copySize(header))
		data = slices.Grow(data[:0], size)[:size]
		if _, err := io.ReadFull(in, data); err != nil {
			return err
		}
		if err := visit(offset, readCopy(data)); err != nil {
			return err
		}
	}
	return nil
}
