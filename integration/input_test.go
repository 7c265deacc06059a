package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"rulecast/integration/harness"
	"rulecast/integration/servers/servertest"
)

func TestLinesAsPeopleSaveThemAreJudgedLikeCleanOnes(t *testing.T) {
	t.Parallel()
	site := harness.New(t)
	site.MustExec(`
		INSERT INTO lists (list, value) VALUES ('bad', '7');
		INSERT INTO rules (id, event_type, expr) VALUES
		  ('listed', NULL, "user_id IN (SELECT value FROM lists WHERE list = 'bad')"),
		  ('city', 'order', "city = 'Zürich/Ost'"),
		  ('spend', 'order', 'SUM(amount) OVER (PARTITION BY user_id RANGE INTERVAL 1 HOUR PRECEDING) > 100')`)
	const clean = `{"type":"order","ts":1798761600,"user_id":7,"amount":60.5,"city":"Zürich/Ost"}
{"type":"order","ts":1798761601,"user_id":8,"amount":60.5,"city":"Bern"}
{"type":"order","ts":1798761602,"user_id":7,"amount":60.5,"city":"Bern"}
`
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, text := range map[string]string{
		"clean":           clean,
		"BOM":             "\uFEFF" + clean,
		"joined files":    replace("{", "\uFEFF{"),
		"CRLF":            replace("\n", "\r\n"),
		"blank lines":     "\n" + replace("\n", "\n\n \t\r\n"),
		"spaces":          replace("{", "\t{ ", ":", " : ", ",", " , ", "}", " }  "),
		"escapes":         replace("ü", `\u00FC`, "/", `\/`, "order", `\u006frder`, "amount", `am\u006funt`),
		"numbers as text": replace(":7,", `:"7",`, "60.5", `"60.5"`, `"ts":`, `"ts":"`, `,"user_id"`, `","user_id"`),
		"other notation":  replace(":7,", ":7.0,", "60.5", "6.05e1"),
		"no last newline": strings.TrimSpace(clean),
	} {
		fromStdin := site.Command("run", "--server-id", fmt.Sprint(servertest.ServerID()), "--state-dir", t.TempDir(), "--http", "")
		fromStdin.Stdin = strings.NewReader(text)
		for _, result := range []harness.Result{site.Run("replay", site.File(text)), harness.Finish(t, fromStdin)} {
			require.Zero(t, result.ExitCode, "%s: %s", name, result.Stderr)
			var verdicts []string
			for _, tagged := range harness.ParseLines[harness.Tagged](t, result.Stdout) {
				verdicts = append(verdicts, describeVerdict(tagged.Verdict, false))
			}
			require.Equal(t, []string{"hits city listed", "", "hits listed spend[121]"}, verdicts, name)
		}
	}
}

func TestEventPastALimitIsADeadLetterThatNamesIt(t *testing.T) {
	t.Parallel()
	site := harness.New(t)
	sized := func(size int) string {
		const frame = `{"ts":1798761600,"pad":"%s"}`
		return fmt.Sprintf(frame, strings.Repeat("x", size-len(frame)+len("%s")))
	}
	nested := func(levels int) string {
		return `{"ts":1798761600,"a":` + strings.Repeat("[", levels-1) + strings.Repeat("]", levels-1) + "}"
	}
	out := site.Replay([]string{sized(16<<20 + 1), sized(16 << 20), nested(129), nested(128), nested(1 << 20), sized(40 << 20), sized(50)})

	require.Len(t, out.Tagged, 3)
	require.Len(t, out.DeadLetters, 4)
	for i, limit := range []string{"16 MiB", "128 levels", "128 levels", "16 MiB"} {
		require.Contains(t, out.DeadLetters[i].Reason, limit)
	}
}

func TestConditionPastALimitIsRejectedByName(t *testing.T) {
	t.Parallel()
	site := harness.New(t)
	site.MustExec("ALTER TABLE rules MODIFY expr MEDIUMTEXT NOT NULL") // TEXT would refuse the long one itself
	lines := site.StartLines()
	lines.AwaitBatch(1)
	window := func(days int) string { return fmt.Sprintf("COUNT(*) OVER (RANGE INTERVAL %d DAY PRECEDING) > 0", days) }
	nested := func(levels int) string { return strings.Repeat("ABS(", levels) + "1" + strings.Repeat(")", levels) }
	long := "a = '" + strings.Repeat("x", 64<<10) + "'"
	for id, expr := range []string{window(400), window(401), nested(150), nested(10_000), long} {
		site.MustExec("INSERT INTO rules (id, expr) VALUES (?, ?)", id, expr)
	}
	lines.AwaitBatch(6)

	require.Equal(t, []string{"0", "2"}, lines.Judge("{}").Rules())
	errors := site.Strings("SELECT error FROM rule_batches WHERE status = 'rejected' ORDER BY id")
	require.Len(t, errors, 3)
	require.Contains(t, errors[0], "400 days")
	require.Contains(t, errors[1], "200 levels")
	require.Contains(t, errors[2], "64 KiB")
}

func TestEventOlderThanLatenessIsJudgedOnWhatIsKept(t *testing.T) {
	t.Parallel()
	site := harness.New(t)
	site.MustExec(`INSERT INTO rules (id, expr) VALUES ('n', 'COUNT(*) OVER (PARTITION BY k RANGE INTERVAL 1 MINUTE PRECEDING) > 0')`)
	event := func(key string, second int) string {
		return fmt.Sprintf(`{"k":%q,"ts":%d}`, key, scenarioStart.Unix()+int64(second))
	}
	events := []string{event("old", 0), event("recent", 3200)}
	for range 5000 { // enough for the stream's time to be theirs
		events = append(events, event("others", 3600))
	}
	events = append(events, event("old", 1), event("recent", 3201))

	for lateness, want := range map[string][2]string{
		"10m": {"hits n[1]; late", "hits n[2]"},
		"2h":  {"hits n[2]", "hits n[2]"},
		"1m":  {"hits n[1]; late", "hits n[1]; late"},
	} {
		tagged := site.Replay(events, "--lateness", lateness).Tagged[len(events)-2:]
		require.Equal(t, want, [2]string{describeVerdict(tagged[0].Verdict, false), describeVerdict(tagged[1].Verdict, false)}, lateness)
	}
}
