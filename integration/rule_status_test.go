package integration

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"rulecast/integration/harness"
	"rulecast/integration/servers"
	"rulecast/integration/servers/servertest"
)

func TestMySQLRuleStatusGivesEachState(t *testing.T) {
	t.Parallel()
	site := harness.New(t)
	site.MustExec(`INSERT INTO rules (id, expr, mode, effective_from, effective_until) VALUES
		('expired', 'x', 'live', NULL, NOW() - INTERVAL 1 HOUR),
		('held', 'x ==', 'live', NULL, NULL),
		('live', 'x', 'live', NOW() - INTERVAL 1 HOUR, NOW() + INTERVAL 1 HOUR),
		('off', 'x ==', 'off', NULL, NULL),
		('scheduled', 'x', 'shadow', NOW() + INTERVAL 1 HOUR, NULL),
		('shadow', 'x', 'shadow', NULL, NULL),
		('gone', 'x', 'live', NULL, NULL)`)
	lines := site.StartLines()
	lines.AwaitBatch(1)
	site.MustExec("DELETE FROM rules WHERE id = 'gone'")
	lines.AwaitBatch(2)
	states := []string{"expired", "held", "live", "off", "scheduled", "shadow"}
	assert.Equal(t, states, site.Strings("SELECT id FROM rule_status ORDER BY id"))
	assert.Equal(t, states, site.Strings("SELECT state FROM rule_status ORDER BY id"))
}

func TestMySQLRuleStatusAddsUpOverInstances(t *testing.T) {
	t.Parallel()
	site := harness.New(t)
	site.MustExec(`
		INSERT INTO lists (list, value) VALUES ('blocked', 'd7');
		INSERT INTO rules (id, expr, event_type) VALUES
			('big', 'amount > 100', 'order'),
			('burst', 'COUNT(*) OVER (PARTITION BY device RANGE INTERVAL 1 HOUR PRECEDING) > 9', NULL),
			('listed', 'device IN (SELECT value FROM lists WHERE list = ''blocked'')', 'login'),
			('typos', 'amuont > 100', 'ordre')`)
	orders, logins := site.StartLines(), site.StartLines()
	const (
		counts   = "SELECT CONCAT_WS(' ', id, hits, errors, FLOOR(UNIX_TIMESTAMP(last_hit_at))) FROM rule_status WHERE hits + errors > 0 ORDER BY id"
		warnings = "SELECT CONCAT(id, ': ', warnings) FROM rule_status WHERE warnings IS NOT NULL ORDER BY id"
		typos    = `typos: no event has had the type "ordre"; no event has had the field "amuont"`
	)

	orders.Judge(`{"type": "order", "ts": 1800000000, "amount": 500}`)
	orders.Judge(`{"type": "order", "ts": 1800000001, "amount": "lots"}`)
	awaitRows(t, site, counts, "big 1 1 1800000000")
	awaitRows(t, site, warnings,
		`burst: no event has had the field "device"`, `listed: no event has had the type "login"; no event has had the field "device"`, typos)
	awaitRows(t, site, "SELECT CONCAT(id, ' ', FLOOR(UNIX_TIMESTAMP(warm_at))) FROM rule_status WHERE warm_at IS NOT NULL", "burst 1800003600")

	// What one instance has seen, none warns of.
	logins.Judge(`{"type": "login", "ts": 1800000002, "device": "d7"}`)
	awaitRows(t, site, warnings, typos)
	site.MustExec("BEGIN; DELETE FROM lists; UPDATE rules SET expr = 'amount > 200' WHERE id = 'big'; COMMIT")
	awaitRows(t, site, warnings, `listed: the list "blocked" is empty`, typos)

	// Counts go on over versions, and an instance writes its last ones as it ends.
	logins.AwaitBatch(2)
	logins.Judge(`{"type": "order", "ts": 1800000003, "amount": 500}`)
	logins.Finish()
	assert.Equal(t, []string{"big 2 1 1800000003", "listed 1 0 1800000002"}, site.Strings(counts))
	awaitRows(t, site, "SELECT CONCAT(server_id, ' ', batch) FROM rule_instances", fmt.Sprint(orders.ServerID, " 2"))

	orders.Kill()
	awaitRows(t, site, "UPDATE rule_heartbeats SET seen_at = NOW() - INTERVAL 16 SECOND; SELECT COUNT(*) FROM rule_instances", "0")
}

