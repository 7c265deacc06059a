package feed

import (
	"context"
	"log/slog"
	"time"

	"rulecast/internal/pause"
)

const (
	// A new batch is copied at once, unless the last save was less than this ago, or took long.
	copyPause = 50 * time.Millisecond
	// copyRest is how many times as long as that took it rests. Most of a small save is waiting for the disk.
	copyRest = 10
	// Lookup rows, and the time when MySQL was last heard, can wait.
	copyEvery = 5 * time.Second
)

// keepCopy writes the offline copy behind the feed, so that a slow disk delays no rule.
func (f *Feed) keepCopy(ctx context.Context) {
	for last := false; ; {
		health, set, pacer := f.Health(), f.Current(), pause.NewPacer(ctx)
		if err := f.copy.Save(set, health.Heard, pacer); err != nil {
			slog.Error("cannot keep the rules for a start without MySQL", "error", err.Error())
		}
		if last {
			return
		}
		pause.For(ctx, min(max(copyPause, copyRest*pacer.Worked()), copyEvery))
		next, cancel := context.WithTimeout(ctx, copyEvery)
		_ = f.Wait(next, set.Batch+1) // either way it is time to save
		cancel()
		last = ctx.Err() != nil
	}
}

// startOffline publishes the offline copy, if there is one.
func (f *Feed) startOffline() {
	if f.copy == nil {
		return
	}
	set, heard, err := f.copy.Load()
	if err != nil {
		slog.Warn("the state directory's copy of the rules cannot be used", "error", err.Error())
	}
	if set == nil {
		return
	}
	slog.Warn("MySQL is away: judging by the rules in the state directory, which may be stale", "batch", set.Batch, "as_of", heard)
	f.update(func() { f.health.Heard = heard })
	f.publish(set, 0, nil)
}
