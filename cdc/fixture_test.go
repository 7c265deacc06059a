package cdc_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"rulecast/cdc"
	"rulecast/integration/servers/servertest"
)

const patience = time.Minute

// A fixture is a database, and a Source on it.
type fixture struct {
	*servertest.Database
	t      testing.TB
	source *cdc.Source
}

func newFixture(t testing.TB, schema string) *fixture {
	db := servertest.NewDatabase(t)
	db.MustExec(schema)
	return open(t, db, db.DSN)
}

func open(t testing.TB, db *servertest.Database, dsn string) *fixture {
	source, err := cdc.Open(dsn)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, source.Close()) })
	return &fixture{db, t, source}
}

func (f *fixture) tables(names ...string) (tables []cdc.Table) {
	for _, name := range names {
		tables = append(tables, f.source.Table(name))
	}
	return tables
}

func (f *fixture) head() cdc.Position {
	head, err := f.source.Head(f.t.Context())
	require.NoError(f.t, err)
	return head
}

func (f *fixture) snapshot(names ...string) (rows []string) {
	_, err := f.source.Snapshot(f.t.Context(), f.tables(names...), func(_ cdc.Table, row cdc.Row) error {
		rows = append(rows, string(row.AppendJSON(nil)))
		return nil
	})
	require.NoError(f.t, err)
	return rows
}

// A tail is a running Follow.
type tail struct {
	t            testing.TB
	serverID     uint32
	transactions chan *cdc.Transaction
	stop         func()
}

func (f *fixture) follow(from cdc.Position, names ...string) *tail {
	ctx, cancel := context.WithCancel(f.t.Context())
	transactions, done := make(chan *cdc.Transaction), make(chan struct{})
	serverID := servertest.ServerID()
	go func() {
		defer close(done)
		err := f.source.Follow(ctx, serverID, from, f.tables(names...), func(tx *cdc.Transaction) error {
			select {
			case transactions <- tx:
			case <-ctx.Done():
			}
			return nil
		})
		if ctx.Err() == nil {
			f.t.Errorf("Follow ended: %v", err)
		}
	}()
	stop := func() { cancel(); <-done }
	f.t.Cleanup(stop)
	return &tail{f.t, serverID, transactions, stop}
}

func (tl *tail) await(wanted func(*cdc.Transaction) bool) *cdc.Transaction {
	tl.t.Helper()
	for timeout := time.After(patience); ; {
		select {
		case tx := <-tl.transactions:
			if wanted(tx) {
				return tx
			}
		case <-timeout:
			tl.t.Fatal("no such transaction came")
		}
	}
}

func (tl *tail) next() *cdc.Transaction {
	tl.t.Helper()
	return tl.await(func(tx *cdc.Transaction) bool { return !tx.Idle() })
}

// expect compares the next transactions with their summaries.
func (tl *tail) expect(summaries ...string) {
	tl.t.Helper()
	for _, want := range summaries {
		tx := tl.next()
		require.Equal(tl.t, want, summary(tx), tx.Reason)
	}
}

// summary reads like "+a(1,2) -a(3,4) ?b": rows that came, rows that went, tables in doubt.
func summary(tx *cdc.Transaction) string {
	var parts []string
	for change := range tx.Changes() {
		for i, row := range []cdc.Row{change.Before, change.After} {
			if row.Exists() {
				values := strings.ReplaceAll(strings.Trim(fmt.Sprintf("%s", row.Values), "[]"), " ", ",")
				parts = append(parts, fmt.Sprintf("%c%s(%s)", "-+"[i], change.Table.Name, values))
			}
		}
	}
	for _, table := range tx.Doubt {
		parts = append(parts, "?"+table.Name)
	}
	if tx.Gap {
		parts = append(parts, "gap")
	}
	return strings.Join(parts, " ")
}
