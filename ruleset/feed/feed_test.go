package feed_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"rulecast/integration/servers"
	"rulecast/integration/servers/servertest"
	"rulecast/migrations"
	"rulecast/pipeline/state"
	"rulecast/ruleset/feed"
	"rulecast/ruleset/history"
	"rulecast/ruleset/ledger"
)

const often = 50 * time.Millisecond

func TestEachTransactionIsOneBatch(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	db.MustExec("INSERT INTO rules (id, expr) VALUES ('a', 'x > 1'), ('bad', 'x ==')")
	in := start(t, feed.Options{DSN: db.DSN})
	assert.Equal(t, []string{"a v1: x > 1"}, contents(in.Current()))
	assert.Equal(t, 1, in.Health().Held)

	db.MustExec(`
		BEGIN; UPDATE rules SET expr = 'x > 2' WHERE id = 'a'; INSERT INTO lists (list, value) VALUES ('l/1', 'it''s ?\\'); COMMIT;
		BEGIN; DELETE FROM lists; ROLLBACK;
		BEGIN; INSERT INTO rules (id, expr) VALUES ('brief', 'TRUE'); DELETE FROM rules WHERE id = 'brief'; COMMIT;
		UPDATE rules SET expr = 'nope(x)' WHERE id = 'a';
		UPDATE rules SET id = 'renamed', expr = 'y' WHERE id = 'bad'`)
	want := []string{"a v2: x > 2", "renamed v1: y", `list l/1: it's ?\`}
	assert.Equal(t, want, contents(in.await(4)))
	assert.Equal(t, []string{"1 applied snapshot", "2 applied binlog", "3 rejected binlog", "4 applied binlog"}, batches(db))

	require.NoError(t, in.stop())
	again := start(t, feed.Options{DSN: db.DSN})
	assert.Equal(t, want, contents(again.Current()))
	assert.Equal(t, 1, again.Health().Held)

	for _, from := range []*instance{in, again} { // from memory, and from the history
		past, err := from.At(t.Context(), 3)
		require.NoError(t, err)
		assert.Equal(t, []string{"a v2: x > 2", `list l/1: it's ?\`}, contents(past))
	}
}

func TestAStartCatchesUpBeforeItPublishes(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	require.NoError(t, start(t, feed.Options{DSN: db.DSN}).stop())
	for i := range 30 {
		db.MustExec("REPLACE INTO rules (id, expr) VALUES ('a', ?)", fmt.Sprint("x > ", i))
	}
	set := start(t, feed.Options{DSN: db.DSN}).Current()
	assert.Equal(t, int64(31), set.Batch)
	assert.Equal(t, []string{"a v30: x > 29"}, contents(set))
}

func TestAStartThatCannotSucceedSaysWhy(t *testing.T) {
	t.Parallel()
	fails := func(dsn string) error {
		in := launch(t, feed.Options{DSN: dsn})
		require.ErrorIs(t, in.Wait(t.Context(), 1), feed.ErrStopped)
		return in.stop()
	}
	assert.ErrorIs(t, fails(servertest.NewDatabase(t).DSN), migrations.ErrFormat)

	db := newDatabase(t)
	db.MustExec(`INSERT INTO rules (id, expr, mask) VALUES ('hide', 'TRUE', '{"card": "last5"}')`)
	assert.ErrorIs(t, fails(db.DSN), ledger.ErrBadMask)
	assert.Empty(t, batches(db))
}

func TestWhatTheBinlogCannotTellIsOneSnapshotBatch(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	db.MustExec("INSERT INTO rules (id, expr) VALUES ('a', 'x'); INSERT INTO lists (list, value) VALUES ('l', 'old')")
	in := start(t, feed.Options{DSN: db.DSN, CompareEvery: often})

	db.MustExec("ALTER TABLE rules ADD COLUMN team TEXT; TRUNCATE lists")
	assert.Equal(t, []string{"a v1: x"}, contents(in.await(2)))
	db.MustExec(`SET sql_log_bin = 0; BEGIN; UPDATE rules SET expr = 'y';
		INSERT INTO lists (list, value, expires_at, note) VALUES ('l', 'new', '2030-01-01 00:00:00.5', 'é"'); COMMIT; SET sql_log_bin = 1`)
	assert.Equal(t, []string{"a v2: y", "list l: new"}, contents(in.await(3)))
	db.MustExec("UPDATE rules SET team = 'risk'; DELETE FROM rules")
	in.await(4)
	assert.Equal(t, []string{"1 applied snapshot", "2 applied snapshot gap", "3 applied snapshot gap", "4 applied binlog"}, batches(db))
}

