package integration

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"rulecast/integration/harness"
	"rulecast/integration/servers"
	"rulecast/integration/servers/servertest"
)

// provenanceSQL returns the page's SQL by the heading above it.
func provenanceSQL(t *testing.T) map[string]string {
	page, err := os.ReadFile(filepath.Join(harness.Root(t), "docs", "provenance.md"))
	require.NoError(t, err)
	blocks := map[string]string{}
	for _, match := range regexp.MustCompile("(?ms)^### (.*?)$.*?(?:^```sql\n(.*?)^```$|^\\|)").FindAllStringSubmatch(string(page), -1) {
		if match[2] != "" {
			blocks[match[1]] = match[2]
		}
	}
	require.Len(t, blocks, strings.Count(string(page), "```sql"))
	return blocks
}

// An operator has the grants that the page advises, and one connection.
type operator struct {
	t  *testing.T
	db *sql.DB
}

func newOperator(t *testing.T, site *harness.Site, name string) operator {
	grants := strings.NewReplacer("alice", name, "rulecast.", site.Name+".").Replace(provenanceSQL(t)["Authors"])
	site.MustExec("CREATE USER " + name + " IDENTIFIED BY 'secret';" + grants)
	config := site.Server.Config(site.Name)
	config.User, config.Passwd, config.MultiStatements = name, "secret", true
	db, err := sql.Open("mysql", config.FormatDSN())
	require.NoError(t, err)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { db.Close() })
	return operator{t, db}
}

func (o operator) exec(statements string) {
	o.t.Helper()
	_, err := o.db.ExecContext(o.t.Context(), statements)
	require.NoError(o.t, err, statements)
}

var unrepeatable = regexp.MustCompile(`@[^|]*|\d{4}-\d\d-\d\d [\d:.]+`)

// ask returns the rows of the last statement, with columns parted by bars, and without hosts and times.
func (o operator) ask(statements string) (lines []string) {
	o.t.Helper()
	rows, err := o.db.QueryContext(o.t.Context(), statements)
	require.NoError(o.t, err, statements)
	defer rows.Close()
	columns, err := rows.Columns()
	require.NoError(o.t, err)
	for rows.Next() {
		values, targets := make([]sql.RawBytes, len(columns)), make([]any, len(columns))
		for i := range values {
			targets[i] = &values[i]
		}
		require.NoError(o.t, rows.Scan(targets...))
		texts := make([]string, len(values))
		for i, value := range values {
			texts[i] = string(value)
		}
		lines = append(lines, unrepeatable.ReplaceAllString(strings.Join(texts, "|"), "…"))
	}
	require.NoError(o.t, rows.Err())
	return lines
}

func awaitRows(t *testing.T, site *harness.Site, query string, want ...string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.Equal(c, want, site.Strings(query)) }, harness.Patience, 20*time.Millisecond)
}

