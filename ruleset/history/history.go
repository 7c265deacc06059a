// Package history keeps RuleBatches in MySQL, and reads them back.
//
// A batch is recorded whole or not at all, with its verdict and its place in the binlog, and only
// right after the one before it. Of several writers of one batch exactly one succeeds, so the
// history is gapless and the same however many instances write it.
package history

import (
	"context"
	"errors"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jmoiron/sqlx"

	"rulecast/cdc"
	"rulecast/internal/mysqlconn"
	"rulecast/ruleset/ledger"
)

const idleConns = 3

// Open returns a pool for the tables of the DSN's database, and does not connect yet. Whatever the
// DSN says, times scan as time.Time in UTC, text is utf8mb4, and a query may hold several statements.
func Open(dsn string) (*sqlx.DB, error) {
	config, err := mysqlconn.Parse(dsn)
	if err != nil {
		return nil, err
	}
	config.MultiStatements = true // so that a batch is one round trip
	config.ParseTime = true
	config.Params["innodb_lock_wait_timeout"] = "10"
	config.Params["wait_timeout"] = "20" // an instance that freezes in the middle of a batch must not hold up the others
	db, err := mysqlconn.Open(config)
	if err != nil {
		return nil, err
	}
	db.SetMaxIdleConns(idleConns)
	db.SetConnMaxIdleTime(10 * time.Second)
	return sqlx.NewDb(db, "mysql"), nil
}

// A History is the batches of one database. It is safe for concurrent use.
type History struct{ db *sqlx.DB }

// New takes a pool from Open.
func New(db *sqlx.DB) *History { return &History{db} }

// A Source says how a batch's changes were found.
type Source string

// The values of rule_batches.source.
const (
	Binlog   Source = "binlog"
	Snapshot Source = "snapshot"
)

// An Origin is where a batch comes from.
type Origin struct {
	Source Source
	Gap    bool   // it stands for transactions that the binlog could not show
	Reason string // why the tables were read
	// Position is where the tables were as the batch has them.
	Position    cdc.Position
	Start       uint32 // where in Position's file the transaction begins; 0 if unknown
	GTID        string
	CommittedAt time.Time // zero: now
	Author      string
	Statements  []string
}

// A Mark says that the tables at a position of the binlog were as a batch has them.
type Mark struct {
	Batch    int64
	Position cdc.Position
}

// A Record is a batch as it was read back. Its Entries are fetched when they are called.
type Record struct {
	ledger.RuleBatch
	Position    cdc.Position
	CommittedAt time.Time
}

// Newest returns the number of the last batch, or 0.
func (h *History) Newest(ctx context.Context) (batch int64, err error) {
	err = h.db.GetContext(ctx, &batch, "SELECT COALESCE(MAX(id), 0) FROM rule_batches")
	return batch, err
}

func errorCode(err error) uint16 {
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return refusal.Number
	}
	return 0
}

// IsDenied reports whether the account lacks a grant on a table.
func IsDenied(err error) bool { return errorCode(err) == errTableAccess }

// IsLockWait reports whether a write gave up waiting for another's transaction.
func IsLockWait(err error) bool { return errorCode(err) == errLockWait }
