package event

import (
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

// The limits of an event. The event's own braces are its first level.
const (
	MaxSize  = 16 << 20
	MaxDepth = 128
)

// Member is the top-level member that rulecast adds to an event. A Scanner never reads from it.
const Member = "rulecast"

// Why an event cannot be read.
var (
	ErrTooLarge  = errors.New("the event is over the size limit of 16 MiB")
	ErrTooDeep   = errors.New("the event is over the depth limit of 128 levels")
	ErrNotUTF8   = errors.New("the event is not valid UTF-8")
	ErrNotObject = errors.New("the event is not a JSON object")
	ErrSyntax    = errors.New("the event is not valid JSON")
)

// A Shape tells the encoder what it must know to add a member to an event.
type Shape struct {
	HasMember bool // the event brings its own Member, however it is escaped
	Empty     bool // the event has no members at all
}

// A Scanner takes a fixed set of fields out of events. It is immutable, so workers share it.
type Scanner struct {
	root   wanted
	member *wanted
}

// Scratch is one worker's memory for scanning. The zero Scratch is ready.
type Scratch struct {
	decoder   jx.Decoder
	unescaped []byte
	outlines  []*outline
	surveyed  bool // the next two are known
	isText    bool // the input is valid UTF-8
	shallow   bool // the input has too few brackets to be too deep
	noEscapes bool // known of the whole input; only a full scan finds out
	rereading bool // an element that may be too deep
}

// Reset reuses the memory of all values that were scanned with s, which must be dead by now.
func (s *Scratch) Reset() {
	s.unescaped = s.unescaped[:0]
	s.forgetUnusedOutlines()
}

// NewScanner returns a Scanner for the given fields.
func NewScanner(fields []Field) *Scanner {
	sc := &Scanner{}
	for _, field := range fields {
		if len(field.Path) == 0 || field.Path[0] != Member {
			sc.root.add(field)
		}
	}
	sc.member = sc.root.ensure(Member)
	return sc
}

// Scan validates all of data, which must be one JSON object, and puts each wanted field that it has
// into row[slot]. Other slots are left alone, so the caller clears the row. Of two members with one
// name the last counts. The values alias data and scratch.
func (sc *Scanner) Scan(data []byte, row []Value, scratch *Scratch) (Shape, error) {
	if len(data) > MaxSize {
		return Shape{}, ErrTooLarge
	}
	for _, slot := range sc.root.slots {
		row[slot] = Value{kind: JSON, text: alias(bytes.TrimSpace(data))}
	}
	scratch.surveyed = false
	known := scratch.outlineOf(sc)
	if shape, ok := scratch.follow(known, data, row); ok {
		return shape, nil
	}
	if scratch.survey(data); !scratch.isText {
		return Shape{}, ErrNotUTF8
	}
	shape, err := sc.scanInFull(data, row, scratch)
	if err == nil && scratch.shallow {
		known.miss(data, shape)
	}
	return shape, err
}

// survey makes the passes over the input that the decoder relies on. Most events never get to the decoder.
func (s *Scratch) survey(data []byte) {
	if !s.surveyed {
		s.surveyed, s.isText, s.shallow = true, utf8.Valid(data), isWithin(data, MaxDepth)
		s.noEscapes = false
	}
}

func (sc *Scanner) scanInFull(data []byte, row []Value, scratch *Scratch) (Shape, error) {
	scratch.noEscapes = bytes.IndexByte(data, '\\') < 0
	d := &scratch.decoder
	d.ResetBytes(data)
	members, err := d.ObjIter()
	if err != nil {
		return Shape{}, notObject(data)
	}
	shape := Shape{Empty: true}
	for err == nil && members.Next() {
		shape.Empty = false
		field := sc.root.find(alias(members.Key()))
		shape.HasMember = shape.HasMember || field == sc.member
		err = scratch.take(field, row, 1)
	}
	if err == nil {
		err = members.Err()
	}
	return shape, scratch.finish(err)
}

// isWithin reports whether JSON has too few brackets to be deeper than some levels.
func isWithin(data []byte, levels int) bool {
	return len(data) <= levels || bytes.Count(data, []byte("{"))+bytes.Count(data, []byte("[")) <= levels
}

func notObject(data []byte) error {
	if _, err := FromJSON(data); err != nil {
		return err
	}
	return ErrNotObject
}

// finish insists on the end of the input, and replaces the decoder's errors, which quote the event.
func (s *Scratch) finish(err error) error {
	switch {
	case err == nil && errors.Is(s.decoder.Skip(), io.EOF):
		return nil
	case errors.Is(err, ErrTooDeep):
		return ErrTooDeep
	default:
		return ErrSyntax
	}
}

// take reads the next value, which lies inside depth levels, into the slots that field has for it.
func (s *Scratch) take(field *wanted, row []Value, depth int) error {
	if field == nil {
		return s.skip(depth)
	}
	if len(field.inner) > 0 {
		return s.takeParent(field, row, depth)
	}
	v, err := s.value(depth)
	field.put(v, row)
	return err
}

func (s *Scratch) takeParent(field *wanted, row []Value, depth int) error {
	field.forget(row)
	if len(field.slots) > 0 {
		start := s.decoder
		v, err := s.value(depth)
		if err != nil {
			return err
		}
		field.put(v, row)
		s.decoder = start
	}
	if s.decoder.Next() != jx.Object {
		return s.skip(depth)
	}
	return s.object(field, row, depth)
}

// object reads an object, taking the members that parent wants, if there is a parent.
func (s *Scratch) object(parent *wanted, row []Value, depth int) error {
	if depth == MaxDepth {
		return ErrTooDeep
	}
	members, err := s.decoder.ObjIter()
	for err == nil && members.Next() {
		if parent == nil {
			err = s.skip(depth + 1)
		} else {
			err = s.take(parent.find(alias(members.Key())), row, depth+1)
		}
	}
	if err != nil {
		return err
	}
	return members.Err()
}

// skip is the decoder's Skip with a lower limit on depth.
func (s *Scratch) skip(depth int) error {
	if s.shallow {
		return s.decoder.Skip()
	}
	switch s.decoder.Next() {
	case jx.Object:
		return s.object(nil, nil, depth)
	case jx.Array:
		if depth == MaxDepth {
			return ErrTooDeep
		}
		elements, err := s.decoder.ArrIter()
		for err == nil && elements.Next() {
			err = s.skipElement(depth + 1)
		}
		if err != nil {
			return err
		}
		return elements.Err()
	default:
		return s.decoder.Skip()
	}
}

// skipElement tries the decoder's faster Skip first, as the elements of a long array are mostly small.
// One that is not is read again, and those inside it only once.
func (s *Scratch) skipElement(depth int) error {
	if s.rereading {
		return s.skip(depth)
	}
	start := s.decoder
	if raw, err := s.decoder.Raw(); err == nil && isWithin(raw, MaxDepth-depth) {
		return nil
	}
	s.decoder, s.rereading = start, true
	err := s.skip(depth)
	s.rereading = false
	return err
}

func (s *Scratch) value(depth int) (Value, error) {
	d := &s.decoder
	switch next := d.Next(); {
	case next == jx.String && s.noEscapes:
		text, err := d.StrBytes()
		return FromText(alias(text)), err
	case !s.shallow && (next == jx.Object || next == jx.Array):
		start := *d
		if err := s.skip(depth); err != nil {
			return Value{}, err
		}
		*d = start
	}
	raw, err := d.Raw()
	if err != nil {
		return Value{}, err
	}
	return s.Convert(raw)
}

// Convert returns the value of valid JSON that has no white space around it. The value aliases raw and s.
func (s *Scratch) Convert(raw []byte) (Value, error) {
	switch raw[0] {
	case '"':
		return s.text(raw)
	case 't', 'f':
		return FromBool(raw[0] == 't'), nil
	case 'n':
		return Value{}, nil
	case '{', '[':
	default:
		if v, err := parseNumber(alias(raw)); err == nil {
			return v, nil
		}
	}
	return Value{kind: JSON, text: alias(raw)}, nil
}

func (s *Scratch) text(quoted []byte) (Value, error) {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return FromText(alias(quoted[1 : len(quoted)-1])), nil
	}
	start := len(s.unescaped)
	var err error
	s.unescaped, err = jx.DecodeBytes(quoted).StrAppend(s.unescaped)
	return FromText(alias(s.unescaped[start:])), err
}
