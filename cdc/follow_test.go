package cdc_test

import (
	"errors"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"rulecast/cdc"
	"rulecast/integration/servers"
	"rulecast/integration/servers/servertest"
)

const threeTables = `
	CREATE TABLE a (id INT PRIMARY KEY, n INT); CREATE TABLE b LIKE a; CREATE TABLE other LIKE a;
	CREATE TABLE plain (id INT) ENGINE=MyISAM`

// TestWhatEachChangeTells pins how little is doubted, which the black-box tests cannot see.
// Each script runs on one connection, and ends with a plain insert that shows the stream goes on.
func TestWhatEachChangeTells(t *testing.T) {
	for name, c := range map[string]struct {
		script          string
		want, onMariaDB []string
	}{
		"one transaction": {
			script: "BEGIN; INSERT INTO a VALUES (1,1), (2,2); INSERT INTO other VALUES (1,1); SAVEPOINT s; INSERT INTO b VALUES (3,3);" +
				"UPDATE a SET n = 9 WHERE id = 1; DELETE FROM a WHERE id = 2; COMMIT",
			want: []string{"+a(1,1) +a(2,2) +b(3,3) -a(1,1) +a(1,9) -a(2,2)"},
		},
		"what concerns no followed table": {
			script: "INSERT INTO other VALUES (1,1); TRUNCATE other; CREATE TABLE a_copy (id INT); ANALYZE TABLE a;" +
				"CREATE VIEW v AS SELECT * FROM a; CREATE TRIGGER t BEFORE INSERT ON a FOR EACH ROW SET @x = 1;" +
				"SET binlog_format = STATEMENT; UPDATE other SET n = 1; SET binlog_format = ROW",
		},
		"MyISAM":       {script: "INSERT INTO plain VALUES (1)", want: []string{"+plain(1)"}},
		"truncate":     {script: "TRUNCATE a", want: []string{"?a"}},
		"rename onto":  {script: "DROP TABLE a; RENAME TABLE other TO a", want: []string{"?a", "?a"}},
		"create as":    {script: "DROP TABLE a; CREATE TABLE a AS SELECT * FROM other", want: []string{"?a", "?a"}},
		"statement":    {script: "SET binlog_format = STATEMENT; INSERT INTO a VALUES (1,1); SET binlog_format = ROW", want: []string{"?a"}},
		"minimal rows": {script: "SET binlog_row_image = MINIMAL; INSERT INTO a (id) VALUES (1); SET binlog_row_image = FULL", want: []string{"?a"}},
		"XA commit":    {script: "XA START 'c'; INSERT INTO a VALUES (1,1); XA END 'c'; XA PREPARE 'c'; XA COMMIT 'c'", want: []string{"+a(1,1)"}},
		"XA rollback":  {script: "XA START 'r'; INSERT INTO a VALUES (1,1); XA END 'r'; XA PREPARE 'r'; XA ROLLBACK 'r'"},
		"XA in one phase": {
			script: "XA START 'o'; INSERT INTO a VALUES (1,1); XA END 'o'; XA COMMIT 'o' ONE PHASE",
			want:   []string{"+a(1,1)"},
		},
		"rollback to a savepoint": {
			script: "BEGIN; INSERT INTO a VALUES (1,1); SAVEPOINT s; INSERT INTO a VALUES (2,2);" +
				"CREATE TEMPORARY TABLE t (id INT); ROLLBACK TO s; COMMIT",
			want: []string{"+a(1,1)"}, onMariaDB: []string{"?a"},
		},
		"compressed": {
			script: "SET /*!80020 binlog_transaction_compression = ON, */ @x = 1; INSERT INTO a VALUES (1,1)",
			want:   []string{"+a(1,1)"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, threeTables)
			if c.onMariaDB != nil && f.Server.MariaDB {
				c.want = c.onMariaDB
			}
			tail := f.follow(f.head(), "a", "b", "plain")
			f.MustExec(c.script + "; INSERT INTO b VALUES (7,7)")
			tail.expect(append(c.want, "+b(7,7)")...)
		})
	}
}

