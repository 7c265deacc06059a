package lines

import (
	"context"
	"fmt"
	"io"

	"rulecast/pipeline"
)

// A Sink writes each micro-batch at once, with one call for each destination.
type Sink struct {
	Tagged, Alerts, DeadLetters io.Writer
	Traffic                     *pipeline.Traffic
}

// Write puts alerts and dead letters first, so that whoever has read an event finds its alerts written.
func (s *Sink) Write(_ context.Context, b *pipeline.Batch) error {
	if err := write(s.Alerts, &b.Alerts); err != nil {
		return fmt.Errorf("writing alerts: %w", err)
	}
	if err := write(s.DeadLetters, &b.DeadLetters); err != nil {
		return fmt.Errorf("writing dead letters: %w", err)
	}
	if err := write(s.Tagged, &b.Tagged); err != nil {
		return fmt.Errorf("writing tagged events: %w", err)
	}
	s.Traffic.Publish(&b.Tally)
	return nil
}

func write(to io.Writer, output *pipeline.Output) error {
	if output.Len() == 0 {
		return nil
	}
	_, err := to.Write(output.Lines())
	return err
}
