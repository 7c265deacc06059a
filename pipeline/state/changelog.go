package state

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"rulecast/pipeline/window"
)

// A changelog record is this version, the lane, the lane's tick before the record, the length of a
// summary, the summary, and a pack. Either of the last two may be missing.
//
// A lane logs its summary after each flush. A rebuild starts from the first summary that it meets.
const (
	recordVersion = 1
	recordHeader  = 1 + 1 + 8 + 4
)

var errRecord = errors.New("the changelog holds a record that this release did not write")

type record struct {
	lane          Lane
	tick          uint64
	summary, pack []byte
}

func parseRecord(data []byte) (record, error) {
	if len(data) < recordHeader || data[0] != recordVersion || Lane(data[1]) >= laneCount {
		return record{}, errRecord
	}
	length, rest := binary.BigEndian.Uint32(data[10:]), data[recordHeader:]
	if uint64(length) > uint64(len(rest)) {
		return record{}, errRecord
	}
	return record{Lane(data[1]), binary.BigEndian.Uint64(data[2:]), rest[:length], rest[length:]}, nil
}

func (l *lane) countLogged(on Lane, asks *window.Asks, answers *window.Answers) ([]byte, error) {
	tick := l.windows.Tick()
	summary, err := l.dueSummary()
	if err != nil {
		return nil, err
	}
	if err := l.windows.Count(asks, answers); err != nil {
		return nil, err
	}
	changed := l.windows.Tick() != tick
	if !changed && summary == nil {
		return nil, nil
	}
	data := make([]byte, 0, recordHeader+len(summary)+(asks.Len()+4)*l.askSize)
	data = binary.BigEndian.AppendUint64(append(data, recordVersion, byte(on)), tick)
	data = append(binary.BigEndian.AppendUint32(data, uint32(len(summary))), summary...)
	if changed {
		start := len(data)
		data = l.windows.AppendCounted(data, asks)
		l.askSize = min((len(data)-start)/(asks.Len()+4)+2, maxAskGuess)
	}
	return data, nil
}

// maxAskGuess keeps one huge value from making the next record's buffer huge too.
const maxAskGuess = 128

// dueSummary returns nil unless a summary is due. A lane that has counted nothing needs none: its first record has the tick 0.
func (l *lane) dueSummary() ([]byte, error) {
	if !l.summaryDue || l.windows.Tick() == 0 {
		return nil, nil
	}
	l.summaryDue = false
	l.log.add(l.logEnd, l.windows.CloseSpan())
	return json.Marshal(l.windows.Summary())
}

func (l *lane) replay(offset int64, r record) error {
	l.logEnd = offset + 1
	switch tick := l.windows.Tick(); {
	case r.tick < tick:
		return nil // logged after the checkpoint's offset, but counted before its keys were copied
	case r.tick == tick:
	case tick > 0:
		return fmt.Errorf("%w: it is at tick %d, and the changelog goes on from %d", ErrDamaged, tick, r.tick)
	case len(r.summary) == 0:
		return nil // expired, and not trimmed only because the other lane needed its neighbours
	default:
		var summary window.Summary
		if json.Unmarshal(r.summary, &summary) != nil || summary.Tick != r.tick {
			return errRecord
		}
		l.windows.Restore(&summary)
	}
	if len(r.summary) > 0 {
		l.log.add(offset, l.windows.CloseSpan())
	}
	if len(r.pack) == 0 {
		return nil
	}
	return l.windows.Replay(r.pack)
}

const maxMarks = 32

// logMarks tell how much of the changelog a lane still needs. They are stored.
type logMarks struct {
	Needed int64 // the offset from which it needs all
	Marks  []mark
}

// A mark is an offset at or below a summary, and what was counted between the mark before and that summary.
type mark struct {
	Offset int64
	Span   window.Span
}

func (m *logMarks) add(offset int64, span window.Span) {
	m.Marks = append(m.Marks, mark{offset, span})
	if len(m.Marks) <= maxMarks {
		return
	}
	gap := func(i int) int64 { return m.Marks[i+1].Offset - m.Marks[i-1].Offset }
	least := 1
	for i := 2; i < len(m.Marks)-1; i++ {
		if gap(i) < gap(least) {
			least = i
		}
	}
	m.Marks[least+1].Span = m.Marks[least+1].Span.Join(m.Marks[least].Span)
	m.Marks = slices.Delete(m.Marks, least, least+1)
}

// pass moves past the marks whose spans have expired, and returns a copy of what is left.
func (m *logMarks) pass(own, other *window.Summary) logMarks {
	for len(m.Marks) > 0 && own.Outlived(m.Marks[0].Span, other) {
		m.Needed, m.Marks = max(m.Needed, m.Marks[0].Offset), m.Marks[1:]
	}
	return logMarks{m.Needed, slices.Clone(m.Marks)}
}

func (s *saved) trimOffset() int64 {
	offset := s.Checkpoint.Offset
	for _, l := range s.Lanes {
		if l.Summary != nil && l.Summary.Tick > 0 {
			offset = min(offset, l.Log.Needed)
		}
	}
	return offset
}