func TestOldRowsNeverGetNewNames(t *testing.T) {
	f := newFixture(t, threeTables)
	from := f.head()
	f.MustExec(`INSERT INTO a VALUES (1,10); INSERT INTO b VALUES (1,10);
		ALTER TABLE a MODIFY n INT FIRST; INSERT INTO a (id, n) VALUES (2,20)`)
	tail := f.follow(from, "a", "b")
	tail.expect("?a", "+b(1,10)", "?a", "+a(20,2)")

	f.MustExec("ALTER TABLE a ADD m INT DEFAULT 5")
	tail.expect("?a")
	f.MustExec("INSERT INTO a (id, n) VALUES (3,30)")
	tail.expect("+a(30,3,5)")

	f.MustExec("SET sql_log_bin = 0; ALTER TABLE a DROP m; SET sql_log_bin = 1; INSERT INTO a (id, n) VALUES (4,40)")
	tail.expect("?a")
	f.MustExec("INSERT INTO a (id, n) VALUES (5,50)")
	tail.expect("+a(50,5)")

	// Rows still fit after this one, so only a read of the table can reveal it.
	f.MustExec("SET sql_log_bin = 0; ALTER TABLE a MODIFY id INT FIRST; SET sql_log_bin = 1")
	f.snapshot("a")
	f.MustExec("INSERT INTO a (id, n) VALUES (6,60)")
	tail.expect("?a")
}

func TestTransactionTellsItsOrigin(t *testing.T) {
	f := newFixture(t, threeTables)
	from, before := f.head(), time.Now().Truncate(time.Second)
	tail := f.follow(from, "a")
	if !f.Server.MariaDB {
		f.SetMaxOpenConns(1)
		f.MustExec("SET binlog_rows_query_log_events = ON")
	}
	f.MustExec("BEGIN; INSERT INTO other VALUES (1,1); INSERT INTO a VALUES (1,1); COMMIT")
	tx := tail.next()
	require.Equal(t, []string{"INSERT INTO a VALUES (1,1)"}, tx.Statements)
	require.WithinRange(t, tx.CommittedAt, before, time.Now())
	require.Equal(t, from.Offset, tx.Start)
	require.Equal(t, f.head(), tx.Position)
	require.False(t, from.Covers(tx.Position))
}

func TestResumeAndIdleProgress(t *testing.T) {
	for name, gtid := range map[string]bool{"by offset": false, "by GTID": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := servers.MySQLOptions{GTID: gtid}
			if !gtid {
				options.Flags = []string{"--loose-gtid-mode=OFF"}
			}
			db := servertest.NewDatabaseOn(t, servertest.MySQL(t, options))
			db.MustExec(threeTables)
			f := open(t, db, db.DSN)
			tail := f.follow(f.head(), "a")
			f.MustExec("INSERT INTO a VALUES (1,1); FLUSH BINARY LOGS; INSERT INTO a VALUES (2,2)")
			first := tail.next()
			require.Equal(t, gtid || db.Server.MariaDB, first.GTID != "")
			tail.stop()

			tail = f.follow(first.Position, "a")
			tail.expect("+a(2,2)")
			f.MustExec("INSERT INTO other VALUES (1,1); FLUSH BINARY LOGS")
			head := f.head()
			tail.await(func(tx *cdc.Transaction) bool { return tx.Position.File == head.File && tx.Position.Covers(head) })
			require.WithinDuration(t, time.Now(), f.source.Health().Heard, patience)
		})
	}
}

func TestFollowReturnsTheReceiversError(t *testing.T) {
	f := newFixture(t, threeTables)
	from, enough := f.head(), errors.New("enough")
	f.MustExec("INSERT INTO a VALUES (1,1)")
	err := f.source.Follow(t.Context(), servertest.ServerID(), from, f.tables("a"), func(*cdc.Transaction) error { return enough })
	require.ErrorIs(t, err, enough)
}

func TestBigTransactionIsPacked(t *testing.T) {
	const rows = 100_000
	f := newFixture(t, threeTables+"; INSERT INTO other VALUES (0,0), (1,0), (2,0), (3,0), (4,0), (5,0), (6,0), (7,0), (8,0), (9,0)")
	tail := f.follow(f.head(), "a")
	before := liveHeap()
	f.MustExec(`INSERT INTO a SELECT v.id + 10 * (w.id + 10 * (x.id + 10 * (y.id + 10 * z.id))), 1
		FROM other v, other w, other x, other y, other z`)
	tx := tail.next()
	require.Less(t, liveHeap()-before, int64(rows*30))
	count := 0
	for range tx.Changes() {
		count++
	}
	require.Equal(t, rows, count)
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// BenchmarkCommitToDelivery times from sending an autocommitted UPDATE to having its transaction.
func BenchmarkCommitToDelivery(b *testing.B) {
	f := newFixture(b, threeTables+"; INSERT INTO a VALUES (1,0)")
	tail := f.follow(f.head(), "a")
	for b.Loop() {
		f.MustExec("UPDATE a SET n = n + 1")
		tail.next()
	}
}
