package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"rulecast/integration/harness"
)

const rollbackSetup = `
	CREATE TABLE products (id INT PRIMARY KEY, category VARCHAR(20));
	INSERT INTO products VALUES (1, 'toys');
	ALTER TABLE rules ADD owner VARCHAR(20);
	INSERT INTO lookups VALUES ('product', 'products', 'id', 'product_id', '["category"]', '{"category":"none"}');
	INSERT INTO lists VALUES ('a/b', 'd/1', '2031-01-01 00:00:00.123', 'it''s \\ 😀'), ('other', 'x', NULL, NULL);
	INSERT INTO rules (id, expr) VALUES
		('listed', 'device IN (SELECT value FROM lists WHERE list = ''a/b'')'), ('toys', 'product.category = ''toys''');
	INSERT INTO rules VALUES ('full', 'amount > 0.10', 'order', '', 'review', -3, TRUE, 60, '{"card.number":"last4"}', TRUE, 'shadow', 12.34,
		'2020-01-01 01:02:03.456', '2035-01-01', '[{"amount":1.5,"id":18446744073709551615}]', '[{"amount":0}]', 'NULL', 'risk')`

func (o operated) rollback(flags ...string) string {
	o.t.Helper()
	return o.MustRun(append([]string{"rollback", "--timeout", harness.Patience.String()}, flags...)...)
}

// rowsAt returns the history's rows as they stood in the tables at a batch.
func (o operated) rowsAt(batch int) []string {
	return o.Strings(`SELECT after_row FROM rule_log l WHERE after_row IS NOT NULL AND batch_id =
		(SELECT MAX(batch_id) FROM rule_log WHERE batch_id <= ? AND (table_name, row_key) = (l.table_name, l.row_key))
		ORDER BY table_name, row_key`, batch)
}

func TestMySQLRollbackRestoresEveryColumnInOneBatch(t *testing.T) {
	o := operate(t, rollbackSetup)
	o.apply("DELETE FROM rules; DELETE FROM lists; DELETE FROM lookups; INSERT INTO rules (id, expr) VALUES ('since', 'TRUE')")
	o.MustExec("INSERT INTO rules (id, expr) VALUES ('held', 'a == 1')")
	o.settle(3)

	complaint := mustFail(t, o.Site, "rollback", "--to", "1")
	assert.Contains(t, complaint, `the list "a/b" has no rows`)
	assert.Contains(t, complaint, "--lists")
	assert.Contains(t, mustFail(t, o.Site, "rollback", "--to", "1", "--rule", "toys"), `read the lookup "product", which is gone`)
	assert.Contains(t, o.rollback("--to", "1", "--lists", "--dry-run"), `deleted rule "since"`)
	require.Equal(t, []string{"held: a == 1", "since: TRUE"}, o.rules())

	assert.Contains(t, o.rollback("--to", "1", "--lists", "--mysql", o.DSN+"?time_zone='%2B08:00'"), "Batch 4 is live on 1 instance.")
	assert.Equal(t, o.rowsAt(1), o.rowsAt(4))
	assert.Len(t, o.rowsAt(4), 6)
	assert.Empty(t, o.Strings("SELECT row_key FROM rule_held"))
	assert.Contains(t, o.rollback("--to", "1", "--lists"), "No rule, list or lookup changes.")

	o.rollback("--to", "3")
	assert.Equal(t, []string{"since: TRUE"}, o.rules(), "a held row was never live")
	assert.Len(t, o.Strings("SELECT value FROM lists"), 2, "lists change only with --lists")
}

func TestMySQLRollbackOfOneRule(t *testing.T) {
	o := operate(t, rollbackSetup)
	o.apply("UPDATE rules SET expr = 'FALSE', must_match = NULL; UPDATE lists SET value = 'changed'; INSERT INTO rules (id, expr) VALUES ('since', 'TRUE')")

	o.rollback("--to", "1", "--rule", "full")
	assert.Equal(t, []string{"full: amount > 0.10", "listed: FALSE", "since: TRUE", "toys: FALSE"}, o.rules())
	assert.Equal(t, []string{"risk"}, o.Strings("SELECT owner FROM rules WHERE id = 'full'"))
	o.rollback("--to", "1", "--rule", "listed", "--lists")
	assert.Equal(t, []string{"d/1", "changed"}, o.Strings("SELECT value FROM lists ORDER BY list"))
	assert.Contains(t, o.rollback("--to", "1", "--rule", "since"), `deleted rule "since"`)

	assert.Contains(t, mustFail(t, o.Site, "rollback", "--to", "1", "--rule", "unknown"), `no rule "unknown"`)
	assert.Contains(t, mustFail(t, o.Site, "rollback", "--to", "1", "--rule", ""), "--rule is empty")
	assert.Contains(t, mustFail(t, o.Site, "rollback", "--to", "99"), "the history has 5")
}

func TestMySQLRollbackWaitsForAnOpenEditAndUndoesItToo(t *testing.T) {
	o := operate(t, "INSERT INTO rules (id, expr) VALUES ('r', 'a = 1')")
	o.apply("UPDATE rules SET expr = 'a = 2'")
	edit, err := o.BeginTx(t.Context(), nil)
	require.NoError(t, err)
	_, err = edit.Exec("INSERT INTO rules (id, expr) VALUES ('meanwhile', 'TRUE')")
	require.NoError(t, err)

	rollback := o.Command("rollback", "--to", "1", "--timeout", harness.Patience.String())
	require.NoError(t, rollback.Start())
	harness.Eventually(t, "the rollback waits for the edit", func() bool {
		return len(o.Strings("SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND info LIKE '%FOR UPDATE'")) > 0
	})
	require.NoError(t, edit.Commit())
	require.NoError(t, rollback.Wait())
	assert.Equal(t, []string{"r: a = 1"}, o.rules())
}
