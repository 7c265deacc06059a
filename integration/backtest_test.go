package integration

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"rulecast/integration/harness"
)

type backtestEvents struct {
	Count   int
	Samples []struct{ Source string }
}

type backtestReport struct {
	Events    int
	Alerts    struct{ Before, After int }
	Decisions []struct {
		Before, After struct{ Decision string }
		backtestEvents
	}
	Rules []struct {
		Rule         string
		Hits, Errors struct{ Before, After int }
		Gained, Lost backtestEvents
	}
}

func TestMySQLBacktestAgreesWithReplaysBeforeAndAfterTheChange(t *testing.T) {
	site := harness.New(t)
	site.MustExec(`
		CREATE TABLE limits (shop INT PRIMARY KEY, most INT);
		INSERT INTO limits VALUES (0, 900), (1, 800);
		INSERT INTO lookups VALUES ('shop_limit', 'limits', 'shop', 'shop', NULL, NULL);
		INSERT INTO lists (list, value) VALUES ('bad', '1');
		INSERT INTO rules (id, expr, decision, priority, alert, cooldown_seconds) VALUES
			('big', 'amount > shop_limit.most', 'review', 0, FALSE, 0),
			('burst', 'COUNT(*) OVER (PARTITION BY user_id RANGE INTERVAL 1 MINUTE PRECEDING) > 3', 'review', 1, TRUE, 300),
			('listed', 'user_id IN (SELECT value FROM lists WHERE list = ''bad'')', 'block', 2, FALSE, 0),
			('dropped', 'amount < 5', NULL, 0, FALSE, 0)`)
	change := site.File(`
		UPDATE limits SET most = 500 WHERE shop = 1;
		UPDATE rules SET expr = REPLACE(expr, '1 MINUTE', '2 MINUTE') WHERE id = 'burst';
		UPDATE lists SET value = '2';
		DELETE FROM rules WHERE id = 'dropped';
		INSERT INTO rules (id, expr, mode) VALUES ('trial', 'amount BETWEEN 10 AND 20', 'shadow')`)
	random := rand.New(rand.NewPCG(1, 2))
	events := []string{"broken", ""}
	for i := range 20_000 {
		events = append(events, fmt.Sprintf(`{"ts":%d,"user_id":%d,"shop":%d,"amount":%d}`, 1800000000+i, random.IntN(50), random.IntN(2), random.IntN(1000)))
	}

	report := harness.Parse[backtestReport](t, site.MustRun("replay", "--try", change, "--json", site.File(strings.Join(events, "\n"))))
	before := site.Replay(events)
	site.MustRun("apply", change)
	after := site.Replay(events)

	hits, shifts := map[string][4]int{}, map[string]int{}
	for i, was := range before.Tagged {
		is := after.Tagged[i]
		if was.Decision != is.Decision {
			shifts[was.Decision+">"+is.Decision]++
		}
		hit := map[string][2]int{}
		for _, h := range append(was.Hits, was.Shadow...) {
			hit[h.Rule] = [2]int{1, 0}
		}
		for _, h := range append(is.Hits, is.Shadow...) {
			hit[h.Rule] = [2]int{hit[h.Rule][0], 1}
		}
		for rule, h := range hit {
			sum := hits[rule]
			hits[rule] = [4]int{sum[0] + h[0], sum[1] + h[1], sum[2] + 1 - h[0], sum[3] + 1 - h[1]}
		}
	}
	reportedHits, reportedShifts := map[string][4]int{}, map[string]int{}
	for _, r := range report.Rules {
		reportedHits[r.Rule] = [4]int{r.Hits.Before, r.Hits.After, r.Gained.Count, r.Lost.Count}
		assert.Len(t, r.Gained.Samples, min(r.Gained.Count, 3))
	}
	for _, d := range report.Decisions {
		reportedShifts[d.Before.Decision+">"+d.After.Decision] = d.Count
	}
	assert.Equal(t, 20_000, report.Events)
	assert.Len(t, hits, 5)
	assert.Equal(t, hits, reportedHits)
	assert.Len(t, shifts, 5)
	assert.Equal(t, shifts, reportedShifts)
	assert.Equal(t, []int{len(before.Alerts), len(after.Alerts)}, []int{report.Alerts.Before, report.Alerts.After})
}

func TestMySQLBacktestMasksSamplesAndHoldsNoLock(t *testing.T) {
	site := harness.New(t)
	site.MustExec(`INSERT INTO rules (id, expr, decision, mask) VALUES ('big', 'amount > 100', 'review', NULL), ('cards', 'TRUE', NULL, '{"card":"last4"}')`)
	backtest := site.Command("replay", "-", "--try", site.File("UPDATE rules SET decision = 'block' WHERE id = 'big'; DELETE FROM rules WHERE id = 'cards'"))
	var out strings.Builder
	backtest.Stdout = &out
	input, err := backtest.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, backtest.Start())

	// This is more than a pipe holds, so the write ends only once events are being judged.
	_, err = io.WriteString(input, strings.Repeat(`{"ts":1800000000,"amount":500,"card":"4111222233334444"}`+"\n", 50_000))
	require.NoError(t, err)
	assert.Equal(t, []string{"review", "NULL"}, site.Strings("SELECT decision FROM rules ORDER BY id FOR UPDATE NOWAIT"))
	require.NoError(t, input.Close())
	require.NoError(t, backtest.Wait())

	assert.Regexp(t, `review +block +50,000 +100.00%`, out.String())
	assert.Regexp(t, `cards +50,000 +0 +0 +50,000 +0 +live -> deleted`, out.String())
	assert.Contains(t, out.String(), `4444"`)
	assert.NotContains(t, out.String(), "4111")

	assert.Contains(t, mustFail(t, site, "replay", site.File(""), "--try", site.File("UPDATE rules SET expr = 'a == 1'")), "would reject")
	assert.Contains(t, mustFail(t, site, "replay", site.File(""), "--try", site.File("DROP TABLE rules")), "found DROP")
}

func TestBacktestOverATopic(t *testing.T) {
	site := harness.New(t)
	p := site.NewPipeline(2)
	p.Produce(`{"amount":1}`, `{"amount":500}`, `{"amount":"much"}`)
	change := site.File("INSERT INTO rules (id, expr) VALUES ('big', 'amount > 100')")
	try := func(flags ...string) backtestReport {
		args := []string{"replay", "--try", change, "--json", "--brokers", p.Cluster.Bootstrap(), "--in", p.In}
		return harness.Parse[backtestReport](t, site.MustRun(append(args, flags...)...))
	}
	rule := try().Rules[0]
	assert.Equal(t, []int{1, 1}, []int{rule.Hits.After, rule.Errors.After})
	assert.Equal(t, p.In+"/1/0", rule.Gained.Samples[0].Source)
	assert.Zero(t, try("--until", "2020-01-01T00:00:00Z").Events)
}
