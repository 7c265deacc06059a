package cdc_test

import (
	"context"
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"rulecast/cdc"
)

// keepCounting has four writers raise their own row of both tables, one step a transaction, until the test ends.
func keepCounting(f *fixture) {
	ctx, stop := context.WithCancel(context.Background())
	var writers errgroup.Group
	for id := range 4 {
		f.MustExec(fmt.Sprintf("INSERT INTO a VALUES (%d, 0); INSERT INTO b VALUES (%[1]d, 0)", id))
		writers.Go(func() (err error) {
			for ctx.Err() == nil && err == nil {
				_, err = f.Exec(fmt.Sprintf("BEGIN; UPDATE a SET n = n + 1 WHERE id = %d; UPDATE b SET n = n + 1 WHERE id = %[1]d; COMMIT", id))
			}
			return err
		})
	}
	f.t.Cleanup(func() {
		stop()
		require.NoError(f.t, writers.Wait())
	})
}

// counters holds n by table and id.
type counters map[string]int

func counterOf(table cdc.Table, row cdc.Row) (key string, n int, err error) {
	n, err = strconv.Atoi(string(row.Value("N")))
	return table.Name + string(row.Value("id")), n, err
}

func (c counters) visit(table cdc.Table, row cdc.Row) error {
	key, n, err := counterOf(table, row)
	c[key] = n
	return err
}

// firstSeen follows the binlog until it has told what every counter was at from.
func firstSeen(f *fixture, from cdc.Position) counters {
	tail, first := f.follow(from, "a", "b"), counters{}
	defer tail.stop()
	for len(first) < 8 {
		for change := range tail.next().Changes() {
			key, n, err := counterOf(change.Table, change.Before)
			require.NoError(f.t, err)
			if _, seen := first[key]; !seen {
				first[key] = n
			}
		}
	}
	return first
}

func TestReadsMeetTheBinlogUnderLoad(t *testing.T) {
	f := newFixture(t, threeTables)
	keepCounting(f)
	for range 10 {
		exact := counters{}
		at, err := f.source.Snapshot(t.Context(), f.tables("a", "b"), exact.visit)
		require.NoError(t, err)
		require.Equal(t, firstSeen(f, at), exact)

		scanned := counters{}
		span, err := f.source.Scan(t.Context(), f.tables("a", "b"), scanned.visit)
		require.NoError(t, err)
		for key, n := range firstSeen(f, span.From) {
			require.GreaterOrEqual(t, scanned[key], n, "a change is in neither the scan nor the binlog after it")
		}
	}
}

func TestReadsAndWritersDoNotWaitForEachOther(t *testing.T) {
	f := newFixture(t, threeTables+"; INSERT INTO a VALUES (1,1), (2,2)")
	uncommitted, err := f.Begin()
	require.NoError(t, err)
	_, err = uncommitted.Exec("UPDATE a SET n = 9 WHERE id = 2")
	require.NoError(t, err)

	seen := counters{}
	_, err = f.source.Scan(t.Context(), f.tables("a"), func(table cdc.Table, row cdc.Row) error {
		f.MustExec("UPDATE a SET n = 5 WHERE id = 1")
		return seen.visit(table, row)
	})
	require.NoError(t, err)
	require.Equal(t, counters{"a1": 1, "a2": 2}, seen)

	rows := f.snapshot("a")
	require.Equal(t, []string{`{"id":1,"n":5}`, `{"id":2,"n":2}`}, rows)
	require.NoError(t, uncommitted.Rollback())
}

func TestMissingTable(t *testing.T) {
	f := newFixture(t, threeTables)
	const odd = "it's `odd`; DROP TABLE a"
	table := cdc.Table{Schema: f.Name, Name: odd}
	_, err := f.source.Columns(t.Context(), table)
	require.ErrorIs(t, err, cdc.ErrNoTable)
	require.ErrorIs(t, f.source.Read(t.Context(), []cdc.Table{table}, nil), cdc.ErrNoTable)

	tail := f.follow(f.head(), odd)
	f.MustExec("CREATE TABLE `it's ``odd``; DROP TABLE a` (`a``b` INT)")
	tail.expect("?" + odd)
	columns, err := f.source.Columns(t.Context(), table)
	require.NoError(t, err)
	require.Equal(t, []string{"a`b"}, columns)
}
