// Package cdc turns a MySQL or MariaDB binlog into whole, committed transactions of named rows.
//
// A Position always ends a transaction, so resuming from one never splits or repeats any. A row is
// delivered only if the binlog tells it exactly, under the columns that its table had at the time.
// Otherwise the table is in doubt, and the receiver reads it again. What the binlog does not show at
// all (sql_log_bin=0, foreign-key cascades) only a comparison with the table can find.
package cdc

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"sync"
	"time"

	driver "github.com/go-sql-driver/mysql"

	"rulecast/internal/mysqlconn"
)

const idleConns = 4

// A Source is one server. It is safe for concurrent use, with one Follow at a time.
type Source struct {
	config *driver.Config
	db     *sql.DB
	claim  claim
	within *sql.Conn // see ReadWithin

	// layouts holds the digest of each Table's layout as last read. Through it, a read of the table
	// tells the stream of DDL that was not logged.
	layouts sync.Map

	mu     sync.Mutex
	health Health
}

// Health is the state of the binlog stream.
type Health struct {
	Heard time.Time // when the server last sent an event or a heartbeat; zero if it never has
	Err   error     // why the stream is down; nil once it flows again
}

// Open takes a go-sql-driver DSN, and does not connect yet.
func Open(dsn string) (*Source, error) {
	config, err := mysqlconn.Parse(dsn)
	if err != nil {
		return nil, err
	}
	config.Params["innodb_lock_wait_timeout"] = "2"
	config.Params["lock_wait_timeout"] = "2"
	config.Params["sql_quote_show_create"] = "1"
	db, err := mysqlconn.Open(config)
	if err != nil {
		return nil, err
	}
	db.SetMaxIdleConns(idleConns)
	db.SetConnMaxIdleTime(time.Minute)
	return &Source{config: config, db: db}, nil
}

// ReadWithin makes Read and Columns see what an open transaction sees, its own changes included.
// They then change that session's time zone and sql_mode. It must be in utf8mb4, with parseTime off.
// Call it before any other method, and use the Source for nothing else.
func (s *Source) ReadWithin(transaction *sql.Conn) { s.within = transaction }

// Close frees the connections and the server-id. Call it after Follow has returned.
func (s *Source) Close() error {
	s.claim.release()
	return s.db.Close()
}

// Table reads "schema.table", or "table" in the DSN's database. Either part may be in backticks.
func (s *Source) Table(name string) Table {
	schema, table, qualified := strings.Cut(name, ".")
	if !qualified {
		schema, table = s.config.DBName, name
	}
	return Table{strings.Trim(schema, "`"), strings.Trim(table, "`")}
}

// Health tells how the binlog stream is doing.
func (s *Source) Health() Health {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.health
}

func (s *Source) updateHealth(update func(*Health)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	update(&s.health)
}

// dropIdleConns forgets connections that may be half-open, or lead to the server before a failover.
func (s *Source) dropIdleConns() {
	s.db.SetMaxIdleConns(0)
	s.db.SetMaxIdleConns(idleConns)
}

// An isolation says what a transaction sees of tables, and on MySQL of information_schema too.
type isolation struct{ level, start string }

var (
	asOfStart     = isolation{"REPEATABLE READ", "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"}
	asOfEachQuery = isolation{"READ COMMITTED", "START TRANSACTION READ ONLY"}
)

func inTransaction(ctx context.Context, conn *sql.Conn, view isolation, do func() error) (err error) {
	if _, err := conn.ExecContext(ctx, "SET TRANSACTION ISOLATION LEVEL "+view.level); err != nil {
		return err
	}
	defer func() {
		if _, ended := conn.ExecContext(context.WithoutCancel(ctx), "ROLLBACK"); err == nil {
			err = ended
		}
	}()
	if _, err := conn.ExecContext(ctx, view.start); err != nil {
		return err
	}
	return do()
}

// queryText returns a small result as text, with "" for NULL.
func queryText(ctx context.Context, conn *sql.Conn, query string, args ...any) (result [][]string, err error) {
	err = queryRaw(ctx, conn, query, args, func(values []sql.RawBytes) error {
		row := make([]string, len(values))
		for i, value := range values {
			row[i] = string(value)
		}
		result = append(result, row)
		return nil
	})
	return result, err
}

// queryRaw streams a result. The values, nil for NULL, are valid until visit returns.
func queryRaw(ctx context.Context, conn *sql.Conn, query string, args []any, visit func([]sql.RawBytes) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rows, err := conn.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return err
	}
	values := make([]sql.RawBytes, len(names))
	targets := make([]any, len(names))
	for i := range values {
		targets[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		if err := visit(values); err != nil {
			cancel() // or Close would read all the rest
			return err
		}
	}
	return rows.Err()
}

// errorCode is the server's number for a query's error, or 0.
func errorCode(err error) uint16 {
	if refusal, ok := errors.AsType[*driver.MySQLError](err); ok {
		return refusal.Number
	}
	return 0
}
