package integration

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"rulecast/integration/harness"
	"rulecast/integration/servers/servertest"
)

// An operated site has an instance, which has recorded what setup made as batch 1.
type operated struct {
	*harness.Site
	t     *testing.T
	lines *harness.Lines
}

func operate(t *testing.T, setup string) operated {
	site := harness.New(t)
	site.MustExec(setup)
	o := operated{site, t, site.StartLines()}
	o.settle(1)
	return o
}

// settle waits until the instance has reported a batch.
func (o operated) settle(batch int) {
	o.t.Helper()
	o.lines.Eventually(fmt.Sprint("the instance reports batch ", batch), func() bool {
		return len(o.Strings("SELECT name FROM rule_instances WHERE batch >= ?", batch)) > 0
	})
}

func (o operated) apply(script string, flags ...string) string {
	o.t.Helper()
	return o.MustRun(append([]string{"apply", o.File(script), "--timeout", harness.Patience.String()}, flags...)...)
}

func (o operated) rules() []string {
	return o.Strings("SELECT CONCAT(id, ': ', expr) FROM rules ORDER BY id")
}

// mustFail runs a command that has to fail, and returns its standard error.
func mustFail(t *testing.T, site *harness.Site, args ...string) string {
	t.Helper()
	result := site.Run(args...)
	require.NotZero(t, result.ExitCode, "rulecast %q:\n%s", args, result.Stdout)
	return result.Stderr
}

// accountWith returns the DSN of a new account that has only these grants, in which %s is the database.
func accountWith(site *harness.Site, grants ...string) (name, dsn string) {
	config := site.Server.Config(site.Name)
	config.User, config.Passwd = servertest.Name("account"), "password"
	for _, host := range []string{"%", "localhost"} {
		account := fmt.Sprintf("'%s'@'%s'", config.User, host)
		site.MustExec("CREATE USER " + account + " IDENTIFIED BY 'password'")
		for _, grant := range grants {
			site.MustExec("GRANT " + strings.ReplaceAll(grant, "%s", site.Name) + " TO " + account)
		}
	}
	return config.User, config.FormatDSN()
}

type historyJSON []struct {
	ID      int
	Status  string
	Author  string
	More    int `json:"more_changes"`
	Changes []struct {
		Key   string         `json:"row_key"`
		After map[string]any `json:"after_row"`
	}
}

func TestMySQLHistoryShowsAuthorsAndDiffs(t *testing.T) {
	o := operate(t, "INSERT INTO rules (id, expr, decision) VALUES ('big', 'amount > 100', 'review'), ('other', 'TRUE', NULL)")
	operator, dsn := accountWith(o.Site, "SELECT ON %s.*",
		"INSERT, UPDATE, DELETE ON %s.rules", "INSERT, UPDATE, DELETE ON %s.lists", "INSERT, UPDATE, DELETE ON %s.lookups")
	o.apply("UPDATE rules SET expr = 'amount > 200', decision = NULL WHERE id = 'big'", "--mysql", dsn)
	o.MustExec("INSERT INTO rules (id, expr) VALUES ('typo', 'amount == 1')")
	o.settle(3)
	o.apply("INSERT INTO lists (list, value) VALUES ('l', 'a'), ('l', 'b'), ('l', 'c'); DELETE FROM rules WHERE id = 'other'")

	all := o.MustRun("history")
	assert.Regexp(t, `(?s)batch 4  applied.*batch 3  rejected.*added rule "typo" \(held\).*! column 8.*batch 2.*batch 1`, all)
	assert.Contains(t, all, "deleted rule \"other\"\n    - expr: TRUE\n  added list row \"l/a\"\n")

	one := o.MustRun("history", "big")
	assert.Regexp(t, `^batch 2  applied  \d{4}-.* UTC  by `+operator+`@\S+
  changed rule "big" \(version 2\)
    - expr: amount > 100
    \+ expr: amount > 200
    - decision: review
    \+ decision: NULL

batch 1 `, one)
	assert.NotContains(t, one, "other")

	assert.Contains(t, o.MustRun("history", "--limit", "2"), "--before 3")
	page := harness.Parse[historyJSON](t, o.MustRun("history", "--before", "3", "--limit", "1", "--json"))
	require.Len(t, page, 1)
	assert.Equal(t, "amount > 200", page[0].Changes[0].After["expr"])

	cut := harness.Parse[historyJSON](t, o.MustRun("history", "--batch", "4", "--changes", "2", "--json"))[0]
	assert.Equal(t, []any{"other", "l/a", 2}, []any{cut.Changes[0].Key, cut.Changes[1].Key, cut.More})
	assert.Contains(t, o.MustRun("history", "--batch", "2"), "binlog: ")

	assert.Contains(t, mustFail(t, o.Site, "history", "--batch", "9"), "the history has 4")
	assert.Contains(t, mustFail(t, o.Site, "history", "--batch", "0"), "they count from 1")
	assert.Contains(t, mustFail(t, o.Site, "history", "BIG"), `no rule "BIG"`)
}