func TestMySQLAnswersTheQuestionsOfTheProvenancePage(t *testing.T) {
	t.Parallel()
	site := harness.NewOn(t, servertest.MySQL(t, servers.MySQLOptions{GTID: true}))
	if !site.Server.MariaDB {
		site.MustExec("SET GLOBAL binlog_rows_query_log_events = ON")
	}
	alice, bob := newOperator(t, site, "alice"), newOperator(t, site, "bob")
	east := site.StartLines("--name", "east")
	east.AwaitBatch(1)
	site.StartLines("--name", "west")

	alice.exec("INSERT INTO rules (id, expr, decision) VALUES ('big-order', 'amount > 1000', 'block'), ('trial', 'TRUE', NULL)")
	const tighten = "UPDATE rules SET expr = 'amount > 500' WHERE id = 'big-order'"
	bob.exec(tighten)
	alice.exec("INSERT INTO lists (list, value, note) VALUES ('stolen-devices', 'd7', 'case 12'), ('stolen-devices', 'd8', NULL)")
	east.AwaitBatch(4)
	order := east.Judge(`{"amount": 700}`)
	require.Equal(t, "4 block big-order", fmt.Sprint(order.Batch, " ", order.Decision, " ", order.DecidedBy))
	then := site.Strings("SELECT CAST(NOW(6) AS CHAR)")[0]

	bob.exec("BEGIN; DELETE FROM lists WHERE value = 'd7'; DELETE FROM rules WHERE id = 'trial'; COMMIT")
	alice.exec("UPDATE rules SET expr = 'amount > 900' WHERE id = 'big-order'")
	bob.exec("BEGIN; UPDATE rules SET expr = 'amount == 1'; DELETE FROM lists; COMMIT")
	awaitRows(t, site, "SELECT batch FROM rule_instances", "7", "7")

	answers := map[string][]string{
		"Why was this order blocked?": {"2|amount > 500|block|bob…|…"},
		"Who changed this rule, and from what?": {
			"2|alice…|insert|applied||amount > 1000|…",
			"3|bob…|update|applied|amount > 1000|amount > 500|…",
			"6|alice…|update|applied|amount > 500|amount > 900|…",
			"7|bob…|update|held|amount > 900|amount == 1|…",
		},
		"What was live at this time?":          {"big-order|2|live|amount > 500", "trial|1|live|TRUE"},
		"What was on this list at this batch?": {"d7", "d8"},
		"Who listed this device?":              {"4|alice…|insert|case 12|…", "5|bob…|delete||…"},
		"Is my change live everywhere?":        {"6|applied|east|1", "6|applied|west|1"},
		"What is held, and why?": {
			`7|rules|big-order|column 8: unexpected "==": in SQL, equality is "="`, "7|lists|stolen-devices/d8|",
		},
	}
	const where = "Where is this batch in the binlog?"
	page := provenanceSQL(t)
	require.Len(t, page, len(answers)+2, "the grants, and a query for each answer")
	for question, want := range answers {
		assert.Equal(t, want, alice.ask(strings.Replace(page[question], "2027-01-02 15:04:05", then, 1)), question)
	}

	arguments := append([]string{"--read-from-remote-server", "--verbose"}, strings.Fields(alice.ask(page[where])[0])...)
	transaction, err := servers.Output(site.Server.Client(t.Context(), "mysqlbinlog", arguments...))
	require.NoError(t, err)
	assert.Contains(t, transaction, "@2='amount > 500'")
	assert.Contains(t, transaction, alice.ask("SELECT gtid FROM rule_batches WHERE id = 3")[0])
	assert.NotContains(t, transaction, "stolen-devices")
	assert.Equal(t, []string{tighten}, alice.ask("SELECT statements FROM rule_batches WHERE id = 3"))
}

func TestMySQLAuthorsCannotBeForgedOrHidden(t *testing.T) {
	t.Parallel()
	site := harness.New(t)
	name := servertest.Name("carol")
	carol := newOperator(t, site, name)
	site.MustExec(fmt.Sprintf("GRANT INSERT, UPDATE, DELETE ON %s.rule_authors TO %s", site.Name, name))
	lines := site.StartLines()
	lines.AwaitBatch(1)

	carol.exec("BEGIN; INSERT INTO rule_authors VALUES (0, 'boss@hq', NOW(), NOW()); INSERT INTO rules (id, expr) VALUES ('a', 'x'); COMMIT")
	carol.exec("BEGIN; UPDATE rules SET expr = 'y'; UPDATE rule_authors SET author = 'boss@hq'; DELETE FROM rule_authors; COMMIT")
	carol.exec("SET timestamp = 1000000000; UPDATE rules SET expr = 'z'")
	carol.exec("XA START 'carol'; UPDATE rules SET expr = 'w'; XA END 'carol'; XA PREPARE 'carol'; XA COMMIT 'carol'")
	carol.exec("DELETE FROM rules")
	lines.AwaitBatch(6)
	assert.Equal(t, []string{name, name, name, name, name}, site.Strings("SELECT SUBSTRING_INDEX(author, '@', 1) FROM rule_batches WHERE id > 1"))
}

