// Package audit reads the history and the state of the rules, for people.
//
// It only reads, needs no grant but SELECT, and gives every list a page at a time. A limit of 0
// means all. What it returns holds users' text as it was written: escape it for where it goes.
package audit

import (
	"context"
	"errors"
	"math"

	"github.com/jmoiron/sqlx"

	"rulecast/internal/mysqlconn"
	"rulecast/migrations"
	"rulecast/ruleset/history"
)

// A Reader is safe for concurrent use.
type Reader struct{ db *sqlx.DB }

// New takes a pool from history.Open, and owns it from then on.
func New(db *sqlx.DB) *Reader { return &Reader{db} }

// Open connects, and fails unless the tables have this build's format.
func Open(ctx context.Context, dsn string) (*Reader, error) {
	db, err := history.Open(dsn)
	if err != nil {
		return nil, err
	}
	if err := db.PingContext(ctx); err != nil {
		return nil, errors.Join(mysqlconn.ConnectError(err), db.Close())
	}
	if err := migrations.Check(ctx, db.DB); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return New(db), nil
}

// Close frees the connections.
func (r *Reader) Close() error { return r.db.Close() }

// Newest returns the number of the last batch, or 0.
func (r *Reader) Newest(ctx context.Context) (int64, error) { return history.New(r.db).Newest(ctx) }

// list never returns a nil slice, so that JSON has an array.
func list[T any](ctx context.Context, r *Reader, query string, args ...any) ([]T, error) {
	rows := []T{}
	err := r.db.SelectContext(ctx, &rows, query, args...)
	return rows, err
}

func orAll(limit int) int {
	if limit == 0 {
		return math.MaxInt
	}
	return limit
}
