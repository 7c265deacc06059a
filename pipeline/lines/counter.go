package lines

import (
	"context"

	"rulecast/pipeline"
	"rulecast/pipeline/state"
)

// A Counter answers asks from one shard in this process, as lines have one partition.
type Counter struct {
	Shard *state.Local
}

// Count answers the windows at once.
func (c Counter) Count(_ context.Context, b *pipeline.Batch) error {
	return c.Shard.Count(state.Windows, &b.Windows[0].Asks, &b.Windows[0].Answers)
}

// Await has nothing to wait for.
func (Counter) Await(context.Context, *pipeline.Batch) error { return nil }

// Cool answers the cooldowns.
func (c Counter) Cool(_ context.Context, b *pipeline.Batch) error {
	return c.Shard.Count(state.Cooldowns, &b.Cooldowns[0].Asks, &b.Cooldowns[0].Answers)
}
