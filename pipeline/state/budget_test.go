package state

import (
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"rulecast/internal/event"
	"rulecast/pipeline/window"
)

func TestLocalSpillsToATemporaryDirectory(t *testing.T) {
	const keys, budget = 40_000, 400_000
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	store := open(t, Options{Memory: budget})
	local, err := store.Local()
	require.NoError(t, err)
	var answers window.Answers
	var peak int64
	for round := range 2 {
		for _, i := range rand.New(rand.NewPCG(1, uint64(round))).Perm(keys / 100) {
			require.NoError(t, local.Count(Windows, pack(100*i, 100*i+100, 0), &answers))
			for _, a := range answers.Items {
				require.Equal(t, event.FromInt(int64(round+1)), a.Value)
			}
			peak = max(peak, store.Usage().Memory)
		}
	}
	assert.Less(t, peak, int64(budget))
	assert.Positive(t, store.Usage().Disk)
	assert.Less(t, store.Usage().Keys, int64(keys/6))
	require.NoError(t, local.Save())
	require.NoError(t, store.Close())
	left, _ := os.ReadDir(temporary)
	assert.Empty(t, left)
}

func TestNewKeysSeldomCostARead(t *testing.T) {
	const keys = 8000
	full := window.NewShard(window.Options{})
	require.NoError(t, full.Count(pack(0, keys, 0), &window.Answers{}))
	var disk countingDisk
	cold := window.NewShard(window.Options{Disk: &disk})
	cold.Restore(full.Summary())
	full.Save(func(name, value []byte) { require.NoError(t, cold.Load(name, value, false)) })

	require.NoError(t, cold.Count(pack(keys, 2*keys, 0), &window.Answers{}))
	assert.Less(t, disk.reads, keys/20)
	disk.reads = 0
	require.NoError(t, cold.Count(pack(0, keys, 0), &window.Answers{}))
	assert.Equal(t, keys, disk.reads)
}

type countingDisk struct {
	window.Disk
	reads int
}

func (d *countingDisk) ReadStored([]byte, func([]byte) error) error {
	d.reads++
	return nil
}

func TestLaneThatLostItsSpillAnswersNoMore(t *testing.T) {
	shard := openShard(t, openClosing(t, Options{Dir: t.TempDir(), Memory: 200_000}), 0)
	count(t, shard, pack(0, 5000, 0))
	require.NoError(t, shard.lanes[Windows].spill.runs[0].file.Close())
	require.ErrorIs(t, shard.Freeze().Write(Checkpoint{Offset: 1}), os.ErrClosed)
	_, err := shard.Count(Windows, pack(0, 5000, 0), &window.Answers{})
	require.ErrorIs(t, err, os.ErrClosed)
	_, err = shard.Count(Windows, pack(5000, 5001, 0), &window.Answers{})
	require.ErrorIs(t, err, os.ErrClosed)
	assert.Zero(t, shard.Checkpoint())
}

func TestKeysAskedAgainAndAgainLeaveFewCopies(t *testing.T) {
	const keys = 5000
	store := openClosing(t, Options{Memory: 100_000})
	shard := openShard(t, store, 0)
	for round := range 20 {
		for i := 0; i < keys; i += 100 {
			count(t, shard, pack(i, i+100, time.Duration(round)*40*time.Minute))
			if merge := shard.lanes[Windows].spill.merge; merge != nil {
				<-merge.done
			}
			require.Less(t, store.spillKeys.Load(), int64(3*keys))
			require.Less(t, len(shard.lanes[Windows].spill.runs), 24)
		}
	}
	require.Greater(t, store.spillKeys.Load(), int64(keys/2))
}

func TestIdleShardsGiveUpMemoryToo(t *testing.T) {
	const budget = 1 << 20
	store := openClosing(t, Options{Memory: budget})
	var shards []*Shard
	for number := range 3 {
		shards = append(shards, openShard(t, store, number))
		for i := 0; i < 20_000; i += 100 {
			count(t, shards[number], pack(i, i+100, 0))
		}
	}
	assert.Less(t, shards[0].lanes[Windows].usage.Bytes, shards[2].lanes[Windows].usage.Bytes)
	assert.Less(t, store.Usage().Memory, int64(budget))
}

// askBusyKeys gives some keys so many more entries between them.
func askBusyKeys(t *testing.T, shard *Shard, keys, entries int) {
	t.Helper()
	var asks window.Asks
	asks.Reset(1, 0, hourly)
	for e := range entries {
		asks.Add(e, 0, []byte{byte(e % keys)}, 0, event.FromInt(1))
	}
	count(t, shard, &asks)
}

const busyBudget = 2 << 20

// overdrawnStore has two shards, the first with busy keys of about 3.4 MB in all.
func overdrawnStore(t *testing.T, busyKeys int) (*Store, []*Shard) {
	t.Helper()
	store := openClosing(t, Options{Memory: busyBudget})
	shards := []*Shard{openShard(t, store, 0), openShard(t, store, 1)}
	for range 200 {
		askBusyKeys(t, shards[0], busyKeys, 1000)
	}
	require.Greater(t, store.Usage().Memory, int64(busyBudget))
	return store, shards
}

