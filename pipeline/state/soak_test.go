package state

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"rulecast/internal/aggregate"
	"rulecast/internal/event"
	"rulecast/pipeline/window"
)

// peaks are the most that a shard held over some time.
type peaks struct{ memory, diskBytes, diskKeys, records int64 }

// soak counts ever-new keys for some window lengths, and returns the peaks of each half.
// The cooldown lane gets one alert at the start, and only empty packs after it.
func soak(t testing.TB, memory int64, lengths, keysPerPack int) (halves [2]peaks) {
	const packsPerLength = 3
	store := openClosing(t, Options{Dir: t.TempDir(), Memory: memory})
	shard := openShard(t, store, 0)
	var alerts window.Asks
	alerts.Reset(1, 0, []window.Series{{ID: 9, Measures: []aggregate.Measure{{Func: aggregate.Cooldown, Length: time.Minute}}}})
	alerts.Add(0, 0, []byte("key"), 0, event.Value{})
	for i := range lengths * packsPerLength {
		at := time.Duration(i) * time.Hour / packsPerLength
		count(t, shard, pack(i*keysPerPack, (i+1)*keysPerPack, at))
		_, err := shard.Count(Cooldowns, &alerts, &window.Answers{})
		require.NoError(t, err)
		alerts.Reset(1, at.Microseconds(), nil)

		p := &halves[2*i/(lengths*packsPerLength)]
		p.memory = max(p.memory, store.Usage().Memory)
		if i%packsPerLength == 0 {
			require.NoError(t, shard.Freeze().Write(Checkpoint{Offset: int64(i + 1)}))
			p.diskBytes, p.diskKeys = max(p.diskBytes, store.Usage().Disk), max(p.diskKeys, keysOnDisk(t, store))
			p.records = max(p.records, int64(i+1)-shard.TrimOffset())
		}
	}
	return halves
}

func keysOnDisk(t testing.TB, store *Store) (n int64) {
	prefix := []byte{keyPrefix}
	require.NoError(t, store.disk.scan(prefix, prefix, func(_, _ []byte) error {
		n++
		return nil
	}))
	return n
}

func TestStateLevelsOffUnderEverNewKeys(t *testing.T) {
	halves := soak(t, 30_000, 60, 30)
	assert.Less(t, halves[1].memory, halves[0].memory*5/4)
	assert.Less(t, halves[1].diskKeys, halves[0].diskKeys*5/4)
	assert.LessOrEqual(t, halves[1].records, halves[0].records)
}

// With more flushes to a window than there are marks, marks are joined.
func TestChangelogIsTrimmedCloseBehindTheWindow(t *testing.T) {
	const packsPerLength = 3 * maxMarks
	shard := openShard(t, openClosing(t, Options{Dir: t.TempDir()}), 0)
	for i := range int64(2 * packsPerLength) {
		at := time.Duration(i) * time.Hour / packsPerLength
		asks := pack(0, 1, at)
		for n := 1; n < 50; n++ {
			asks.Add(n, 0, []byte{byte(n % 2)}, at.Microseconds(), event.Value{})
		}
		count(t, shard, asks)
		require.NoError(t, shard.Freeze().Write(Checkpoint{Offset: i + 1}))
		require.LessOrEqual(t, shard.TrimOffset(), max(i-packsPerLength, 0))
		require.Greater(t, shard.TrimOffset(), i-packsPerLength*5/4)
	}
}

// BenchmarkSoak reports the peaks over 100 lengths of 100,000 keys each, which need twice the budget.
func BenchmarkSoak(b *testing.B) {
	for b.Loop() {
		for i, p := range soak(b, 4<<20, 100, 33_334) {
			b.Logf("half %d: %+v", i+1, p)
		}
	}
}

// BenchmarkRecovery times a flush, a restart and a rebuild with 10 million keys.
func BenchmarkRecovery(b *testing.B) {
	const keys, packSize = 10_000_000, 1000
	timed := func(name string, f func()) {
		start := time.Now()
		f()
		b.ReportMetric(time.Since(start).Seconds(), name+"-s")
	}
	for b.Loop() {
		o := Options{Dir: b.TempDir()}
		store := open(b, o)
		shard := openShard(b, store, 0)
		var log [][]byte
		for i := 0; i < keys; i += packSize {
			_, record := count(b, shard, pack(i, i+packSize, 0))
			log = append(log, record)
		}
		b.ReportMetric(float64(store.Usage().Memory>>20), "memory-MiB")
		var flush *Flush
		timed("freeze", func() { flush = shard.Freeze() })
		timed("write", func() { require.NoError(b, flush.Write(Checkpoint{Offset: int64(len(log))})) })
		shard.Close()
		require.NoError(b, store.Close())

		timed("restart", func() {
			store = openClosing(b, o)
			shard = openShard(b, store, 0)
		})
		require.EqualValues(b, keys, store.Usage().Keys)
		b.ReportMetric(float64(store.Usage().Disk>>20), "disk-MiB")
		shard.Close()

		timed("rebuild", func() {
			shard = openShard(b, store, 1)
			for offset, record := range log {
				require.NoError(b, shard.Replay(int64(offset), record))
			}
		})
		require.EqualValues(b, keys, store.Usage().Keys)
	}
}

// BenchmarkBeyondMemory asks for keys at random, when they need five times the budget.
func BenchmarkBeyondMemory(b *testing.B) {
	const keys, packSize, budget = 1_000_000, 1000, 20 << 20
	local, err := openClosing(b, Options{Dir: b.TempDir(), Memory: budget}).Local()
	require.NoError(b, err)
	var answers window.Answers
	for i := 0; i < keys; i += packSize {
		require.NoError(b, local.Count(Windows, pack(i, i+packSize, 0), &answers))
	}
	random := rand.New(rand.NewPCG(1, 2))
	var asks window.Asks
	for b.Loop() {
		asks.Reset(1, 0, hourly)
		for i := range packSize {
			asks.Add(i, 0, strconv.AppendInt([]byte("key"), random.Int64N(keys), 10), 0, event.FromInt(1))
		}
		require.NoError(b, local.Count(Windows, &asks, &answers))
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*packSize), "ns/ask")
	require.NoError(b, local.Save())
}
