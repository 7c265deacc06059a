package ruleset_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"rulecast/ruleset"
	"rulecast/ruleset/condition"
)

// mixed is the index's worst case among few rules: each reads its own field, so that they share no search.
var mixed = shape{
	name: "mixed",
	expr: func(i int) string {
		return fmt.Sprintf([]string{"f%d = 'rare'", "f%d IN ('rare', 'odd') AND amount > 5", "n%d > 900", "f%d LIKE 'ra%%'"}[i%4], i)
	},
	event: func(int) string {
		members := []byte(`{"amount":9`)
		for i := range 20 {
			members = fmt.Appendf(members, `,"f%d":"usual","n%d":%d`, i, i, rand.IntN(1000))
		}
		return string(members) + "}"
	},
}

// BenchmarkMatch finds and evaluates an event's rules, through the index and, for few rules, without it.
func BenchmarkMatch(b *testing.B) {
	b.Run("mixed/rules=20", func(b *testing.B) { benchmarkMatch(b, mixed, 20) })
	for _, shape := range shapes {
		for _, count := range []int{20, 50_000} {
			b.Run(fmt.Sprintf("%s/rules=%d", shape.name, count), func(b *testing.B) { benchmarkMatch(b, shape, count) })
		}
	}
}

func benchmarkMatch(b *testing.B, shape shape, count int) {
	set := withRules(b, empty(), shape.rows(count)...)
	envs := make([]*condition.Env, 4096)
	for i := range envs {
		envs[i] = read(b, set, shape.event(rand.IntN(count)))
	}
	rules := slices.Collect(set.Rules())
	match := func(name string, find func(*condition.Env) []*ruleset.Rule) {
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				env := envs[i%len(envs)]
				for _, r := range find(env) {
					_ = r.Applies(env.Row[set.KeySlot], env.Time) && r.Condition.Holds(env)
				}
			}
		})
	}
	if count == 20 {
		match("scan", func(*condition.Env) []*ruleset.Rule { return rules })
	}
	match("index", func(env *condition.Env) []*ruleset.Rule { return set.Candidates(env, rules[:0]) })
}

func BenchmarkLoad50000Rules(b *testing.B) {
	rows := shapes[0].rows(50_000)
	for b.Loop() {
		withRules(b, empty(), rows...)
	}
}

func BenchmarkChangeOneOf50000Rules(b *testing.B) {
	rows := shapes[0].rows(50_000)
	set := withRules(b, empty(), rows...)
	reportTail(b, func() { set = withRules(b, set, rows[rand.IntN(len(rows))]) })
}

func BenchmarkListOfAMillion(b *testing.B) {
	rows := make([]ruleset.ListRow, 1_000_000)
	for i := range rows {
		rows[i] = ruleset.ListRow{List: "devices", Value: "d" + strconv.Itoa(i)}
	}
	set := withListRows(b, ruleset.Empty(ruleset.Options{SpillDir: b.TempDir()}), rows...)
	b.Run("contains", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			set.Contains("devices", rows[i%len(rows)].Value, 0)
		}
	})
	b.Run("change-one-row", func(b *testing.B) {
		reportTail(b, func() { set = withListRows(b, set, rows[rand.IntN(len(rows))]) })
	})
}

// reportTail shows what an average hides: how long changes take at 100 a second, when some wait behind a merge.
func reportTail(b *testing.B, change func()) {
	const interval = time.Second / 100
	var times []time.Duration
	var latency time.Duration
	for b.Loop() {
		start := time.Now()
		change()
		latency = max(latency-interval, 0) + time.Since(start)
		times = append(times, latency)
	}
	slices.Sort(times)
	b.ReportMetric(float64(times[len(times)*99/100].Microseconds()), "p99-µs")
	b.ReportMetric(float64(times[len(times)-1].Microseconds()), "max-µs")
}
