package integration

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"rulecast/integration/harness"
	"rulecast/integration/servers/servertest"
)

func awaitServed(in *harness.Instance, path string, texts ...string) (body string) {
	for _, text := range texts {
		in.Eventually(fmt.Sprintf("%s has %q", path, text), func() bool {
			_, body = in.Get(path)
			return strings.Contains(body, text)
		})
	}
	return body
}

func TestMetricsCountWhatHappenedAndFeedTheShippedAlerts(t *testing.T) {
	site := harness.New(t)
	site.MustExec(`INSERT INTO rules (id, expr, alert, discard) VALUES ('big', 'amount > 5', TRUE, FALSE), ('noise', 'noise', FALSE, TRUE)`)
	run := site.StartLines()
	run.Send(`{"noise":true}`, `not JSON`)
	run.Judge(`{"amount":9}`)
	run.Judge(`{"amount":"nine"}`)
	site.MustExec(`INSERT INTO rules (id, expr) VALUES ('broken', 'amount ==')`)

	metrics := awaitServed(run.Instance, "/metrics",
		`rulecast_events_total{outcome="tagged"} 2`, `rulecast_events_total{outcome="discarded"} 1`,
		`rulecast_events_total{outcome="dead_letter"} 1`, "rulecast_alerts_total 1", "rulecast_batch 2", "rulecast_held_rows 1",
		`rulecast_rule_hits_total{rule="big"} 1`, `rulecast_rule_errors_total{rule="big"} 1`, "rulecast_commit_to_live_seconds_count 1")

	lint := exec.CommandContext(t.Context(), "promtool", "check", "metrics")
	lint.Stdin = strings.NewReader(metrics)
	for _, promtool := range []*exec.Cmd{lint, exec.CommandContext(t.Context(), "promtool", "test", "rules", "testdata/alerts_test.yml")} {
		output, err := promtool.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	for _, page := range []string{"../docs/deploy/alerts.yml", "../docs/operations.md"} {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, name := range regexp.MustCompile(`\brulecast_[a-z_]+`).FindAllString(string(text), -1) {
			require.Contains(t, metrics, "# TYPE "+name+" ", "%s names a metric that is not served", page)
		}
	}
}

func TestManyRulesLeaveMetricsAndThePageSmall(t *testing.T) {
	site := harness.New(t)
	rows := make([]string, 3000)
	for i := range rows {
		rows[i] = fmt.Sprintf("('shop-%04d', 'shop = %d')", i, i)
	}
	site.MustExec("INSERT INTO rules (id, expr) VALUES " + strings.Join(rows, ","))
	run := site.StartLines()
	run.Judge(`{"shop":2999}`)

	metrics := awaitServed(run.Instance, "/metrics", `rulecast_rule_hits_total{rule="shop-2999"} 1`)
	require.Equal(t, 500, strings.Count(metrics, "rulecast_rule_hits_total{"))
	page := awaitServed(run.Instance, "/", "3,000", `href="?after=shop-0049#rules"`, "and 2,990 more")
	require.Less(t, len(page), 100<<10)
	require.Contains(t, awaitServed(run.Instance, "/?after=shop-0049", "shop = 50<"), "shop = 99<")
	require.NotContains(t, awaitServed(run.Instance, "/?search=2999", "shop = 2999<"), "shop = 50<")
}

func TestReadyOnlyWhileEventsCanBeJudged(t *testing.T) {
	site := harness.New(t)
	proxy := servertest.Proxy(t, site.Server.Addr.String())
	proxy.Silence()
	run := site.StartLines("--mysql", site.DSNThrough(proxy))
	awaitServed(run.Instance, "/healthz", "ok")
	status, reason := run.Get("/readyz")
	require.Equal(t, http.StatusServiceUnavailable, status)
	require.Contains(t, reason, "the rules are not loaded yet")

	proxy.Restore()
	run.AwaitReady()

	proxy.Refuse()
	proxy.Cut()
	awaitServed(run.Instance, "/", "The rules may be stale", "MySQL cannot be read")
	awaitServed(run.Instance, "/metrics", "rulecast_rules_stale 1")
	run.AwaitReady()
}

func TestThePageOnLoopbackRefusesOtherNames(t *testing.T) {
	run := harness.New(t).StartLines()
	run.AwaitReady()
	for host, want := range map[string]int{"localhost:1": http.StatusOK, "rebound.example": http.StatusForbidden} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+run.HTTP, nil)
		require.NoError(t, err)
		request.Host = host
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, want, response.StatusCode, host)
	}
}