func TestMySQLWarningsAndHitsFollowEditsOfSingleRules(t *testing.T) {
	t.Parallel()
	site := harness.New(t)
	site.MustExec("INSERT INTO rules (id, expr, event_type) VALUES ('a', 'x', 'ordre'), ('b', 'x', 'ordre'), ('c', 'x', 'order')")
	lines := site.StartLines()
	lines.Judge(`{"type": "order", "x": 1}`)
	const warned, hits = "SELECT id FROM rule_status WHERE warnings IS NOT NULL ORDER BY id", "SELECT hits FROM rule_status ORDER BY id"
	awaitRows(t, site, warned, "a", "b")

	// What is missing stays the same, so only the edited rules are looked at.
	site.MustExec("UPDATE rules SET event_type = 'order' WHERE id = 'a'; DELETE FROM rules WHERE id = 'c'")
	awaitRows(t, site, warned, "b")
	site.MustExec("INSERT INTO rules (id, expr, event_type) VALUES ('c', 'x', 'order'), ('d', 'x', 'ordre')")
	awaitRows(t, site, warned, "b", "d")
	lines.Judge(`{"type": "order", "x": 1}`)
	awaitRows(t, site, hits, "1", "0", "2", "0")
}

func TestMySQLAShortRunLeavesItsStatus(t *testing.T) {
	t.Parallel()
	site := harness.New(t)
	site.MustExec("INSERT INTO rules (id, expr) VALUES ('burst', 'COUNT(*) OVER (RANGE INTERVAL 1 HOUR PRECEDING) > 0')")
	lines := site.StartLines()
	lines.Judge(`{"ts": 1800000000}`)
	lines.Finish()
	assert.Equal(t, []string{"1 1800003600"}, site.Strings("SELECT CONCAT_WS(' ', hits, FLOOR(UNIX_TIMESTAMP(warm_at))) FROM rule_status"))
}

func TestMySQLDownAtARestart(t *testing.T) {
	t.Parallel()
	site := harness.NewOn(t, servertest.MySQL(t, servers.MySQLOptions{}))
	site.MustExec(`
		CREATE TABLE products (id INT PRIMARY KEY, name TEXT); INSERT INTO products VALUES (1, 'ball');
		INSERT INTO lookups (name, source_table, key_column, event_field) VALUES ('product', 'products', 'id', 'product_id')`)
	lines := site.StartLines()
	lines.AwaitBatch(1)
	site.MustExec(`BEGIN; UPDATE products SET name = 'kite'; INSERT INTO lists (list, value) VALUES ('toys', 'kite');
		INSERT INTO rules (id, expr) VALUES ('toy', 'product.name IN (SELECT value FROM lists WHERE list = ''toys'')'); COMMIT`)
	lines.AwaitBatch(2)
	lines.Finish()
	require.NoError(t, site.Server.Stop())

	// A kill must leave the copy as whole as a clean stop does.
	for range 2 {
		lines.Kill()
		lines.Start()
		verdict := lines.Judge(`{"product_id": 1}`)
		assert.Equal(t, int64(2), verdict.Batch)
		assert.Equal(t, []harness.Hit{{Rule: "toy", Version: 1}}, verdict.Hits)
	}
	lines.AwaitLog("may be stale")
	status, _ := lines.Get("/readyz")
	assert.Equal(t, http.StatusOK, status)

	require.NoError(t, site.Server.Start(t.Context()))
	site.MustExec("UPDATE rules SET priority = 1")
	lines.AwaitBatch(3)
	assert.Equal(t, []harness.Hit{{Rule: "toy", Version: 2}}, lines.Judge(`{"product_id": 1}`).Hits)
	awaitRows(t, site, "SELECT hits FROM rule_status", "2") // all but the one that the kill took along
}

func TestMySQLReplayTellsOfBadRowsAndRecordsNothing(t *testing.T) {
	t.Parallel()
	site := harness.New(t)
	site.MustExec("INSERT INTO rules (id, expr) VALUES ('good', 'x = 1'), ('bad', 'x == 1')")
	result := site.Run("replay", site.File(`{"x": 1, "ts": 1800000000}`))
	require.Zero(t, result.ExitCode, result.Stderr)
	assert.Contains(t, result.Stdout, `"rulecast":{"batch":1,"hits":[{"rule":"good","version":1}]}`)
	assert.Regexp(t, `row=bad .*equality is`, result.Stderr)
	assert.Empty(t, site.Strings("SELECT id FROM rule_batches UNION SELECT server_id FROM rule_heartbeats UNION SELECT hits FROM rule_stats"))
}
