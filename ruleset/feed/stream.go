package feed

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"rulecast/cdc"
	"rulecast/ruleset/history"
)

// errOtherTables ends a stream because the lookups now need other tables followed.
var errOtherTables = errors.New("the followed tables have changed")

// stream deals with transactions, and between them with chores, until something fails.
func (f *follower) stream(ctx context.Context) error {
	if err := f.settle(ctx); err != nil {
		return err
	}
	tables, from := f.followed(), f.position
	transactions := make(chan *cdc.Transaction)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return f.source.Follow(ctx, f.options.ServerID, from, tables, func(tx *cdc.Transaction) error {
			select {
			case transactions <- tx:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	})
	group.Go(func() error {
		ticker := time.NewTicker(min(time.Second, f.options.CompareEvery))
		defer ticker.Stop()
		for slices.Equal(tables, f.followed()) {
			var err error
			select {
			case tx := <-transactions:
				err = f.take(ctx, tx)
			case <-ticker.C:
				err = f.doChores(ctx, group)
			case <-ctx.Done():
				err = ctx.Err()
			}
			if err == nil {
				err = f.settle(ctx)
			}
			if err != nil {
				return err
			}
			f.noteDigests()
		}
		return errOtherTables
	})
	return group.Wait()
}

func (f *follower) followed() []cdc.Table {
	tables := append(f.rules.all(), f.rules.authors)
	for _, m := range f.mirrors.Live() {
		if !slices.Contains(tables, m.Table) {
			tables = append(tables, m.Table)
		}
	}
	return tables
}

// take deals with one transaction.
func (f *follower) take(ctx context.Context, tx *cdc.Transaction) error {
	changed, err := f.mirrors.Follow(ctx, tx)
	if f.unpublished = f.unpublished || changed; err != nil {
		return err
	}
	switch {
	case tx.Gap:
		err = f.bridge(ctx, tx)
	case slices.ContainsFunc(tx.Doubt, f.rules.has):
		err = f.resolve(ctx, tx)
	case slices.ContainsFunc(f.rules.all(), tx.Touches):
		err = f.commit(ctx, tx)
	}
	if err != nil {
		return err
	}
	f.position, f.heardAt = tx.Position, time.Now()
	if tx.Gap || tx.Position.Covers(f.target) {
		f.target = cdc.Position{}
	}
	if f.target == (cdc.Position{}) {
		heard := f.source.Health().Heard
		f.update(func() { f.health.Heard = heard })
	}
	f.setErr(nil)
	return nil
}

// commit sees to it that a transaction on the rule tables is in the history, and in the Ledger.
func (f *follower) commit(ctx context.Context, tx *cdc.Transaction) error {
	if tx.Touches(f.rules.lookups) {
		f.mirrors.Forget()
	}
	for !f.covered.Covers(tx.Position) {
		batch, err := f.ledger.Propose(f.rules.changes(tx, f.ledger), f.mirrors.Checks(ctx, f.options.Judge))
		if err != nil || batch == nil {
			return err
		}
		if _, err := f.record(ctx, batch, f.rules.origin(tx)); err != nil {
			return err
		}
	}
	return nil
}

// resolve reads the rule tables again after a transaction whose rows the binlog does not tell.
func (f *follower) resolve(ctx context.Context, tx *cdc.Transaction) error {
	if err := f.adoptAll(ctx); err != nil {
		return err
	}
	origin := f.rules.origin(tx)
	origin.Gap, origin.Reason = true, tx.Reason
	return f.reread(ctx, origin, func() bool { return f.covered.Covers(tx.Position) })
}

// bridge crosses a stretch that the binlog no longer has. The server may be another, with another history.
func (f *follower) bridge(ctx context.Context, tx *cdc.Transaction) error {
	if err := f.restore(ctx); err != nil {
		return err
	}
	before := f.batch()
	origin := history.Origin{Gap: true, Reason: "a gap in the binlog: " + tx.Reason}
	return f.reread(ctx, origin, func() bool { return f.batch() > before && f.covered.Covers(tx.Position) })
}
