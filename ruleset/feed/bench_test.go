package feed_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"rulecast/integration/servers/servertest"
	"rulecast/ruleset/feed"
)

// numbers is a derived table whose column n counts from 0, up to a million.
func numbers(count int) string {
	return fmt.Sprintf(`(WITH RECURSIVE d (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM d WHERE i < 999)
		SELECT a.i * 1000 + b.i AS n FROM d a, d b WHERE a.i * 1000 + b.i < %d) numbers`, count)
}

func insertRules(db *servertest.Database, count int) {
	db.MustExec("INSERT INTO rules (id, expr) SELECT CONCAT('r', n), CONCAT('merchant = ', n, ' AND amount > 100') FROM " + numbers(count))
}

func insertList(db *servertest.Database, count int) {
	db.MustExec("INSERT INTO lists (list, value) SELECT 'devices', CONCAT('d', n) AS value FROM " + numbers(count) + " ORDER BY value")
}

// The time runs from the return of COMMIT to the new Set.
func BenchmarkCommitToLive(b *testing.B) {
	const editRule, addListRow = "UPDATE rules SET priority = ? WHERE id = 'r1'", "INSERT INTO lists (list, value) VALUES ('devices', ?)"
	for _, c := range []struct {
		rules, listRows int
		change          string
	}{{20, 0, editRule}, {50_000, 0, editRule}, {20, 1_000_000, addListRow}} {
		b.Run(fmt.Sprintf("rules=%d,list=%d", c.rules, c.listRows), func(b *testing.B) {
			db := newDatabase(b)
			insertRules(db, c.rules)
			insertList(db, c.listRows)
			began := time.Now()
			require.NoError(b, start(b, feed.Options{DSN: db.DSN}).stop())
			firstStart := time.Since(began)
			in := start(b, feed.Options{DSN: db.DSN})
			restart := time.Since(began) - firstStart

			var delays []time.Duration
			for b.Loop() {
				db.MustExec(c.change, len(delays)+1)
				committed := time.Now()
				in.await(int64(len(delays) + 2))
				delays = append(delays, time.Since(committed))
			}
			slices.Sort(delays)
			b.ReportMetric(delays[len(delays)/2].Seconds()*1000, "p50-ms")
			b.ReportMetric(delays[len(delays)*99/100].Seconds()*1000, "p99-ms")
			b.ReportMetric(firstStart.Seconds(), "first-start-s")
			b.ReportMetric(restart.Seconds(), "restart-s")
		})
	}
}

func BenchmarkLargeTransaction(b *testing.B) {
	for _, rows := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint("list=", rows), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				db := newDatabase(b)
				in := start(b, feed.Options{DSN: db.DSN})
				began := time.Now()
				insertList(db, rows)
				b.ReportMetric(time.Since(began).Seconds(), "insert-s")
				b.StartTimer()
				require.Equal(b, rows, in.await(2).ListLen("devices"))
			}
		})
	}
}

func BenchmarkRestart(b *testing.B) {
	for _, count := range []int{10, 100_000} {
		b.Run(fmt.Sprint("batches=", count), func(b *testing.B) {
			db := newDatabase(b)
			insertRules(db, 20)
			require.NoError(b, start(b, feed.Options{DSN: db.DSN}).stop())
			// As if r1 had been edited again and again, and the binlog of that followed to its end.
			db.MustExec(`SET sql_log_bin = 0;
				INSERT INTO rule_batches (id, status, source, gap, binlog_file, binlog_pos, resume_at)
				SELECT n + 2, status, source, gap, binlog_file, binlog_pos, resume_at FROM rule_batches, ` + numbers(count-1) + `;
				INSERT INTO rule_log (batch_id, table_name, row_key, op, before_row, after_row, changed_in, outcome, version, replaces)
				SELECT n + 2, table_name, row_key, 'update', after_row, after_row, n + 2, outcome, n + 2, n + 1
				FROM rule_log, ` + numbers(count-1) + ` WHERE row_key = 'r1';
				UPDATE rule_heads SET batch_id = (SELECT MAX(id) FROM rule_batches) WHERE row_key = 'r1';
				SET sql_log_bin = 1`)
			for b.Loop() {
				in := start(b, feed.Options{DSN: db.DSN})
				require.Equal(b, count, in.Current().Rule("r1").Version)
				require.NoError(b, in.stop())
			}
		})
	}
}

func BenchmarkLoad(b *testing.B) {
	db := newDatabase(b)
	insertRules(db, 50_000)
	for b.Loop() {
		set, err := feed.Load(b.Context(), feed.LoadOptions{DSN: db.DSN, Rules: fields})
		require.NoError(b, err)
		require.Equal(b, 50_000, set.RuleCount())
	}
}
