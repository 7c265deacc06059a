package pipeline

import (
	"bytes"
	"context"
	"errors"
	"fmt"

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
}

// NewClock returns a Clock for the time field and zone of options.
func NewClock(options ruleset.Options) *Clock {
	path := event.ParsePath(options.TimeField)
	label := []byte(`"` + path[len(path)-1] + `":`)
	return &Clock{options: options, scanner: event.NewScanner([]event.Field{{Path: path}}), label: label, depth: len(path)}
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
	if value, length := event.ReadPlain(bytes.TrimLeft(after, " ")); sure && length > 0 {
		if micros, err := timeOf(value, record.Time, &c.options); err == nil {
			return micros, nil
		}
	}
	return c.TimeOf(record)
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
