package pipeline

import (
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
}

// NewClock returns a Clock for the time field and zone of options.
func NewClock(options ruleset.Options) *Clock {
	return &Clock{options: options, scanner: event.NewScanner([]event.Field{{Path: event.ParsePath(options.TimeField)}})}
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
