package pipeline

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"rulecast/internal/event"
	"rulecast/ruleset"
)

var errNoTime = errors.New("set --time-field to the field that holds each event's time")

func timeOf(field event.Value, fallback int64, options *ruleset.Options) (int64, error) {
	if field.IsNull() {
		if fallback == NoTime {
			return 0, fmt.Errorf("no time in the field %q: %w", options.TimeField, errNoTime)
		}
		return fallback, nil
	}
	at, err := event.ParseTime(field, options.Zone)
	if err != nil {
		return 0, fmt.Errorf("the field %q, which --time-field names: %w", options.TimeField, err)
	}
	return at, nil
}

// A Clock reads event times ahead of the stages, as a Source must to keep partitions in step.
// It belongs to one goroutine.
type Clock struct {
	options ruleset.Options
	scanner *event.Scanner
	scratch event.Scratch

	label   []byte // how the time field usually starts
	usualAt int    // where that was last found
	depth   int
	excerpt []byte // an event of nothing but the time field, up to its value
}

// NewClock returns a Clock for the time field and zone of options.
func NewClock(options ruleset.Options) *Clock {
	path := event.ParsePath(options.TimeField)
	c := &Clock{options: options, scanner: event.NewScanner([]event.Field{{Path: path}}), depth: len(path)}
	for _, name := range path {
		c.label = []byte(`"` + name + `":`)
		c.excerpt = append(append(c.excerpt, '{'), c.label...)
	}
	return c
}

// TimeOf returns the time at which a record will be judged, or why it will be a dead letter.
func (c *Clock) TimeOf(record Record) (micros int64, err error) {
	var row [1]event.Value
	c.scratch.Reset()
	if _, err := c.scanner.Scan(trim(record.Value), row[:], &c.scratch); err != nil {
		return 0, err
	}
	return timeOf(row[0], record.Time, &c.options)
}

// Glance is TimeOf at a fraction of the cost, for putting records in order: where it can, it
// only searches for the field's name. So it may find a time in a record that has none, or is broken.
func (c *Clock) Glance(record Record) (micros int64, err error) {
	if !bytes.HasPrefix(record.Value[min(c.usualAt, len(record.Value)):], c.label) {
		if c.usualAt = bytes.Index(record.Value, c.label); c.usualAt < 0 {
			c.usualAt = 0
			return c.TimeOf(record)
		}
	}
	before, after := record.Value[:c.usualAt], record.Value[c.usualAt+len(c.label):]
	sure := c.depth == 1 && bytes.Count(before, []byte("{")) == 1 || !bytes.Contains(after, c.label) && !bytes.Contains(before, c.label)
	if end := slices.IndexFunc(after, func(b byte) bool { return b == ',' || b == '}' }); sure && end > 0 {
		if micros, err := c.timeOfValue(after[:end], record.Time); err == nil {
			return micros, nil
		}
	}
	return c.TimeOf(record)
}

func (c *Clock) timeOfValue(value []byte, fallback int64) (int64, error) {
	if len(value) < 19 && !slices.ContainsFunc(value, func(b byte) bool { return b < '0' || b > '9' }) {
		var whole int64
		for _, digit := range value {
			whole = whole*10 + int64(digit-'0')
		}
		return timeOf(event.FromInt(whole), fallback, &c.options)
	}
	short := append(c.excerpt, value...)
	for range c.depth {
		short = append(short, '}')
	}
	c.excerpt = short[:len(c.excerpt)]
	return c.TimeOf(Record{Value: short, Time: fallback})
}

// Timed returns a Source that fails if its first events all lack a time,
// where a wrong --time-field would turn a whole file into dead letters.
func Timed(source Source, options ruleset.Options) Source {
	return &timed{Source: source, clock: NewClock(options)}
}

type timed struct {
	Source
	clock  *Clock
	proven bool
}

func (t *timed) Next(ctx context.Context, b *Batch) error {
	if err := t.Source.Next(ctx, b); err != nil || t.proven {
		return err
	}
	var missing error
	for _, record := range b.Records {
		switch _, err := t.clock.TimeOf(record); {
		case errors.Is(err, errNoTime):
			missing = err
		case err == nil || errors.Is(err, event.ErrNotTime):
			t.proven = true
			return nil
		}
	}
	return missing
}
