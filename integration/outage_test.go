package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"rulecast/integration/harness"
	"rulecast/integration/servers"
	"rulecast/integration/servers/servertest"
)

const (
	bulkRules = 5000
	bulkNote  = 400 // bytes a rule, which outweighs all else that crosses the link
)

func (s *mirrorSite) addBulkRules() {
	rows := make([]string, bulkRules)
	for i := range rows {
		rows[i] = fmt.Sprintf("('bulk-%04d', 'x = 1', REPEAT('n', %d))", i, bulkNote)
	}
	s.MustExec("INSERT INTO rules (id, expr, note) VALUES " + strings.Join(rows, ","))
}

func (s *mirrorSite) requireOneBulkBatch(lines *harness.Lines) {
	lines.JudgeUntil(mirrorProbe, func(got harness.Tagged) bool {
		require.Contains(s.t, []int{2, 2 + bulkRules}, len(got.Hits))
		return len(got.Hits) > 2
	})
	s.addRule("last")
	s.awaitMirror(lines)
	require.Equal(s.t, []string{"snapshot: one,two", "binlog: one", fmt.Sprint("binlog: ", bulkRules), "binlog: last"}, s.batches())
}

func TestMySQLLinkCutTwiceInsideATransaction(t *testing.T) {
	site := newMirrorSite(t, servertest.SharedMySQL(t))
	proxy := servertest.Proxy(t, site.Server.Addr.String())
	account, config := site.leastAccount("")
	config.Addr = proxy.Addr
	lines := site.start("--mysql", config.FormatDSN())
	site.awaitStream(lines)
	cut := func() bool { return !proxy.CutPending() }

	// The lock keeps the instance from connecting again before the second cut is set.
	site.MustExec("ALTER USER " + account + " ACCOUNT LOCK")
	proxy.CutAfter(bulkRules * bulkNote / 2)
	site.addBulkRules()
	lines.Eventually("the link is cut", cut)
	// A backlog crosses the link twice, first to look for DDL.
	proxy.CutAfter(bulkRules * bulkNote * 7 / 4)
	site.MustExec("ALTER USER " + account + " ACCOUNT UNLOCK")
	lines.Eventually("the link is cut again", cut)
	site.requireOneBulkBatch(lines)
}

// awaitStream returns once a change has come by the binlog.
func (s *mirrorSite) awaitStream(lines *harness.Lines) {
	s.MustExec("UPDATE rules SET tag = 'streamed' WHERE id = 'one'")
	s.awaitMirror(lines)
}

func TestMySQLKillInsideATransaction(t *testing.T) {
	site := newMirrorSite(t, servertest.SharedMySQL(t))
	lines := site.start()
	site.awaitStream(lines)
	dirty, err := site.Conn(t.Context())
	require.NoError(t, err)
	defer dirty.Close()
	_, err = dirty.ExecContext(t.Context(), "SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED")
	require.NoError(t, err)

	site.addBulkRules()
	lines.Kill() // while it reads the transaction
	lines.Start()
	lines.Eventually("the batch is being recorded", func() (begun bool) {
		require.NoError(t, dirty.QueryRowContext(t.Context(), "SELECT COUNT(*) > 2 FROM rule_batches").Scan(&begun))
		return begun
	})
	lines.Kill()
	lines.Start()
	site.requireOneBulkBatch(lines)
}

const streamDown = "is down; retrying"

func TestMySQLSilentOnAnOpenConnection(t *testing.T) {
	t.Parallel() // it mostly waits for timeouts
	site := newMirrorSite(t, servertest.SharedMySQL(t))
	proxy := servertest.Proxy(t, site.Server.Addr.String())
	lines := site.start("--mysql", site.DSNThrough(proxy))

	proxy.Silence()
	site.addRule("unheard")
	lines.AwaitLog(streamDown)
	require.Equal(t, []string{"one", "two"}, lines.Judge(mirrorProbe).Rules())
	proxy.Restore()
	site.awaitMirror(lines)
	require.Equal(t, []string{"snapshot: one,two", "binlog: unheard"}, site.batches())
}

func TestMySQLRestartedAndCrashed(t *testing.T) {
	server := servertest.MySQL(t, servers.MySQLOptions{})
	site := newMirrorSite(t, server)
	lines := site.start()

	require.NoError(t, server.Stop())
	lines.AwaitLog(streamDown)
	require.Equal(t, []string{"one", "two"}, lines.Judge(mirrorProbe).Rules())
	require.NoError(t, server.Start(t.Context()))
	site.addRule("restarted")
	site.awaitMirror(lines)
	require.Equal(t, []string{"snapshot: one,two", "binlog: restarted"}, site.batches())

	server.Kill()
	require.NoError(t, server.Start(t.Context()))
	site.requireRecovered(lines)
}

// moveTo points the test's own connections at the site's database on another server.
func (s *mirrorSite) moveTo(server *servers.MySQL) {
	db, err := server.Open(s.Name)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { db.Close() })
	s.DB, s.Server, s.DSN = db, server, server.DSN(s.Name)
}

