// Package report writes what only a running instance knows into rule_instances and rule_status.
//
// Hits are written as increments, so they add up over instances and restarts. Nothing here is on
// the way of a rule or an event: a write that fails is tried again later.
package report

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jmoiron/sqlx"

	"rulecast/internal/pause"
	"rulecast/ruleset"
	"rulecast/ruleset/history"
)

const (
	beatEvery = 2 * time.Second
	// beatPause bounds how often new batches bring a beat forward.
	beatPause = 100 * time.Millisecond

	statsEvery = time.Second
	// Tens of thousands of rows go out as a trickle. In a burst they would hold up the server, and
	// the rule changes that come through the same binlog.
	trickleRows  = 100
	tricklePause = 25 * time.Millisecond
	farewellRows = 500

	farewellTimeout = 3 * time.Second
)

// An Instance is what is reported on. Its methods are safe for concurrent use.
type Instance interface {
	Current() *ruleset.Set
	Changed() <-chan struct{}
	LookupProblems() map[string]error
	Progress() Progress
}

// Progress is an instance's share of the input. It is zero without Kafka.
type Progress struct {
	Partitions []int32
	Lag        *int64
}

// Traffic tells what the instance's events have had.
type Traffic interface {
	Events() int64
	SawField(dotted string) bool
	SawType(name string) bool
}

// Coverage tells from which event time on the instance has seen all events of a series.
type Coverage interface {
	CoveredSince(series uint64) (micros int64, ok bool)
}

// Options name the instance. Traffic and Coverage may be nil.
type Options struct {
	Name     string
	ServerID uint32
	Traffic  Traffic
	Coverage Coverage
}

// A Reporter writes one instance's reports.
type Reporter struct {
	db       *sqlx.DB
	instance Instance
	options  Options
	started  time.Time
	empty    *ruleset.Set

	pace      pace // of the round under way
	census    census
	counts    counts
	sightings sightings

	notes map[string]note // as last written, by rule; nil until they have been read
	// The notes are up to date for the rules of this Set, given these causes.
	noted  *ruleset.Set
	causes causes
}

// A pace says how fast a round goes.
type pace struct {
	*pause.Pacer
	chunkRows int
	rest      func() error // between chunks; an error ends the round
}

// New takes a pool from history.Open, and an Instance that has a Set.
func New(db *sqlx.DB, instance Instance, options Options) *Reporter {
	empty := ruleset.Empty(instance.Current().Options)
	return &Reporter{
		db: db, instance: instance, options: options, started: time.Now(), empty: empty, noted: empty,
		census: census{set: empty, types: map[string]int{}, lists: map[string]int{}},
		counts: counts{}, sightings: sightings{known: map[subject]bool{}, since: map[subject]int64{}},
	}
}

// Run reports until ctx ends. It then writes the last counts, and takes the instance off the list.
func (r *Reporter) Run(ctx context.Context) {
	var loops sync.WaitGroup
	loops.Go(func() {
		for failing := false; ctx.Err() == nil; {
			changed := r.instance.Changed()
			failing = logOnce(ctx, "rule_instances", r.beat(ctx), failing)
			pause.For(ctx, beatPause)
			pause.Until(ctx, changed, beatEvery)
		}
	})
	// A write that is cut short may count all the same, and would be made twice.
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(farewellTimeout, cancel) })()
	// A stop ends the round under way, so that the last one gets to the counts at once.
	rest := func() error {
		pause.For(ctx, tricklePause)
		return ctx.Err()
	}
	for failing := false; ctx.Err() == nil; pause.For(ctx, statsEvery) {
		r.pace = pace{pause.NewPacer(ctx), trickleRows, rest}
		failing = logOnce(ctx, "rule_status", r.writeStats(lasting), failing)
	}
	loops.Wait()
	r.pace = pace{pause.NewPacer(ctx), farewellRows, func() error { return nil }}
	logOnce(lasting, "rule_status", r.writeStats(lasting), false)
	_, err := r.db.ExecContext(lasting, "DELETE FROM rule_heartbeats WHERE server_id = ?", r.options.ServerID)
	logOnce(lasting, "rule_instances", err, false)
}

func (r *Reporter) beat(ctx context.Context) error {
	progress := r.instance.Progress()
	partitions := strings.Trim(strings.ReplaceAll(fmt.Sprint(slices.Sorted(slices.Values(progress.Partitions))), " ", ","), "[]")
	_, err := r.db.ExecContext(ctx, `
		INSERT INTO rule_heartbeats (server_id, name, batch, partitions, lag_records, started_at) VALUES (?, LEFT(?, 255), ?, ?, ?, ?)
		ON DUPLICATE KEY UPDATE name = VALUES(name), batch = VALUES(batch), partitions = VALUES(partitions),
			lag_records = VALUES(lag_records), started_at = VALUES(started_at), seen_at = NOW(3)`,
		r.options.ServerID, r.options.Name, r.instance.Current().Batch,
		sql.NullString{String: partitions, Valid: progress.Lag != nil}, progress.Lag, r.started)
	return err
}

func (r *Reporter) writeStats(ctx context.Context) error {
	set := r.instance.Current()
	r.follow(set)
	if err := r.writeCounts(ctx); err != nil {
		return err
	}
	if err := r.shareSightings(ctx, set); err != nil {
		return err
	}
	return r.writeNotes(ctx, set)
}

// upsert writes rows in chunks, and calls written for each once it is committed.
func upsert[T any](ctx context.Context, r *Reporter, into, onDuplicate string, rows []T, values func(T) []any, written func(T)) error {
	var args []any
	for chunk := range slices.Chunk(rows, r.pace.chunkRows) {
		if len(args) > 0 {
			if err := r.pace.rest(); err != nil {
				return err
			}
		}
		args = args[:0]
		for _, row := range chunk {
			args = append(args, values(row)...)
		}
		query := "INSERT INTO " + into + " VALUES " + history.Tuples(len(args)/len(chunk), args) + " ON DUPLICATE KEY UPDATE " + onDuplicate
		if _, err := r.db.ExecContext(ctx, query, args...); err != nil {
			return err
		}
		for _, row := range chunk {
			written(row)
		}
	}
	return nil
}

// timestamp brings an event time into the range of a TIMESTAMP column. Zero is NULL.
func timestamp(micros int64) sql.NullTime {
	const first, last = 1e6, (1<<31 - 1) * 1e6
	return sql.NullTime{Time: time.UnixMicro(min(max(micros, first), last)), Valid: micros != 0}
}

// logOnce reports whether there is an error, and logs it unless the last try failed too.
func logOnce(ctx context.Context, table string, err error, failing bool) bool {
	if err != nil && !failing && ctx.Err() == nil {
		slog.Warn("cannot write "+table, "error", err.Error())
	}
	return err != nil
}
