package lines

import (
	"context"
	"errors"

	"rulecast/pipeline"
	"rulecast/pipeline/state"
)

// Run runs an engine with its windows in this process.
func Run(ctx context.Context, engine *pipeline.Engine, store *state.Store, source pipeline.Source, sink pipeline.Sink) error {
	shard, err := store.Local()
	if err != nil {
		return err
	}
	err = engine.Run(ctx, pipeline.Route{Source: source, Counter: Counter{Shard: shard}, Sink: sink})
	return errors.Join(err, shard.Save())
}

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
