package cdc

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
)

// A Visitor takes a table's rows one by one. The row is valid until it returns.
type Visitor func(Table, Row) error

// A Span is a stretch of the binlog. A view taken in it has all that From covers, and nothing past To.
type Span struct{ From, To Position }

// Read visits the tables as of one moment. It takes no row locks, and needs only SELECT.
func (s *Source) Read(ctx context.Context, tables []Table, visit Visitor) error {
	_, err := withServer(ctx, s, func(srv *server) (struct{}, error) {
		if s.within != nil {
			return struct{}{}, srv.readTables(ctx, tables, visit)
		}
		return struct{}{}, inTransaction(ctx, srv.conn, asOfStart, func() error { return srv.readTables(ctx, tables, visit) })
	})
	return err
}

// Scan is Read, and tells where in the binlog that moment lies. Applying the transactions after From
// to the rows, as upserts and deletes, converges on the tables.
func (s *Source) Scan(ctx context.Context, tables []Table, visit Visitor) (Span, error) {
	return withServer(ctx, s, func(srv *server) (span Span, err error) {
		err = srv.view(ctx, func(in Span, _ bool) error {
			span = in
			return srv.readTables(ctx, tables, visit)
		})
		return span, err
	})
}

// quietAttempts is how often Snapshot looks for a moment without commits before it makes one.
const quietAttempts = 20

var errBusy = errors.New("a transaction committed meanwhile")

// Snapshot visits the tables exactly as they were at the returned Position.
//
// It takes no locks if it finds a moment at which nothing commits. Otherwise it holds the tables'
// writers off while it takes its view, though not while it reads, and fails if a writer keeps it
// waiting for two seconds. After an error, drop the rows and try again.
func (s *Source) Snapshot(ctx context.Context, tables []Table, visit Visitor) (Position, error) {
	return withServer(ctx, s, func(srv *server) (at Position, err error) {
		for range quietAttempts {
			err = srv.view(ctx, func(span Span, settled bool) error {
				if at = span.From; span.From != span.To {
					return errBusy
				} else if !settled {
					return errUnsettled
				}
				return srv.readTables(ctx, tables, visit)
			})
			if !errors.Is(err, errBusy) {
				break
			}
		}
		if !errors.Is(err, errBusy) && !errors.Is(err, errUnsettled) {
			return at, err
		}
		locks, err := s.lock(ctx, srv, tables)
		if err != nil {
			return at, err
		}
		defer locks.Rollback() //nolint:errcheck // Only for the paths that fail before the Rollback below.
		err = srv.view(ctx, func(span Span, _ bool) error {
			at = span.From
			if err := locks.Rollback(); err != nil {
				return err
			}
			return srv.readTables(ctx, tables, visit)
		})
		return at, err
	})
}

var errUnsettled = errors.New("commits stay in flight")

// lock share-locks every row and gap of the tables, in a transaction of its own.
func (s *Source) lock(ctx context.Context, srv *server, tables []Table) (*sql.Tx, error) {
	tx, err := s.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead})
	if err != nil {
		return nil, err
	}
	for _, table := range tables {
		// Counting along a secondary index would lock only that index.
		if _, err := tx.ExecContext(ctx, "SELECT COUNT(*) FROM "+table.quoted()+" USE INDEX () LOCK IN SHARE MODE"); err != nil {
			return nil, errors.Join(srv.explainTableError(ctx, table, err), tx.Rollback())
		}
	}
	return tx, nil
}

// view runs read in a transaction whose moment lies in span; surely so if settled.
func (s *server) view(ctx context.Context, read func(span Span, settled bool) error) error {
	from, settled, err := s.settledHead(ctx)
	if err != nil {
		return err
	}
	return inTransaction(ctx, s.conn, asOfStart, func() error {
		to, err := s.head(ctx)
		if err != nil {
			return err
		}
		return read(Span{from, to}, settled)
	})
}

func (s *server) readTables(ctx context.Context, tables []Table, visit Visitor) error {
	for _, table := range tables {
		l, err := s.layout(ctx, table)
		if err != nil {
			return err
		}
		row := Row{l.names, make([]json.RawMessage, len(l.names))}
		err = queryRaw(ctx, s.conn, l.selectAll(table), nil, func(texts []sql.RawBytes) (err error) {
			for i, text := range texts {
				if row.Values[i], err = l.columns[i].appendNormal(row.Values[i][:0], text); err != nil {
					return fmt.Errorf("column %s: %w", l.names[i], err)
				}
			}
			return visit(table, row)
		})
		if err != nil {
			return s.explainTableError(ctx, table, err)
		}
	}
	return nil
}
