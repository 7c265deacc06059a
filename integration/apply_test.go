package integration

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"rulecast/integration/harness"
)

func TestMySQLApplyReturnsOnceEveryInstanceJudgesByTheChange(t *testing.T) {
	o := operate(t, "DO 0")
	second := o.StartLines()
	second.Eventually("both report", func() bool { return len(o.Strings("SELECT name FROM rule_instances")) == 2 })

	out := o.apply("\uFEFF-- a comment; with a semicolon\r\n" +
		"INSERT INTO lists (list, value) VALUES ('odd', 'a;b'), ('odd', 'it''s \\'; ?');\r\n" +
		"/* ; */ replace INTO rules (id, expr, decision) VALUES ('listed', \"name IN\r\n(SELECT value FROM lists WHERE list = 'odd')\", 'block');\r\n# end")
	assert.Contains(t, out, `added rule "listed" (version 1)`)
	assert.Contains(t, out, "Batch 2 is live on 2 instances.")
	assert.Equal(t, "block", o.lines.Judge(`{"name":"a;b"}`).Decision)
	assert.Equal(t, "block", second.Judge(`{"name":"it's '; ?"}`).Decision)
	assert.NotContains(t, o.rules()[0], "\r")

	result := o.Run("apply", o.File("DELETE FROM rules WHERE id = 'mistyped'"))
	assert.Contains(t, result.Stdout, "No rule, list or lookup changes.")
	assert.Contains(t, result.Stderr, "change no row")
	assert.Contains(t, o.apply("DELETE FROM rules", "--dry-run"), `deleted rule "listed"`)
	assert.Len(t, o.rules(), 1)
}

func TestMySQLApplyChangesNothingUnlessAllOfItWouldGoLive(t *testing.T) {
	o := operate(t, "CREATE TABLE notes (id INT) ENGINE = MyISAM; INSERT INTO rules (id, expr) VALUES ('kept', 'TRUE')")
	o.MustExec("INSERT INTO rules (id, expr) VALUES ('bad', 'a == 1'), ('waiting', 'TRUE')")
	o.settle(2)
	before := o.rules()
	const first = "INSERT INTO rules (id, expr) VALUES ('new', 'TRUE');\n"
	for rest, complaint := range map[string]string{
		"COMMIT":                                                                       "line 2: found COMMIT",
		"TRUNCATE lists":                                                               "line 2: found TRUNCATE",
		"/*!50000 DROP TABLE lists */":                                                 "line 2: the server would run",
		"DELETE FROM lists /*M! ; DO 1 */":                                             "line 2: the server would run",
		"INSERT INTO notes VALUES (1)":                                                 "is a MyISAM table",
		"UPDATE rules, `notes` SET tag = 'x', notes.id = 2":                            "is a MyISAM table",
		"UPDATE rules SET tag = 'x":                                                    "never closes",
		"UPDATE rules SET colour = 1":                                                  "line 2: Error 1054",
		"UPDATE rules SET decision = REPEAT('x', 33)":                                  "too long",
		"UPDATE rules SET expr = 'b == 2' WHERE id = 'kept'":                           `rule "kept", column 3`,
		`UPDATE rules SET must_not_match = '[{"a":1}]' WHERE id = 'kept'`:              "must_not_match sample 1 matches",
		"UPDATE rules SET tag = 'x' WHERE id = 'waiting'":                              "touches a held group",
		"INSERT INTO lookups VALUES ('shop', 'no_such_table', 'id', 'id', NULL, NULL)": `lookup "shop"`,
	} {
		assert.Contains(t, mustFail(t, o.Site, "apply", o.File(first+rest)), complaint)
	}
	assert.Equal(t, before, o.rules())
	assert.Empty(t, o.Strings("SELECT id FROM notes"))

	out := o.apply("INSERT INTO lists (list, value) SELECT 'notes', id FROM notes; UPDATE rules SET expr = 'a = 1' WHERE id = 'bad'")
	assert.Contains(t, out, `rule "waiting" (no longer held, version 1)`)
	assert.Contains(t, out, "Batch 3 is live", "no refused change has taken a number")
}

func TestMySQLApplyReadsTimesAsAnyOtherClientWould(t *testing.T) {
	o := operate(t, "DO 0")
	o.apply("INSERT INTO rules (id, expr, effective_from) VALUES ('later', 'TRUE', '2030-01-01 08:00:00')", "--mysql", o.DSN+"?time_zone='%2B08:00'")
	assert.Contains(t, o.MustRun("history", "later"), "effective_from: 2030-01-01T00:00:00.000Z")
}

func TestMySQLApplySaysWhenNoInstanceRunsOrOneLags(t *testing.T) {
	site := harness.New(t)
	assert.Contains(t, mustFail(t, site, "apply", site.File("INSERT INTO rules (id, expr) VALUES ('r', 'a == 1')")), "would reject")
	assert.Contains(t, site.MustRun("apply", site.File("INSERT INTO rules (id, expr) VALUES ('r', 'a = 1')")), "No instance is running")

	o := operated{site, t, site.StartLines("--name", "frozen")}
	o.settle(1)
	o.lines.Signal(syscall.SIGSTOP)
	defer o.lines.Signal(syscall.SIGCONT)
	// However slow this machine is, the instance must still count as running.
	o.MustExec("UPDATE rule_heartbeats SET seen_at = NOW() + INTERVAL 1 HOUR")
	complaint := mustFail(t, site, "apply", site.File("UPDATE rules SET expr = 'a = 2'"), "--timeout", "200ms")
	assert.Regexp(t, `committed, but not live everywhere:\nfrozen \(server-id \d+\) is still at batch 1`, complaint)
	require.Equal(t, []string{"r: a = 2"}, o.rules())

	// The frozen instance would drop off the list by itself, but only after a long wait.
	apply := site.Command("apply", site.File("UPDATE rules SET expr = 'a = 3'"), "--timeout", harness.Patience.String())
	var stderr strings.Builder
	apply.Stderr = &stderr
	require.NoError(t, apply.Start())
	harness.Eventually(t, "the change is committed", func() bool { return o.rules()[0] == "r: a = 3" })
	o.MustExec("UPDATE rule_heartbeats SET seen_at = NOW() - INTERVAL 1 MINUTE")
	require.Error(t, apply.Wait())
	assert.Contains(t, stderr.String(), "fell silent at batch 1")
	assert.Contains(t, site.MustRun("status"), "has been silent since")
}

func TestMySQLApplyMendsTheMaskRuleThatStopsTheFirstStart(t *testing.T) {
	site := harness.New(t)
	site.MustExec(`INSERT INTO rules (id, expr, mask) VALUES ('cards', 'a == 1', '{"card": "last4"}')`)
	assert.Contains(t, mustFail(t, site, "replay", "--try", site.File("DELETE FROM lists"), site.File("{}")), "a mask rule is bad")
	assert.Contains(t, mustFail(t, site, "apply", site.File("UPDATE rules SET expr = 'a == 2'")), "an instance would reject this")
	site.MustRun("apply", site.File("UPDATE rules SET expr = 'a = 1'"))
	assert.Equal(t, []string{"cards"}, site.StartLines().Judge(`{"a": 1}`).Rules())
}
