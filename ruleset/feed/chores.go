package feed

import (
	"context"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"rulecast/cdc"
	"rulecast/ruleset/feed/mirror"
	"rulecast/ruleset/history"
)

const (
	savePositionEvery = 10 * time.Second
	lastSaveTimeout   = time.Second
)

// chores is when the follower last did, or will next do, what no transaction asks for.
type chores struct {
	saved     history.Mark
	savedAt   time.Time
	recheckAt time.Time
	rules     *audit
	lookups   map[*mirror.Mirror]*audit
}

// doChores runs about once a second. Surveys, which take long, run in the group.
func (f *follower) doChores(ctx context.Context, group *errgroup.Group) error {
	down := f.source.Health().Err != nil
	if down {
		f.target = cdc.Position{} // it may never be reached
	}
	// A batch waits for the stream, which may bring lookup rows of the same transaction.
	if err := f.adopt(ctx, func(r *history.Record) bool { return down || f.position.Covers(r.Position) }); err != nil {
		return err
	}
	if err := f.savePosition(ctx, savePositionEvery); err != nil {
		return err
	}
	if f.target != (cdc.Position{}) {
		return nil
	}
	if err := f.recheckHeld(ctx); err != nil {
		return err
	}
	return f.audit(ctx, group)
}

// mark says how far the Ledger accounts for the binlog.
func (f *follower) mark() history.Mark {
	if f.covered.Covers(f.position) {
		return history.Mark{Batch: f.batch(), Position: f.covered}
	}
	return history.Mark{Batch: f.batch(), Position: f.position}
}

// savePosition does not wait with a new binlog file, since the old one may be purged at any time.
func (f *follower) savePosition(ctx context.Context, every time.Duration) error {
	mark, c := f.mark(), &f.chores
	if mark == c.saved || mark.Position.File == c.saved.Position.File && time.Since(c.savedAt) < every {
		return nil
	}
	if err := f.history.Save(ctx, mark); err != nil {
		return err
	}
	c.saved, c.savedAt = mark, time.Now()
	return nil
}

func (f *follower) saveLastPosition(ctx context.Context) {
	if f.ledger == nil || f.Current() == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastSaveTimeout)
	defer cancel()
	if err := f.savePosition(ctx, 0); err != nil {
		slog.Debug("the next start follows the binlog from an earlier position", "error", err.Error())
	}
}

// recheckHeld releases the groups that have become good with no change to the rule tables,
// as when a lookup's source table is created.
func (f *follower) recheckHeld(ctx context.Context) error {
	if f.ledger.HeldCount() == 0 || time.Now().Before(f.chores.recheckAt) {
		return nil
	}
	started := time.Now()
	f.mirrors.Forget()
	batch, err := f.ledger.Propose(f.ledger.NewChanges(), f.mirrors.Checks(ctx, f.options.Judge))
	f.chores.recheckAt = time.Now().Add(max(f.options.CompareEvery, restFactor*time.Since(started)))
	if err != nil || batch == nil {
		return err
	}
	_, err = f.record(ctx, batch, history.Origin{Source: history.Snapshot, Reason: "held rows have become good", Position: f.mark().Position})
	return err
}
