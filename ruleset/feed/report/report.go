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
	// restFactor keeps tens of thousands of busy rules from loading the server.
	restFactor  = 30
	longestRest = 30 * time.Second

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

	counts    counts
	sightings sightings
	notes     map[string]note // as last written, by rule; nil until they have been read
}

// New takes a pool from history.Open, and an Instance that has a Set.
func New(db *sqlx.DB, instance Instance, options Options) *Reporter {
	return &Reporter{
		db: db, instance: instance, options: options, started: time.Now(),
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
	for failing := false; ctx.Err() == nil; {
		started := time.Now()
		err := r.writeStats(lasting)
		rest := min(restFactor*time.Since(started), longestRest)
		if failing = logOnce(ctx, "rule_status", err, failing); failing {
			rest = 0
		}
		pause.For(ctx, max(statsEvery, rest))
	}
	loops.Wait()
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
	if err := r.writeCounts(ctx, set); err != nil {
		return err
	}
	if err := r.shareSightings(ctx, set); err != nil {
		return err
	}
	return r.writeNotes(ctx, set)
}

// upsert writes rows in chunks, and calls written for each once it is committed.
func upsert[T any](ctx context.Context, db *sqlx.DB, into, onDuplicate string, rows []T, values func(T) []any, written func(T)) error {
	const chunkRows = 500
	for chunk := range slices.Chunk(rows, chunkRows) {
		var args []any
		for _, row := range chunk {
			args = append(args, values(row)...)
		}
		query := "INSERT INTO " + into + " VALUES " + history.Tuples(len(args)/len(chunk), args) + " ON DUPLICATE KEY UPDATE " + onDuplicate
		if _, err := db.ExecContext(ctx, query, args...); err != nil {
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