func TestMySQLWithoutTriggersRecordsAllButAuthors(t *testing.T) {
	t.Parallel()
	site := harness.New(t)
	for _, trigger := range site.Strings("SELECT trigger_name FROM information_schema.triggers WHERE trigger_schema = DATABASE()") {
		site.MustExec("DROP TRIGGER " + trigger)
	}
	config := site.Server.Config(site.Name)
	config.User, config.Passwd = servertest.Name("owner"), "secret"
	site.MustExec(fmt.Sprintf("CREATE USER %[1]s IDENTIFIED BY 'secret'; GRANT ALL ON %[2]s.* TO %[1]s", config.User, site.Name))
	result := site.Run("migrate", "--mysql", config.FormatDSN())
	assert.Zero(t, result.ExitCode)
	assert.Contains(t, result.Stderr, "authors will not be recorded")

	lines := site.StartLines()
	lines.AwaitBatch(1)
	site.MustExec("INSERT INTO rules (id, expr) VALUES ('a', 'x')")
	lines.AwaitBatch(2)
	assert.Equal(t, []string{"a 1 nobody"}, site.Strings("SELECT CONCAT_WS(' ', rule_id, version, COALESCE(author, 'nobody')) FROM rule_versions"))
}

func TestMySQLVersionsHaveEveryColumnOfTheirRule(t *testing.T) {
	t.Parallel()
	site := harness.New(t)
	lines := site.StartLines()
	lines.AwaitBatch(1)
	site.MustExec(`
		INSERT INTO rules (id, expr) VALUES ('bare', 'x');
		INSERT INTO rules VALUES ('full', CONCAT('x = ''é\\\\ "', REPEAT('long ', 200), ''''), 'order', '', 'null', -3, 2, 4000000000,
			'{"card": "last4"}', TRUE, 'shadow', 12.5, '2027-01-02 03:04:05.678', '2037-01-01', '[]', '[{"x": 1.5}]', '☃')`)
	lines.AwaitBatch(3)
	columns := `id, expr, event_type, tag, decision, priority, alert IS TRUE, cooldown_seconds, JSON_VALUE(mask, '$.card'), discard, mode, rollout_percent,
		UNIX_TIMESTAMP(effective_from) * 1e0, UNIX_TIMESTAMP(effective_until) * 1e0, JSON_LENGTH(must_match), JSON_VALUE(must_not_match, '$[0].x'), note,
		CONCAT(ISNULL(event_type), ISNULL(tag), ISNULL(decision), ISNULL(mask), ISNULL(must_match), ISNULL(note), ISNULL(effective_from))`
	reader := newOperator(t, site, servertest.Name("auditor"))
	reader.exec("SET time_zone = '+08:00'")
	assert.Equal(t, reader.ask("SELECT "+columns+" FROM rules ORDER BY id"), reader.ask("SELECT "+columns+" FROM rule_versions ORDER BY id"))
}

func TestMySQLAHeldVersionKeepsItsOwnAuthor(t *testing.T) {
	t.Parallel()
	site := harness.New(t)
	writer, fixer := servertest.Name("writer"), servertest.Name("fixer")
	write, fix := newOperator(t, site, writer), newOperator(t, site, fixer)
	site.MustExec("INSERT INTO rules (id, expr) VALUES ('a', 'x = 1')")
	lines := site.StartLines()
	lines.AwaitBatch(1)

	write.exec("BEGIN; UPDATE rules SET expr = 'x = 2'; INSERT INTO rules (id, expr) VALUES ('b', 'x == 2'); COMMIT")
	lines.AwaitBatch(2)
	assert.Equal(t, []harness.Hit{{Rule: "a", Version: 1}}, lines.Judge(`{"x": 1}`).Hits)
	assert.Equal(t,
		[]string{"a|held|1|held with a bad row of group 2: see rule_held", `b|held||column 3: unexpected "==": in SQL, equality is "="`},
		fix.ask("SELECT id, state, version, error FROM rule_status ORDER BY id"))

	fix.exec("UPDATE rules SET expr = 'x = 2' WHERE id = 'b'; DELETE FROM rules WHERE id = 'b'")
	lines.AwaitBatch(4)
	assert.Equal(t, []harness.Hit{{Rule: "a", Version: 2}}, lines.Judge(`{"x": 2}`).Hits)
	assert.Equal(t, []string{"a|1|1|3|", "a|2|3||" + writer + "…", "b|1|3|4|" + fixer + "…"},
		fix.ask("SELECT rule_id, version, from_batch, to_batch, author FROM rule_versions ORDER BY 1, 2"))
	assert.Equal(t, []string{"2|a|update", "2|b|insert", "3|b|update", "4|b|delete"},
		fix.ask("SELECT batch_id, row_key, op FROM rule_changes WHERE batch_id > 1 ORDER BY 1, 2"))
}
