package feed

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"rulecast/cdc"
	"rulecast/ruleset/history"
	"rulecast/ruleset/ledger"
)

// record offers a batch to the history, and applies whichever the history then has under its number.
func (f *follower) record(ctx context.Context, batch *ledger.RuleBatch, origin history.Origin) (won bool, err error) {
	err = f.history.Append(ctx, batch, origin)
	if err == nil {
		if err = f.ledger.Accept(batch); err == nil {
			f.applied(&history.Record{RuleBatch: *batch, Position: origin.Position, CommittedAt: origin.CommittedAt})
		}
		return true, err
	}
	if !errors.Is(err, history.ErrTaken) {
		return false, err
	}
	theirs, err := f.history.Get(ctx, batch.ID)
	if err != nil {
		return false, err
	}
	return false, f.apply(theirs)
}

// apply takes in another instance's batch.
func (f *follower) apply(record *history.Record) error {
	if err := f.ledger.Apply(record.ID, record.Entries); err != nil {
		return err
	}
	f.applied(record)
	return nil
}

// applied must follow every batch that the Ledger takes once it has been restored.
func (f *follower) applied(record *history.Record) {
	f.covered, f.unpublished = record.Position, true
	if !record.CommittedAt.IsZero() {
		f.commits = append(f.commits, record.CommittedAt)
	}
	f.remember(f.ledger.Set())
	if record.Error == "" {
		slog.Info("rule batch", "batch", record.ID, "status", record.Status)
	} else {
		slog.Warn("rule batch has bad rows, which are held", "batch", record.ID, "status", record.Status, "error", record.Error)
	}
}

// adopt applies the batches that others have recorded, for as long as due agrees.
func (f *follower) adopt(ctx context.Context, due func(*history.Record) bool) error {
	const timeout = 5 * time.Second
	quick, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	newest, err := f.history.Newest(quick)
	if err != nil {
		return err
	}
	if newest < f.batch() {
		return history.ErrRewound
	}
	for f.batch() < newest {
		record, err := f.history.Get(ctx, f.batch()+1)
		if err != nil || !due(record) {
			return err
		}
		if err := f.apply(record); err != nil {
			return err
		}
	}
	return nil
}

func (f *follower) adoptAll(ctx context.Context) error {
	return f.adopt(ctx, func(*history.Record) bool { return true })
}

// reread records the difference between the tables and the Ledger, if there is any, as one batch.
// It gives up as soon as settled says that another instance's batch has done the job.
//
// If origin names a transaction, and nothing has committed since, the batch is that transaction's.
func (f *follower) reread(ctx context.Context, origin history.Origin, settled func() bool) error {
	for !settled() {
		comparison := f.ledger.Compare()
		at, err := f.source.Snapshot(ctx, f.rules.all(), f.rules.each(comparison.Add))
		if err != nil {
			return err
		}
		changes, err := comparison.Changes()
		if err != nil {
			return err
		}
		f.mirrors.Forget()
		batch, err := f.ledger.Propose(changes, f.mirrors.Checks(ctx, f.options.Judge))
		if err != nil {
			return err
		}
		if batch == nil {
			f.covered = at
			return nil
		}
		if won, err := f.record(ctx, batch, snapshotOrigin(origin, at)); won || err != nil {
			return err
		}
		if err := f.adoptAll(ctx); err != nil {
			return err
		}
	}
	return nil
}

func snapshotOrigin(cause history.Origin, at cdc.Position) history.Origin {
	if !cause.Position.Covers(at) {
		cause = history.Origin{Gap: cause.Gap, Reason: cause.Reason}
	}
	cause.Source, cause.Position = history.Snapshot, at
	return cause
}
