package window

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"rulecast/internal/aggregate"
	"rulecast/internal/event"
)

var funcNames = map[aggregate.Func]string{
	aggregate.Count: "COUNT", aggregate.CountDistinct: "DISTINCT", aggregate.Sum: "SUM", aggregate.Avg: "AVG", aggregate.Min: "MIN",
	aggregate.Max: "MAX", aggregate.StddevPop: "STDDEV_POP", aggregate.Lag: "LAG", aggregate.Cooldown: "cooldown",
}

// measureCounting times Count alone, after enough events to fill the windows. Fill adds one event's asks.
func measureCounting(b *testing.B, lateness time.Duration, series []Series, warmUp int, fill func(asks *Asks, event int)) {
	b.Helper()
	const packSize = 1000
	shard := NewShard(Options{Lateness: lateness})
	var asks Asks
	var answers Answers
	var spent time.Duration
	var asked int
	count := func() {
		asks.Reset(1, 0, series)
		for i := range packSize {
			fill(&asks, i)
		}
		start := time.Now()
		require.NoError(b, shard.Count(&asks, &answers))
		spent, asked = spent+time.Since(start), asked+asks.Len()
	}
	for range warmUp / packSize {
		count()
	}
	spent, asked = 0, 0
	for b.Loop() {
		count()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(spent)/float64(asked), "ns/ask")
	b.ReportMetric(float64(shard.Usage().Bytes)/(1<<20), "MiB")
}

// BenchmarkAggregate keeps a million events in the window: in 100,000 small keys, or all in one.
// Shuffled, a tenth of them come up to a minute, or 60,000 places, late; overdue, up to two lengths.
func BenchmarkAggregate(b *testing.B) {
	const held, length = 1_000_000, 1_000_000 * time.Millisecond
	for fn := aggregate.Count; fn <= aggregate.Cooldown; fn++ {
		for _, shape := range []struct {
			name  string
			keys  int
			delay time.Duration
		}{{"small", held / 10, 0}, {"million", 1, 0}, {"million-shuffled", 1, time.Minute}, {"million-overdue", 1, 2 * length}} {
			if fn == aggregate.CountDistinct && shape.delay > length {
				continue // every overdue event recounts up to a million entries
			}
			b.Run(funcNames[fn]+"/"+shape.name, func(b *testing.B) {
				r, now, key := rand.New(rand.NewPCG(1, 2)), int64(0), []byte{}
				series := []Series{{ID: 1, Measures: []aggregate.Measure{{Func: fn, Length: length}}}}
				measureCounting(b, max(shape.delay, time.Minute), series, held+held/10, func(asks *Asks, i int) {
					now += 1000
					at := now
					if shape.delay > 0 && now > length.Microseconds() && r.IntN(10) == 0 {
						at -= r.Int64N(shape.delay.Microseconds())
					}
					key = strconv.AppendInt(key[:0], int64(r.IntN(shape.keys)), 10)
					asks.Add(i, 0, key, at, event.FromScaled(r.Int64N(10*held), 2))
				})
			})
		}
	}
}

// BenchmarkShop has three series over skewed users and their devices, most of which hold a few entries and soon expire.
func BenchmarkShop(b *testing.B) {
	series := []Series{
		{ID: 1, Measures: []aggregate.Measure{{Func: aggregate.Count, Length: 10 * time.Minute}}},
		{ID: 2, Measures: []aggregate.Measure{{Func: aggregate.Sum, Length: time.Hour}}},
		{ID: 3, Measures: []aggregate.Measure{{Func: aggregate.Count, Length: 5 * time.Minute}}},
	}
	r, now, key := rand.New(rand.NewPCG(1, 2)), int64(0), []byte{}
	measureCounting(b, 10*time.Minute, series, 1_000_000, func(asks *Asks, i int) {
		now += 1000 + r.Int64N(13_000)
		f := r.Float64()
		user := int64(f * f * 100_000)
		key = strconv.AppendInt(key[:0], 10_000_000+user, 10)
		asks.Add(i, 0, key, now, event.FromInt(1))
		asks.Add(i, 1, key, now, event.FromScaled(r.Int64N(10_000), 2))
		key = strconv.AppendInt(key[:0], 10_000_000+3*user+r.Int64N(1+user%3), 10)
		asks.Add(i, 2, key, now, event.FromInt(1))
	})
}

// BenchmarkMeasures asks one series for sums over many lengths.
func BenchmarkMeasures(b *testing.B) {
	var measures []aggregate.Measure
	for i := range 100 {
		measures = append(measures, aggregate.Measure{Func: aggregate.Sum, Length: time.Duration(i+1) * time.Second})
	}
	for _, keys := range []int{10_000, 1} {
		b.Run(fmt.Sprintf("100/keys=%d", keys), func(b *testing.B) {
			r, now, key := rand.New(rand.NewPCG(1, 2)), int64(0), []byte{}
			measureCounting(b, 0, []Series{{ID: 1, Measures: measures}}, 110_000, func(asks *Asks, i int) {
				now += 1000
				key = strconv.AppendInt(key[:0], int64(r.IntN(keys)), 10)
				asks.Add(i, 0, key, now, event.FromScaled(r.Int64N(10_000), 2))
			})
		})
	}
}
