// Package lines connects the pipeline to JSON Lines: files, pipes and terminals.
//
// A line is judged and written as soon as it is whole, and memory stays bounded however long one is.
package lines

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	"rulecast/internal/event"
	"rulecast/pipeline"
)

const (
	readSize = 256 << 10
	// maxLine is far enough past the limit of an event that what is kept of a longer line is refused too.
	maxLine = event.MaxSize + readSize
)

// opensArray matches the first line of a file that holds all its events in one JSON array.
var opensArray = regexp.MustCompile(`^\x{FEFF}?\s*\[\s*(\{|$)`)

// A Source reads one record a line. A record's offset is its line number, from 1.
type Source struct {
	name   string
	in     *bufio.Reader
	file   *stoppable // what in reads, if it came from Until
	live   bool
	number int64
	ended  bool
}

// NewSource returns a Source that goes by name in alerts and dead letters.
// If it is live, an event without a time has the time of reading. If not, it refuses a JSON array of events.
func NewSource(name string, in io.Reader, live bool) *Source {
	file, _ := in.(*stoppable)
	return &Source{name: name, file: file, in: bufio.NewReaderSize(in, readSize), live: live}
}

// Next waits for one line, and adds those that were read with it.
func (s *Source) Next(ctx context.Context, b *pipeline.Batch) error {
	if s.file != nil {
		s.file.abandoned = ctx.Done()
	}
	if err := s.readLine(b); err != nil {
		return err
	}
	if s.number == 0 && !s.live && opensArray.Match(b.Buffer) {
		return fmt.Errorf("%s is a JSON array, not JSON Lines: put each event on a line of its own, as jq -c '.[]' does", s.name)
	}
	at := int64(pipeline.NoTime)
	if s.live {
		at = time.Now().UnixMicro()
	}
	b.Topic = s.name
	s.add(b, 0, at)

	buffered, _ := s.in.Peek(s.in.Buffered())
	taken := 0
	for !b.Full() {
		length := bytes.IndexByte(buffered[taken:], '\n') + 1
		if length == 0 {
			break
		}
		start := len(b.Buffer)
		b.Buffer = append(b.Buffer, buffered[taken:taken+length]...)
		s.add(b, start, at)
		taken += length
	}
	_, err := s.in.Discard(taken)
	return err
}

// readLine puts the next line into b.Buffer. The last one needs no newline.
func (s *Source) readLine(b *pipeline.Batch) error {
	for !s.ended {
		part, err := s.in.ReadSlice('\n')
		if len(b.Buffer) < maxLine {
			b.Buffer = append(b.Buffer, part...)
		}
		switch {
		case err == nil:
			return nil
		case errors.Is(err, io.EOF):
			s.ended = true
		case !errors.Is(err, bufio.ErrBufferFull):
			return fmt.Errorf("reading %s: %w", s.name, err)
		}
	}
	if len(b.Buffer) == 0 {
		return io.EOF
	}
	return nil
}

func (s *Source) add(b *pipeline.Batch, start int, at int64) {
	s.number++
	line := bytes.TrimSuffix(bytes.TrimSuffix(b.Buffer[start:], []byte("\n")), []byte("\r"))
	b.Records = append(b.Records, pipeline.Record{Value: line, Offset: s.number, Time: at})
}