func TestBusyKeysBeyondTheBudgetLeaveAQuarterOfItToOthers(t *testing.T) {
	for _, c := range []struct{ busyKeys, othersShard int }{{1, 0}, {1, 1}, {200, 0}, {200, 1}} {
		store, shards := overdrawnStore(t, c.busyKeys)
		rounds, busy := map[*round]bool{}, store.Usage().Memory
		for i := range 200 {
			askBusyKeys(t, shards[0], c.busyKeys, 200)
			count(t, shards[c.othersShard], pack(i%50*20, i%50*20+20, 0))
			rounds[store.round.Load()] = true
		}
		assert.Less(t, len(rounds), 10, c)
		assert.Greater(t, store.Usage().Keys, int64(500), c)
		assert.True(t, store.overdrawn.Load(), c)

		for i := range 200 {
			askBusyKeys(t, shards[0], c.busyKeys, 200)
			count(t, shards[c.othersShard], pack(i*200, i*200+200, 0))
		}
		assert.Less(t, store.busy.Load(), busy*3/2, "they have grown by two fifths", c)
		assert.Less(t, store.Usage().Memory-store.pinned(), int64(busyBudget*3/10), c)
	}
}

func TestAKeyThatGrowsOnceItIsKnownToBeBusyIsWarnedOf(t *testing.T) {
	store := openClosing(t, Options{Memory: busyBudget})
	shard := openShard(t, store, 0)
	askBusyKeys(t, shard, 1, 1000)
	shard.lanes[Windows].windows.Evict(func(uint64, []byte, []byte) {})
	for range 200 {
		askBusyKeys(t, shard, 1, 1000)
	}
	require.Nil(t, store.round.Load())
	assert.True(t, store.overdrawn.Load())
}

func TestABusyKeyThatHasExpiredLeavesNoCredit(t *testing.T) {
	store, shards := overdrawnStore(t, 1)
	count(t, shards[0], pack(0, 2000, 3*time.Hour))
	for i := range 500 {
		count(t, shards[0], pack(i*100, i*100+100, 3*time.Hour))
		require.Less(t, store.Usage().Memory, int64(busyBudget))
	}
}

func TestTheBudgetHoldsAgainOnceABusyKeyIsIdle(t *testing.T) {
	store, shards := overdrawnStore(t, 1)
	var asks window.Asks
	for i := range 3000 { // these expire as they come, and so alone would cause no eviction
		asks.Reset(1, 0, append(slices.Clone(hourly), window.Series{ID: 99, Measures: sums(time.Millisecond)[0].Measures}))
		for e := range 100 {
			asks.Add(e, 1, []byte{byte(e)}, int64(i)*time.Millisecond.Microseconds(), event.FromInt(1))
		}
		count(t, shards[0], &asks)
	}
	assert.Less(t, store.Usage().Memory, int64(busyBudget))
	assert.Zero(t, store.busy.Load())
}

func TestEverySeriesOfAKeyComesBackInAnyOrder(t *testing.T) {
	const keys = 200
	random := rand.New(rand.NewPCG(3, 4))
	series := make([]window.Series, 30)
	for i := range series {
		series[i] = window.Series{ID: random.Uint64(), Measures: hourly[0].Measures}
	}
	shard, plain := openShard(t, openClosing(t, Options{Memory: 100_000}), 0), window.NewShard(window.Options{})
	var asks window.Asks
	var want, got window.Answers
	for range 200 {
		asks.Reset(1, 0, series)
		for e := range 10 {
			key := []byte{byte(random.IntN(keys))}
			for _, n := range random.Perm(len(series))[:20] {
				asks.Add(e, n, key, 0, event.FromInt(1))
			}
		}
		require.NoError(t, plain.Count(&asks, &want))
		_, err := shard.Count(Windows, &asks, &got)
		require.NoError(t, err)
		require.True(t, slices.Equal(want.Items, got.Items))
	}
	require.NotEmpty(t, shard.lanes[Windows].spill.runs)
}

func TestASpillExpiresWhenNothingIsEvicted(t *testing.T) {
	store := openClosing(t, Options{Memory: 200_000})
	shard := openShard(t, store, 0)
	count(t, shard, pack(0, 5000, 0))
	require.Positive(t, store.Usage().Disk)
	for i := range 2 * tidyEvery / 100 {
		count(t, shard, pack(0, 100, time.Duration(i)*time.Minute*10))
	}
	assert.Zero(t, store.Usage().Disk)
}

func TestAFlushOutlivesTheMergeOfItsRuns(t *testing.T) {
	const keys = 5000
	store := openClosing(t, Options{Dir: t.TempDir(), Memory: 100_000})
	shard := openShard(t, store, 0)
	countAll := func() {
		for i := 0; i < keys; i += 100 {
			count(t, shard, pack(i, i+100, 0))
		}
	}
	countAll()
	countAll()
	flush := shard.Freeze()
	for slices.ContainsFunc(shard.lanes[Windows].spill.runs, func(r *run) bool { return r.file == flush.spills[Windows].runs[0].file }) {
		countAll()
	}
	require.NoError(t, flush.Write(Checkpoint{Offset: 1}))
	shard.Close()

	var answers window.Answers
	_, err := openShard(t, store, 0).Count(Windows, pack(0, keys, 0), &answers)
	require.NoError(t, err)
	for _, a := range answers.Items {
		require.Equal(t, event.FromInt(3), a.Value)
	}
}
