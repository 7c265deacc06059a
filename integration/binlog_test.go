package integration

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"rulecast/integration/harness"
	"rulecast/integration/servers"
	"rulecast/integration/servers/servertest"
)

// A mirrorSite is a site whose rules hit the probe event if their condition is 'x = 1'.
type mirrorSite struct {
	*harness.Site
	t *testing.T
}

const mirrorProbe = `{"x":1}`

func newMirrorSite(t *testing.T, server *servers.MySQL) *mirrorSite {
	site := &mirrorSite{harness.NewOn(t, server), t}
	site.SetMaxIdleConns(0) // so that no session's settings outlive its script
	site.MustExec("INSERT INTO rules (id, expr, tag) VALUES ('one', 'x = 1', 'first'), ('two', 'x = 1', 'second')")
	return site
}

// start returns once the instance judges by the table. The periodic comparison is off, since it would hide mistakes.
func (s *mirrorSite) start(flags ...string) *harness.Lines {
	lines := s.StartLines(append([]string{"--compare-every", "24h"}, flags...)...)
	s.awaitMirror(lines)
	return lines
}

func (s *mirrorSite) awaitMirror(lines *harness.Lines) {
	s.t.Helper()
	rules := s.Strings("SELECT id FROM rules WHERE expr = 'x = 1' ORDER BY id")
	tags := s.Strings("SELECT tag FROM rules WHERE expr = 'x = 1' AND tag IS NOT NULL ORDER BY id")
	lines.JudgeUntil(mirrorProbe, func(got harness.Tagged) bool {
		return slices.Equal(got.Rules(), rules) && slices.Equal(got.Tags, tags)
	})
}

// requireRecovered checks that the instance has come to the table's rules, and follows the binlog
// again; that the history has no hole; and that nothing rolled back ever got into it, and so live.
func (s *mirrorSite) requireRecovered(lines *harness.Lines) {
	s.t.Helper()
	s.awaitMirror(lines)
	lines.Eventually("a change comes by the binlog", func() bool {
		s.addRule(servertest.Name("later"))
		s.awaitMirror(lines)
		return s.Strings("SELECT source FROM rule_batches ORDER BY id DESC LIMIT 1")[0] == "binlog"
	})
	require.Equal(s.t, []string{"1"}, s.Strings("SELECT COUNT(*) = MAX(id) AND SUM(status = 'rejected') = 0 FROM rule_batches"))
	require.Empty(s.t, s.Strings("SELECT row_key FROM rule_changes WHERE row_key LIKE 'undone%'"))
}

func (s *mirrorSite) addRule(id string) {
	s.MustExec("INSERT INTO rules (id, expr) VALUES (?, 'x = 1')", id)
}

// batches lists each batch as its source and the rows that it changed.
func (s *mirrorSite) batches() []string {
	return s.Strings(`
		SELECT CONCAT(source, IF(gap, ' gap', ''), ': ', IF(COUNT(*) > 9, COUNT(*), COALESCE(GROUP_CONCAT(row_key ORDER BY row_key), '')))
		FROM rule_batches LEFT JOIN rule_changes ON batch_id = id GROUP BY id, source, gap ORDER BY id`)
}

func TestMySQLBinlogScenarios(t *testing.T) {
	file, err := os.ReadFile("testdata/binlog.sql")
	require.NoError(t, err)
	for _, scenario := range strings.Split(string(file), "\n--- ")[1:] {
		name, script, _ := strings.Cut(scenario, "\n")
		t.Run(name+" while running", func(t *testing.T) {
			site := newMirrorSite(t, servertest.SharedMySQL(t))
			lines := site.start()
			site.MustExec(script)
			site.requireRecovered(lines)
		})
		t.Run(name+" while stopped", func(t *testing.T) {
			site := newMirrorSite(t, servertest.SharedMySQL(t))
			lines := site.start()
			lines.Finish()
			site.MustExec(script)
			lines.Start()
			site.requireRecovered(lines)
		})
	}
}