func TestMySQLFailoverToAGTIDReplica(t *testing.T) {
	source := servertest.MySQL(t, servers.MySQLOptions{GTID: true})
	replica := servertest.Replica(t, source)
	require.NoError(t, replica.Exec(t.Context(), "FLUSH LOCAL BINARY LOGS")) // so that files and offsets differ
	site := newMirrorSite(t, source)
	proxy := servertest.Proxy(t, source.Addr.String())
	lines := site.start("--mysql", site.DSNThrough(proxy))
	site.addRule("seen")
	site.awaitMirror(lines)

	proxy.Refuse()
	site.addRule("unseen")
	require.NoError(t, replica.CatchUp(t.Context(), source))
	source.Kill()
	site.moveTo(replica)
	site.MustExec("STOP REPLICA")
	site.addRule("promoted")
	proxy.Retarget(replica.Addr.String())
	proxy.Restore()

	site.awaitMirror(lines)
	require.Equal(t, []string{"snapshot: one,two", "binlog: seen", "binlog: unseen", "binlog: promoted"}, site.batches())
	require.Empty(t, site.Strings("SELECT id FROM rule_batches WHERE source = 'binlog' AND gtid IS NULL"))
}

func TestMySQLFailoverThatLosesABatch(t *testing.T) {
	source := servertest.MySQL(t, servers.MySQLOptions{GTID: true})
	replica := servertest.Replica(t, source)
	site := newMirrorSite(t, source)
	proxy := servertest.Proxy(t, source.Addr.String())
	lines := site.start("--mysql", site.DSNThrough(proxy))
	require.NoError(t, replica.CatchUp(t.Context(), source))
	require.NoError(t, replica.Exec(t.Context(), "STOP REPLICA"))
	site.addRule("lost")
	site.awaitMirror(lines)
	before := lines.Judge(mirrorProbe).Batch

	proxy.Retarget(replica.Addr.String())
	source.Kill()
	site.moveTo(replica)
	site.addRule("promoted")
	site.awaitMirror(lines)
	require.Greater(t, lines.Judge(mirrorProbe).Batch, before)
}

func TestMySQLRestoredOnAnotherServer(t *testing.T) {
	options := servers.MySQLOptions{GTID: true, Flags: []string{"--server-id=1"}}
	old, stranger := servertest.MySQL(t, options), servertest.MySQL(t, options)
	site := newMirrorSite(t, old)
	lines := site.start()
	lines.Finish()

	arguments := []string{"--databases", site.Name}
	if !old.MariaDB {
		arguments = append(arguments, "--set-gtid-purged=OFF")
	}
	dump, err := old.Client(t.Context(), "mysqldump", arguments...).Output()
	require.NoError(t, err)
	restore := stranger.Client(t.Context(), "mysql")
	restore.Stdin = strings.NewReader(string(dump))
	_, err = servers.Output(restore)
	require.NoError(t, err)
	site.moveTo(stranger)
	site.MustExec("INSERT INTO rules (id, expr) VALUES ('passing', 'x = 1'); DELETE FROM rules WHERE id IN ('passing', 'one')")

	lines.Start()
	site.awaitMirror(lines)
	require.Equal(t, []string{"snapshot: one,two", "snapshot gap: one"}, site.batches())
	site.requireRecovered(lines)
}

func TestMySQLBinlogPurgedAndReset(t *testing.T) {
	for name, gtid := range map[string]bool{"default settings": false, "with GTIDs": true} {
		t.Run(name, func(t *testing.T) {
			site := newMirrorSite(t, servertest.MySQL(t, servers.MySQLOptions{GTID: gtid}))
			lines := site.start()

			// The saved position keeps up with the binlog although no rule changes.
			site.MustExec("CREATE TABLE unrelated (n INT)")
			newest := site.purgeBinlog()
			lines.Eventually("the position is saved", func() bool {
				return len(site.Strings("SELECT id FROM rule_position WHERE INSTR(resume_at, ?)", newest)) > 0
			})
			lines.Finish()
			site.addRule("a")
			lines.Start()
			site.awaitMirror(lines)

			lines.Finish()
			site.addRule("b")
			site.addRule("c")
			site.purgeBinlog()
			lines.Start()
			site.awaitMirror(lines)
			require.Equal(t, []string{"snapshot: one,two", "binlog: a", "snapshot gap: b,c"}, site.batches())
			site.requireRecovered(lines)

			// Files, offsets and GTIDs all start again, below the saved ones.
			if _, err := site.Exec("RESET BINARY LOGS AND GTIDS"); err != nil {
				site.MustExec("RESET MASTER") // as MariaDB and MySQL 8.0 call it
			}
			site.requireRecovered(lines)
			lines.Finish()
			site.addRule("d")
			lines.Start()
			site.requireRecovered(lines)
		})
	}
}

// purgeBinlog leaves only a new file, and returns its name.
func (s *mirrorSite) purgeBinlog() (newest string) {
	files := func() (names []string) {
		rows, err := s.Query("SHOW BINARY LOGS")
		require.NoError(s.t, err)
		defer rows.Close()
		for rows.Next() {
			var name, size, encrypted string
			targets := []any{&name, &size, &encrypted}
			if s.Server.MariaDB {
				targets = targets[:2]
			}
			require.NoError(s.t, rows.Scan(targets...))
			names = append(names, name)
		}
		require.NoError(s.t, rows.Err())
		return names
	}
	s.MustExec("FLUSH BINARY LOGS")
	all := files()
	newest = all[len(all)-1]
	harness.Eventually(s.t, "no reader holds an older file", func() bool {
		s.MustExec("PURGE BINARY LOGS TO '" + newest + "'")
		return len(files()) == 1
	})
	return newest
}