func TestComparingNeverTakesABusyWritersTransactionsForAGap(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	in := start(t, feed.Options{DSN: db.DSN, CompareEvery: time.Millisecond})
	const writes = 300
	for i := range writes {
		db.MustExec("INSERT INTO lists (list, value) VALUES ('l', ?)", i)
	}
	eventually(t, []string{fmt.Sprint(writes)}, func() []string { return []string{fmt.Sprint(in.Current().ListLen("l"))} })
	assert.Equal(t, []string{fmt.Sprint(writes)}, db.Strings("SELECT COUNT(*) FROM rule_batches WHERE source = 'binlog'"))
}

func TestOnlyAPositionThatWasPurgedIsAGap(t *testing.T) {
	t.Parallel()
	db := migrate(t, servertest.NewDatabaseOn(t, servertest.MySQL(t, servers.MySQLOptions{})))
	purge := func() {
		eventually(t, []string{"1"}, func() []string {
			files := binlogs(t, db)
			db.MustExec("PURGE BINARY LOGS TO '" + files[len(files)-1] + "'")
			return []string{fmt.Sprint(len(binlogs(t, db)))}
		})
	}
	in := start(t, feed.Options{DSN: db.DSN})
	db.MustExec("FLUSH BINARY LOGS; FLUSH BINARY LOGS")
	files := binlogs(t, db)
	eventually(t, files[len(files)-1:], func() []string { return db.Strings("SELECT JSON_VALUE(resume_at, '$.file') FROM rule_position") })
	require.NoError(t, in.stop())
	purge()
	db.MustExec("INSERT INTO rules (id, expr) VALUES ('a', 'x')")
	require.NoError(t, start(t, feed.Options{DSN: db.DSN}).stop())

	db.MustExec("INSERT INTO rules (id, expr) VALUES ('b', 'x'); DELETE FROM rules WHERE id = 'a'; FLUSH BINARY LOGS")
	purge()
	assert.Equal(t, []string{"b v1: x"}, contents(start(t, feed.Options{DSN: db.DSN}).Current()))
	assert.Equal(t, []string{"1 applied snapshot", "2 applied binlog", "3 applied snapshot gap"}, batches(db))
}

func binlogs(t *testing.T, db *servertest.Database) (files []string) {
	t.Helper()
	pool, err := history.Open(db.DSN)
	require.NoError(t, err)
	defer pool.Close()
	var rows []struct {
		Name string `db:"Log_name"`
	}
	require.NoError(t, pool.Unsafe().SelectContext(t.Context(), &rows, "SHOW BINARY LOGS"))
	for _, row := range rows {
		files = append(files, row.Name)
	}
	return files
}

func TestNumbersKeepRisingWhenTheHistoryLosesBatches(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	in := start(t, feed.Options{DSN: db.DSN})
	db.MustExec("INSERT INTO rules (id, expr) VALUES ('a', 'x'); INSERT INTO rules (id, expr) VALUES ('b', 'x')")
	in.await(3)

	// What a replica has that got the operator's second transaction, but not its record.
	db.MustExec(`
		DROP TRIGGER rulecast_rule_log_delete; DROP TRIGGER rulecast_rule_batches_delete;
		BEGIN; DELETE FROM rule_batches WHERE id = 3; DELETE FROM rule_log WHERE batch_id = 3;
		DELETE FROM rule_heads WHERE batch_id = 3; DELETE FROM rule_position; COMMIT;
		INSERT INTO rules (id, expr) VALUES ('c', 'x')`)
	in.awaitContents("a v1: x", "b v1: x", "c v1: x")
	assert.Equal(t, []string{"1 applied snapshot", "2 applied binlog", "3 applied snapshot gap", "4 applied binlog", "5 applied binlog"}, batches(db))
}