func TestMySQLPreparedXAHoldsNothingUp(t *testing.T) {
	site := newMirrorSite(t, servertest.SharedMySQL(t))
	lines := site.start()
	site.MustExec(`XA START 'in-doubt'; INSERT INTO rules (id, expr) VALUES ('prepared', 'x = 1'); XA END 'in-doubt'; XA PREPARE 'in-doubt'`)
	site.requireRecovered(lines)
	lines.Finish()
	lines.Start()
	site.requireRecovered(lines)

	site.MustExec("XA COMMIT 'in-doubt'")
	site.requireRecovered(lines)
	require.Contains(t, lines.Judge(mirrorProbe).Rules(), "prepared")
}

func TestMySQLChangesThatAreNotLogged(t *testing.T) {
	site := newMirrorSite(t, servertest.SharedMySQL(t))
	site.MustExec(`
		CREATE TABLE brands (id INT PRIMARY KEY);
		CREATE TABLE products (sku INT PRIMARY KEY, brand INT, FOREIGN KEY (brand) REFERENCES brands (id) ON DELETE SET NULL);
		INSERT INTO brands VALUES (7); INSERT INTO products VALUES (1, 7);
		INSERT INTO lookups (name, source_table, key_column, event_field) VALUES ('product', 'products', 'sku', 'x')`)
	lines := site.start("--compare-every", "100ms")
	require.JSONEq(t, `{"brand":7}`, string(lines.Judge(mirrorProbe).Lookups["product"]))

	site.MustExec("DELETE FROM brands; SET sql_log_bin = 0; UPDATE rules SET expr = 'x = 2' WHERE id = 'one'")
	lines.JudgeUntil(mirrorProbe, func(got harness.Tagged) bool { return !strings.Contains(string(got.Lookups["product"]), "7") })
	site.requireRecovered(lines)
}

func TestMySQLChangesWhileStoppedComeOneByOne(t *testing.T) {
	site := newMirrorSite(t, servertest.SharedMySQL(t))
	lines := site.start()
	lines.Finish()
	site.addRule("a")
	site.MustExec("DELETE FROM rules WHERE id IN ('a', 'one'); CREATE TABLE unrelated (n INT)")
	site.addRule("b")
	lines.Start()
	require.Equal(t, []string{"b", "two"}, lines.Judge(mirrorProbe).Rules(), "the first event waits for the backlog")
	require.Equal(t, []string{"snapshot: one,two", "binlog: a", "binlog: a,one", "binlog: b"}, site.batches())
}

func TestMySQLWritersBusyDuringTheFirstSnapshot(t *testing.T) {
	site := newMirrorSite(t, servertest.SharedMySQL(t))
	site.SetMaxIdleConns(4)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var writers errgroup.Group
	for writer := range 4 {
		id := fmt.Sprint("writer-", writer)
		site.addRule(id)
		writers.Go(func() (err error) {
			for ctx.Err() == nil && err == nil {
				_, err = site.Exec("UPDATE rules SET priority = priority + 1 WHERE id = '" + id + "'")
			}
			return err
		})
	}
	lines := site.StartLines()
	lines.Eventually("the first batch is recorded", func() bool { return len(site.Strings("SELECT id FROM rule_batches LIMIT 1")) > 0 })
	stop()
	require.NoError(t, writers.Wait())
	site.MustExec("UPDATE rules SET priority = -1, tag = id WHERE id LIKE 'writer-%'")
	site.awaitMirror(lines)

	// From the snapshot on, each step of each writer is there once.
	require.Equal(t, []string{"1", "1", "1", "1"}, site.Strings(`
		SELECT MAX(priority) - MIN(priority) + 1 = COUNT(*) AND COUNT(DISTINCT priority) = COUNT(*)
		FROM rule_versions WHERE rule_id LIKE 'writer-%' AND priority >= 0 GROUP BY rule_id`))
	require.Equal(t, []string{"1"}, site.Strings("SELECT id FROM rule_batches WHERE source = 'snapshot'"))
}
