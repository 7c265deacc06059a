package exact

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/stretchr/testify/require"

	"rulecast/integration/harness"
)

// A Summary is what Check saw, for a test to make sure that it tested something.
type Summary struct {
	Orders, Batches int
}

type judged struct {
	ID       int
	Rulecast harness.Verdict
}

// Check waits for every order and alert, calls stop to end the instances, and then fails unless
//   - each order is in the output once, in its partition's order, under batch numbers that never go down;
//   - each user's and each device's counts are exactly 1..n;
//   - each order has exactly one of the two flipped rules, the same as all orders of its batch;
//   - each tenth order has one alert, and each user one alert of the rule with a cooldown;
//   - there is no dead letter.
func (l *Load) Check(stop func()) Summary {
	l.t.Helper()
	want := l.wantedAlerts()
	alerts := l.pipeline.Read(l.pipeline.Alerts)
	l.AwaitJudged()
	alerts.Await(len(want))
	stop()

	summary := l.checkOutput()
	for _, alert := range harness.ParseRecords[harness.Alert](l.t, alerts.All()) {
		about := fmt.Sprint(alert.Rule, alert.Key)
		if alert.Rule == "tenth" {
			about = fmt.Sprint(alert.Rule, harness.Parse[judged](l.t, string(alert.Event)).ID)
		}
		require.True(l.t, want[about], "an alert came twice, or without cause: %s", alert.Raw)
		delete(want, about)
	}
	require.Zero(l.t, len(want), "alerts are missing")
	require.Zero(l.t, len(l.pipeline.Read(l.pipeline.DeadLetters).All()), "dead letters")
	return summary
}

func (l *Load) wantedAlerts() map[string]bool {
	want := map[string]bool{}
	for id, o := range l.orders {
		want[fmt.Sprintf("once[u%d]", o.user)] = true
		if id%10 == 0 {
			want[fmt.Sprint("tenth", id)] = true
		}
	}
	return want
}

func (l *Load) checkOutput() Summary {
	records := l.out.All()
	last := map[int32]judged{}     // by input partition
	counts := map[string][]int64{} // by key
	heads := map[int64]bool{}      // by batch
	for _, record := range records {
		got := harness.Parse[judged](l.t, string(record.Value))
		o, batch := l.orders[got.ID], got.Rulecast.Batch
		if before, ok := last[o.partition]; ok {
			require.Greater(l.t, got.ID, before.ID, "an order came twice, or out of its partition's order")
			require.GreaterOrEqual(l.t, batch, before.Rulecast.Batch, "the batch went down at %s", record.Value)
		}
		last[o.partition] = got

		user, device := fmt.Sprint("user u", o.user), fmt.Sprint("device d", o.device)
		byUser := countOf(got, "user")
		counts[user], counts[device] = append(counts[user], byUser), append(counts[device], countOf(got, "device"))

		isHeads, byTails := slices.Contains(got.Rulecast.Rules(), "heads"), countOf(got, "tails")
		require.True(l.t, isHeads && byTails == 0 || !isHeads && byTails == byUser, "not exactly one of two rules: %s", record.Value)
		if usual, ok := heads[batch]; ok {
			require.Equal(l.t, usual, isHeads, "one batch with two sets of rules: %s", record.Value)
		}
		heads[batch] = isHeads
	}
	require.Equal(l.t, len(l.orders), len(records), "orders in the output")
	for key, seen := range counts {
		slices.Sort(seen)
		for i, count := range seen {
			require.EqualValues(l.t, i+1, count, "the counts of %s are not 1..%d", key, len(seen))
		}
	}
	return Summary{Orders: len(records), Batches: len(heads)}
}

// countOf returns the window value with which a rule hit, or 0.
func countOf(event judged, rule string) int64 {
	for _, hit := range event.Rulecast.Hits {
		if hit.Rule == rule && len(hit.Values) == 1 {
			number, _ := hit.Values[0].(json.Number)
			count, _ := number.Int64()
			return count
		}
	}
	return 0
}
