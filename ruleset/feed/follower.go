package feed

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"time"

	"github.com/cenkalti/backoff/v5"

	"rulecast/cdc"
	"rulecast/internal/pause"
	"rulecast/migrations"
	"rulecast/ruleset/feed/mirror"
	"rulecast/ruleset/history"
	"rulecast/ruleset/ledger"
)

const (
	// reachTimeout bounds how long a silent server can keep the offline copy from being used.
	reachTimeout = 5 * time.Second
	// startPatience is how long an instance with no rules at all goes on trying.
	startPatience = 20 * time.Second
)

var errAway = errors.New("cannot reach MySQL")

// A follower is the one goroutine that changes the Ledger and the mirrors.
//
// Its position moves only once a transaction has been dealt with, and dealing with one twice does no
// harm. So every failure has the same cure: wait, and stream again from the position.
type follower struct {
	*Feed
	ledger  *ledger.Ledger // nil until it has been read from the history
	mirrors *mirror.Mirrors
	rules   ruleTables

	position cdc.Position // of the last transaction dealt with
	// covered is where the rule tables were as the Ledger has them. A snapshot, or another
	// instance's batch, puts it ahead of position.
	covered cdc.Position
	// target is the end of the binlog when the Ledger was read. Nothing is published short of it.
	target cdc.Position

	unpublished bool        // the Ledger or a mirror has changed
	commits     []time.Time // of the unpublished batches
	heardAt     time.Time   // when the stream last delivered
	chores      chores
}

func newFollower(f *Feed) *follower {
	return &follower{Feed: f, rules: newRuleTables(f.source), mirrors: mirror.New(f.source, f.options.Rules.SpillDir, true)}
}

func (f *follower) run(ctx context.Context) error {
	defer f.saveLastPosition(ctx)
	var failingSince time.Time
	retry := backoff.NewExponentialBackOff()
	retry.InitialInterval, retry.MaxInterval = 50*time.Millisecond, 2*time.Second
	for {
		before := f.position
		err := f.connect(ctx)
		if err == nil {
			err = f.stream(ctx)
		}
		if ctx.Err() != nil {
			return nil
		}
		if errors.Is(err, errOtherTables) {
			continue
		}
		if errors.Is(err, history.ErrRewound) {
			f.ledger = nil
		}
		if f.Current() == nil && isFinal(err) {
			return err
		}
		f.setErr(err)
		if f.Current() == nil {
			f.makeDo(ctx, err)
		}
		// Another instance may take long to record a large first batch.
		if failingSince.IsZero() || history.IsLockWait(err) {
			failingSince = time.Now()
		}
		if f.Current() == nil && time.Since(failingSince) > startPatience {
			return fmt.Errorf("no rules to start with: %w", err)
		}
		if f.position != before {
			retry.Reset()
		}
		pause.For(ctx, retry.NextBackOff())
	}
}

// isFinal reports whether only a person can cure the error.
func isFinal(err error) bool {
	return errors.Is(err, cdc.ErrUnusable) || errors.Is(err, migrations.ErrFormat) || history.IsDenied(err) ||
		errors.Is(err, ledger.ErrBadMask) || errors.Is(err, ledger.ErrIncompatible)
}

// makeDo publishes the best there is after a start has failed: the history's last batch, or else the offline copy.
func (f *follower) makeDo(ctx context.Context, cause error) {
	if f.ledger != nil {
		f.target, f.unpublished = cdc.Position{}, true
		if f.settle(ctx) == nil {
			return
		}
	}
	if errors.Is(cause, errAway) {
		f.startOffline()
	}
}

func (f *follower) setErr(err error) {
	f.update(func() {
		switch was := f.health.Err; {
		case err == nil && was != nil:
			slog.Info("the rule feed is back", "batch", f.health.Batch)
		case err != nil && (was == nil || was.Error() != err.Error()):
			slog.Warn("the rule feed is down; retrying", "error", err.Error())
		}
		f.health.Err = err
	})
}

// connect makes sure that there is a Ledger with at least one batch, and a position to stream from.
func (f *follower) connect(ctx context.Context) error {
	if f.ledger != nil && f.Current() != nil {
		return nil
	}
	reach, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	if err := f.source.Preflight(reach); errors.Is(err, cdc.ErrUnusable) {
		return err
	} else if err != nil {
		return fmt.Errorf("%w: %w", errAway, err)
	}
	if err := migrations.Check(ctx, f.db.DB); err != nil {
		return err
	}
	if f.ledger != nil {
		return nil
	}
	head, err := f.source.Head(ctx)
	if err == nil {
		err = f.restore(ctx)
	}
	if err != nil {
		return err
	}
	f.position, f.target = f.covered, head
	slog.Info("following the binlog", "batch", f.batch(), "from", f.position.String(), "end", head.String())
	return nil
}

// restore reads the Ledger from the history, which the first start begins.
func (f *follower) restore(ctx context.Context) (err error) {
	defer func() {
		if err != nil {
			f.ledger = nil
		}
	}()
	f.ledger, f.unpublished = ledger.New(f.empty), true
	mark, err := f.history.Restore(ctx, f.ledger)
	if err != nil {
		return err
	}
	if f.covered = mark.Position; mark.Batch == 0 {
		if err := f.reread(ctx, history.Origin{Reason: "the first start"}, func() bool { return f.batch() > 0 }); err != nil {
			return err
		}
	}
	// Numbers that have judged events are not given out again.
	for current := f.Current(); current != nil && f.batch() < current.Batch; {
		filler := &ledger.RuleBatch{ID: f.batch() + 1, Status: ledger.Applied, Entries: func(func(ledger.Entry) error) error { return nil }}
		_, err := f.record(ctx, filler, history.Origin{
			Source: history.Snapshot, Gap: true, Position: f.covered,
			Reason: "a gap: this batch was live, but its record was lost in a failover or a restore",
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *follower) batch() int64 { return f.ledger.Set().Batch }

// settle publishes what has changed, unless the stream is still catching up after a start.
func (f *follower) settle(ctx context.Context) error {
	if !f.unpublished {
		return nil
	}
	set, err := f.mirrors.Fill(ctx, f.ledger.Set())
	if err != nil {
		return err
	}
	if f.target != (cdc.Position{}) {
		f.commits = nil
		return nil
	}
	problems := f.mirrors.Problems(set)
	for name, problem := range problems {
		if f.LookupProblems()[name] == nil {
			slog.Error("a lookup's rows may be wrong", "lookup", name, "error", problem.Error())
		}
	}
	if f.Current() == nil {
		// Loading leaves much garbage. Collecting it takes every core for a while, and now that delays nothing else.
		runtime.GC()
		slog.Info("rules loaded", "batch", set.Batch, "rules", set.RuleCount(), "lookups", len(set.Lookups), "held_rows", f.ledger.HeldCount())
	}
	f.publish(set, f.ledger.HeldCount(), problems)
	for _, committed := range f.commits {
		delay := max(time.Since(committed), 0)
		f.update(func() { f.health.CommitToLive = delay })
		if f.options.OnLive != nil {
			f.options.OnLive(delay)
		}
	}
	f.unpublished, f.commits = false, f.commits[:0]
	return nil
}
