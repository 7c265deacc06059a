package event

import (
	"slices"
	"strings"

	"github.com/go-faster/jx"
)

// Outlines are learned from the first misses of every round, so a stream whose events are all laid
// out differently pays little, and one whose layout changes is followed.
const (
	missesLearned = 32
	missesInRound = 4096
	largestLesson = 16 << 10
)

// An outline is what stands between the values of events that a Scanner has accepted: names,
// punctuation and white space. A producer writes the same few again and again. An event that has a known
// outline, with a valid value in each gap, is valid and has the same fields, so only its values need decoding.
type outline struct {
	scanner *Scanner
	start   stretch
	misses  int
	used    bool // since the last Reset
}

// A stretch leads from the end of one value to the start of the next, or to the end of the event.
type stretch struct {
	text    string
	next    []*stretch // none after the last stretch of an event
	field   *wanted    // takes the value that follows; nil if none does
	entered []*wanted  // the objects that it opens
	shape   Shape      // of the event that it ends
}

func (s *Scratch) outlineOf(scanner *Scanner) *outline {
	at := slices.IndexFunc(s.outlines, func(o *outline) bool { return o.scanner == scanner })
	if at < 0 {
		at, s.outlines = len(s.outlines), append(s.outlines, &outline{scanner: scanner})
	}
	s.outlines[at].used = true
	return s.outlines[at]
}

func (s *Scratch) forgetUnusedOutlines() {
	s.outlines = slices.DeleteFunc(s.outlines, func(o *outline) bool { return !o.used })
	for _, o := range s.outlines {
		o.used = false
	}
}

// follow scans an event if its outline is known. If not, it has put nothing into row that a full scan will not put there too.
func (s *Scratch) follow(o *outline, data []byte, row []Value) (shape Shape, ok bool) {
	rest := data
	for at := o.start.onward(rest); at != nil; at = at.onward(rest) {
		rest = rest[len(at.text):]
		for _, parent := range at.entered {
			parent.forget(row)
		}
		if len(at.next) == 0 {
			return at.shape, len(rest) == 0
		}
		v, length := ReadPlain(rest)
		switch field := at.field; {
		case length == 0 || field != nil && len(field.inner) > 0:
			if s.survey(data); !s.isText || !s.shallow {
				return Shape{}, false
			}
			var err error
			if length, err = s.decodeFirst(rest, field, row); err != nil {
				return Shape{}, false
			}
		case field != nil:
			field.put(v, row)
		}
		rest = rest[length:]
	}
	return Shape{}, false
}

// onward returns the stretch that data starts with, and that no more white space follows.
func (st *stretch) onward(data []byte) *stretch {
	for _, next := range st.next {
		if n := len(next.text); strings.HasPrefix(alias(data), next.text) && (n == len(data) || data[n] > ' ') {
			return next
		}
	}
	return nil
}

// decodeFirst reads the value that data starts with, and returns its length.
func (s *Scratch) decodeFirst(data []byte, field *wanted, row []Value) (length int, err error) {
	d := &s.decoder
	d.ResetBytes(data)
	raw, err := d.Raw()
	switch {
	case err != nil || field == nil:
	case len(field.inner) == 0:
		var v Value
		v, err = s.Convert(raw)
		field.put(v, row)
	default:
		d.ResetBytes(raw)
		err = s.takeParent(field, row, 0)
	}
	return len(raw), err
}

// miss notes that a valid event had to be scanned in full.
func (o *outline) miss(data []byte, shape Shape) {
	if o.misses++; o.misses > missesInRound {
		o.start, o.misses = stretch{}, 1
	}
	if o.misses <= missesLearned && len(data) <= largestLesson {
		l := lesson{data: data, at: &o.start}
		l.decoder.ResetBytes(data)
		l.object(&o.scanner.root)
		l.reach(len(data)).shape = shape
	}
}

// A lesson adds the outline of one valid event to those that are known.
type lesson struct {
	decoder jx.Decoder
	data    []byte
	done    int // how much of data leads to at
	at      *stretch
	entered []*wanted
}

func (l *lesson) object(parent *wanted) {
	for members, _ := l.decoder.ObjIter(); members.Next(); {
		field := parent.find(alias(members.Key()))
		if l.decoder.Next() == jx.Object && field != nil && len(field.inner) > 0 && len(field.slots) == 0 {
			l.entered = append(l.entered, field)
			l.object(field)
			continue
		}
		raw, _ := l.decoder.Raw()
		l.reach(cap(l.data) - cap(raw)).field = field
		l.done += len(raw)
	}
}

// reach moves on by the stretch that ends at an offset.
func (l *lesson) reach(end int) *stretch {
	text := alias(l.data[l.done:end])
	known := slices.IndexFunc(l.at.next, func(st *stretch) bool { return st.text == text })
	if known < 0 {
		known, l.at.next = len(l.at.next), append(l.at.next, &stretch{text: strings.Clone(text), entered: l.entered})
	}
	l.at, l.done, l.entered = l.at.next[known], end, nil
	return l.at
}
