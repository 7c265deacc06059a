// Package feed keeps an instance's rules in step with MySQL.
//
// Every instance proposes a batch for each transaction, and applies only what the history has
// recorded, its own proposal or another's. A batch is so in the history before it goes live, and it
// goes live whole, by one pointer, together with what the transaction did to lookups' tables. The
// published batch number never goes down. While MySQL is away the last Set stays.
package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jmoiron/sqlx"
	"golang.org/x/sync/errgroup"

	"rulecast/cdc"
	"rulecast/ruleset"
	"rulecast/ruleset/feed/mirror"
	"rulecast/ruleset/feed/offline"
	"rulecast/ruleset/feed/report"
	"rulecast/ruleset/history"
	"rulecast/ruleset/ledger"
)

// recentSets is how many batches At can give without MySQL.
const recentSets = 32

// Options configure a Feed. The first four are required.
type Options struct {
	DSN      string
	ServerID uint32
	Rules    ruleset.Options
	Judge    ledger.Judge

	Name     string          // in rule_instances; empty: the host's
	Store    offline.Store   // keeps a copy for a start without MySQL
	Traffic  report.Traffic  // for rule_status.warnings
	Coverage report.Coverage // for rule_status.warm_at
	// OnLive is told how long after its commit each batch went live.
	OnLive func(commitToLive time.Duration)
	// CompareEvery is the least time between comparisons with the tables. Zero: 15 seconds.
	CompareEvery time.Duration
}

// Health tells how far the published Set can be trusted.
type Health struct {
	Batch        int64
	Heard        time.Time     // the Set has all that MySQL had sent by then; zero if unknown
	Err          error         // why the rules or a lookup's rows may be stale
	Held         int           // rows
	CommitToLive time.Duration // of the last batch
}

// A Feed publishes the newest Set. It is safe for concurrent use.
type Feed struct {
	options Options
	source  *cdc.Source
	db      *sqlx.DB
	history *history.History
	copy    *offline.Copy // nil without a Store
	empty   *ruleset.Set

	current atomic.Pointer[ruleset.Set]

	mu       sync.Mutex
	changed  chan struct{} // closed, and replaced, by each publish
	stopped  bool
	health   Health
	problems map[string]error // by lookup
	progress report.Progress
	recent   [recentSets]*ruleset.Set // by batch, without lookup rows
}

// New returns a Feed that has not connected yet.
func New(options Options) (*Feed, error) {
	if options.ServerID == 0 {
		return nil, errors.New("the server-id must not be 0: give each instance a --server-id of its own")
	}
	if options.Name == "" {
		host, err := os.Hostname()
		if err != nil {
			return nil, err
		}
		options.Name = fmt.Sprintf("%s/%d", host, options.ServerID)
	}
	options.CompareEvery = cmp.Or(options.CompareEvery, 15*time.Second)
	db, source, err := open(options.DSN)
	if err != nil {
		return nil, err
	}
	f := &Feed{
		options: options, source: source, db: db, history: history.New(db),
		empty: ruleset.Empty(options.Rules), changed: make(chan struct{}),
	}
	if options.Store != nil {
		f.copy = offline.New(options.Store, source.Table(string(ledger.Rules)).Schema, f.empty)
	}
	return f, nil
}

func open(dsn string) (*sqlx.DB, *cdc.Source, error) {
	db, err := history.Open(dsn)
	if err != nil {
		return nil, nil, err
	}
	source, err := cdc.Open(dsn)
	if err != nil {
		return nil, nil, errors.Join(err, db.Close())
	}
	return db, source, nil
}

// Run follows MySQL until ctx ends, and then writes the last hit counts and the offline copy.
// It fails only if it has never had rules to publish. It may be called once.
func (f *Feed) Run(ctx context.Context) error {
	defer f.stop()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return newFollower(f).run(ctx) })
	group.Go(func() error {
		if f.Wait(ctx, 1) == nil {
			report.New(f.db, f, report.Options{
				Name: f.options.Name, ServerID: f.options.ServerID, Traffic: f.options.Traffic, Coverage: f.options.Coverage,
			}).Run(ctx)
		}
		return nil
	})
	group.Go(func() error {
		if f.copy != nil && f.Wait(ctx, 1) == nil {
			f.keepCopy(ctx)
		}
		return nil
	})
	return group.Wait()
}

func (f *Feed) stop() {
	// Nothing is left to write, so a connection that does not close cleanly loses nothing.
	_, _ = f.source.Close(), f.db.Close()
	f.update(func() {
		f.stopped = true
		close(f.changed)
	})
}

// Current returns the newest Set, or nil before the first.
func (f *Feed) Current() *ruleset.Set { return f.current.Load() }

// Changed returns a channel that is closed once Current has a newer Set, or Run has ended.
func (f *Feed) Changed() <-chan struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.changed
}

// ErrStopped means that Run has returned; it tells why.
var ErrStopped = errors.New("the rule feed has stopped")

// Wait returns once Current has reached the batch. With MySQL in reach, the first Set has every
// transaction that was committed before Run.
func (f *Feed) Wait(ctx context.Context, batch int64) error {
	for {
		f.mu.Lock()
		changed, stopped := f.changed, f.stopped
		f.mu.Unlock()
		if set := f.Current(); set != nil && set.Batch >= batch {
			return nil
		}
		if stopped {
			return ErrStopped
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Lacks reports whether MySQL answers, and its history ends before the batch.
func (f *Feed) Lacks(ctx context.Context, batch int64) bool {
	return errors.Is(f.history.Check(ctx, batch), history.ErrNoBatch)
}

// At returns the Set of a batch, with today's lookup rows. For any but a recent one it reads the history.
func (f *Feed) At(ctx context.Context, batch int64) (*ruleset.Set, error) {
	if err := f.Wait(ctx, batch); err != nil {
		return nil, err
	}
	current := f.Current()
	if current.Batch == batch {
		return current, nil
	}
	var set *ruleset.Set
	f.update(func() { set = f.recent[max(batch, 0)%recentSets] })
	if set == nil || set.Batch != batch {
		past := ledger.New(f.empty)
		if err := f.history.Rebuild(ctx, past, batch); err != nil {
			return nil, err
		}
		set = past.Set()
		f.remember(set)
	}
	mirrors := mirror.New(f.source, f.options.Rules.SpillDir, false)
	mirrors.Borrow(current)
	return mirrors.Fill(ctx, set)
}

func (f *Feed) remember(set *ruleset.Set) {
	f.update(func() { f.recent[set.Batch%recentSets] = set })
}

// Health is cheap.
func (f *Feed) Health() Health {
	f.mu.Lock()
	defer f.mu.Unlock()
	health := f.health
	health.Err = cmp.Or(health.Err, f.source.Health().Err, mirror.Join(f.problems))
	return health
}

// LookupProblems says, by name, what is wrong with the source tables of Current's lookups.
func (f *Feed) LookupProblems() map[string]error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.problems
}

// SetProgress gives rule_instances this instance's share of the input.
func (f *Feed) SetProgress(partitions []int32, lagRecords int64) {
	f.update(func() { f.progress = report.Progress{Partitions: slices.Clone(partitions), Lag: &lagRecords} })
}

// Progress returns what SetProgress was last given.
func (f *Feed) Progress() report.Progress {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.progress
}

func (f *Feed) publish(set *ruleset.Set, held int, problems map[string]error) {
	f.update(func() {
		f.current.Store(set)
		f.health.Batch, f.health.Held, f.problems = set.Batch, held, problems
		close(f.changed)
		f.changed = make(chan struct{})
	})
}

func (f *Feed) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}