func TestAStartWithoutMySQLUsesTheCopyAndThenCatchesUp(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	db.MustExec(products + "INSERT INTO rules (id, expr) VALUES ('a', 'product.name = 1'); INSERT INTO lists (list, value) VALUES ('l', 'v')")
	store, err := state.Open(state.Options{Dir: t.TempDir()})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	proxy := servertest.Proxy(t, db.Server.Addr.String())
	options := feed.Options{DSN: db.DSNThrough(proxy), Store: store.Bucket("rules")}

	began := time.Now()
	first := start(t, options)
	db.MustExec("BEGIN; UPDATE products SET name = 'kite' WHERE id = 1; UPDATE rules SET expr = 'product.name = 2'; COMMIT")
	want := contents(first.await(2))
	require.NoError(t, first.stop())
	proxy.Refuse()
	db.MustExec("DELETE FROM rules; DELETE FROM products WHERE id = 2")

	in := start(t, options)
	assert.Equal(t, want, contents(in.Current()))
	health := in.Health()
	assert.Equal(t, int64(2), health.Batch)
	assert.Error(t, health.Err)
	assert.WithinRange(t, health.Heard, began.Truncate(time.Second), first.Health().Heard)

	proxy.Restore()
	in.awaitContents("list l: v", `lookup product: 1 {"name":"kite","price":1.50}`)
	eventually(t, []string{"3 <nil>"}, func() []string { return []string{fmt.Sprint(in.Health().Batch, in.Health().Err)} })
}

func TestLoadReadsWithoutWriting(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	config := db.Server.Config(db.Name)
	config.User, config.Passwd = servertest.Name("reader"), "secret"
	db.MustExec(fmt.Sprintf("CREATE USER %[1]s IDENTIFIED BY 'secret'; GRANT SELECT ON %[2]s.* TO %[1]s", config.User, db.Name))
	load := func(batch int64) []string {
		set, err := feed.Load(t.Context(), feed.LoadOptions{DSN: config.FormatDSN(), Rules: fields, Batch: batch})
		require.NoError(t, err)
		return append(contents(set), fmt.Sprint("batch ", set.Batch))
	}
	db.MustExec(products + "DELETE FROM products WHERE id = 2; INSERT INTO rules (id, expr) VALUES ('a', 'x'), ('bad', '==')")
	const ball = `lookup product: 1 {"name":"ball","price":1.50}`
	assert.Equal(t, []string{"a v1: x", ball, "batch 1"}, load(0))

	require.NoError(t, start(t, feed.Options{DSN: db.DSN}).stop())
	assert.Equal(t, []string{"a v1: x", ball, "batch 1"}, load(0))
	db.MustExec("UPDATE rules SET expr = 'y' WHERE id = 'a'; INSERT INTO rules (id, expr) VALUES ('worse', '==')")
	assert.Equal(t, []string{"a v2: y", ball, "batch 2"}, load(0))
	assert.Equal(t, []string{"a v1: x", ball, "batch 1"}, load(1))

	_, err := feed.Load(t.Context(), feed.LoadOptions{DSN: db.DSN, Rules: fields, Batch: 2})
	assert.ErrorIs(t, err, history.ErrNoBatch)
}

func TestAStopInTheMiddleOfAReportWritesEachHitOnce(t *testing.T) {
	db := newDatabase(t)
	insertRules(db, 5000)
	in := start(t, feed.Options{DSN: db.DSN})
	for rule := range in.Current().Rules() {
		rule.Counters.Hits.Add(3)
	}
	eventually(t, []string{"1"}, func() []string { return db.Strings("SELECT COUNT(*) > 0 FROM rule_stats") })
	require.NoError(t, in.stop())
	assert.Equal(t, []string{"5000 3 3"}, db.Strings("SELECT CONCAT_WS(' ', COUNT(*), MIN(hits), MAX(hits)) FROM rule_stats"))
}