func TestMySQLStatusShowsRulesInstancesAndHeldRows(t *testing.T) {
	assert.Contains(t, harness.New(t).MustRun("status"), "No instance is running")

	o := operate(t, `INSERT INTO rules (id, expr, mode) VALUES
		('a-big', 'amount > 100', 'live'), ('b-trial', 'amount > 1', 'shadow'), ('c-odd', 'note > 5', 'live')`)
	o.MustExec("INSERT INTO rules (id, expr) VALUES ('d-typo', 'amount == 1'), ('e-good', 'TRUE')")
	o.settle(2)
	o.lines.Judge(`{"amount":500,"note":"x"}`)
	o.lines.Eventually("hits are reported", func() bool { return o.Strings("SELECT SUM(hits + errors) FROM rule_status")[0] == "3" })

	text := o.MustRun("status")
	assert.Contains(t, text, "Batch 2. 5 rules, 2 live, 1 shadow, 2 held.")
	assert.Regexp(t, `a-big +live +1 +1 .* amount > 100\n`, text)
	assert.Contains(t, text, `rule "c-odd": it has erred on 1 event`)
	assert.Regexp(t, `rule "d-typo", from batch 2, in group 2\n +! column 8.*\n +rule "e-good"`, text)

	ids := func(flags ...string) (ids []string) {
		status := harness.Parse[struct {
			Instances []struct{ Batch int }
			Rules     []struct{ ID, Expr string }
		}](t, o.MustRun(append([]string{"status", "--json"}, flags...)...))
		assert.Equal(t, 2, status.Instances[0].Batch)
		for _, rule := range status.Rules {
			assert.NotEmpty(t, rule.Expr)
			ids = append(ids, rule.ID)
		}
		return ids
	}
	assert.Equal(t, []string{"b-trial", "c-odd"}, ids("--after", "a-big", "--limit", "2"))
	assert.Equal(t, []string{"d-typo", "e-good"}, ids("--state", "held"))
	assert.Equal(t, []string{"c-odd"}, ids("--search", "odd"))
	assert.Empty(t, ids("--search", "%"))
}

func TestMySQLUsersTextCannotControlTheTerminal(t *testing.T) {
	const hostile = "x\x1b[2J\u009b1m\u202e\r\nbatch 99"
	o := operate(t, "DO 0")
	o.MustExec("INSERT INTO rules (id, expr, decision, note) VALUES (?, ?, ?, ?)", hostile, "a = '"+hostile+"'", hostile, hostile)
	o.MustExec("INSERT INTO rules (id, expr) VALUES ('bad', ?)", hostile)
	o.settle(3)
	clash := o.File("INSERT INTO rules (id, expr) SELECT id, expr FROM rules WHERE id <> 'bad'")
	for _, args := range [][]string{
		{"status"}, {"status", "--json"}, {"history"}, {"history", "--batch", "2"}, {"history", "--json"},
		{"rollback", "--to", "1", "--dry-run"}, {"apply", clash},
	} {
		result := o.Run(args...)
		output := result.Stdout + result.Stderr
		assert.Contains(t, output, "[2J", args)
		assert.False(t, strings.ContainsAny(output, "\x1b\u009b\u202e\r"), "%q: %q", args, output)
		assert.NotContains(t, result.Stdout, "\nbatch 99", args)
	}
	var batches historyJSON
	require.NoError(t, json.Unmarshal([]byte(o.MustRun("history", "--batch", "2", "--json")), &batches))
	assert.Equal(t, hostile, batches[0].Changes[0].After["note"])
}

func TestMySQLReplayUnderAPastBatch(t *testing.T) {
	o := operate(t, "INSERT INTO rules (id, expr, decision) VALUES ('big', 'amount > 100', 'review')")
	o.apply("UPDATE rules SET decision = 'block'")
	o.MustExec("UPDATE rules SET expr = 'amount == 1', decision = 'never live'")
	o.settle(3)
	for batch, decision := range map[string]string{"1": "review", "2": "block", "3": "block"} {
		tagged := o.Replay([]string{`{"amount":500,"ts":1800000000}`}, "--batch", batch).Tagged[0]
		assert.Equal(t, []string{batch, decision}, []string{fmt.Sprint(tagged.Batch), tagged.Decision})
	}
	assert.Contains(t, mustFail(t, o.Site, "replay", "--batch", "4", o.File("")), "the history has 3")
}
