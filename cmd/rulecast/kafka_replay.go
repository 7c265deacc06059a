package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"rulecast/internal/event"
	"rulecast/pipeline/kafka"
	"rulecast/ruleset"
)

// rangeFlags name the part of a topic that `replay` reads in place of a file.
type rangeFlags struct {
	brokerFlags
	From  string `group:"Kafka" placeholder:"TIME" help:"Start at this Kafka timestamp, written as an event's time may be. The default is the oldest record."`
	Until string `group:"Kafka" placeholder:"TIME" help:"End before this Kafka timestamp. The default is the topic's present end."`
}

func (f rangeFlags) openRange(ctx context.Context, options ruleset.Options) (*kafka.Replay, error) {
	config, err := f.cluster()
	if err != nil {
		return nil, err
	}
	r := kafka.Range{Topic: f.In}
	if r.From, err = parseBound(f.From, options.Zone); err != nil {
		return nil, fmt.Errorf("--from: %w", err)
	}
	if r.Until, err = parseBound(f.Until, options.Zone); err != nil {
		return nil, fmt.Errorf("--until: %w", err)
	}
	if f.Until != "" && !r.From.Before(r.Until) {
		return nil, errors.New("--from must be before --until")
	}
	return kafka.OpenReplay(ctx, config, r, options)
}

func parseBound(text string, zone *time.Location) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	micros, err := event.ParseTime(event.FromText(text), zone)
	return time.UnixMicro(micros), err
}
