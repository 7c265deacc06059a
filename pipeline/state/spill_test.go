package state

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"rulecast/internal/aggregate"
	"rulecast/internal/event"
	"rulecast/pipeline/window"
)

func sums(lengths ...time.Duration) (all []window.Series) {
	for i, length := range lengths {
		all = append(all, window.Series{ID: uint64(i + 1), Measures: []aggregate.Measure{{Func: aggregate.Sum, Length: length}}})
	}
	return all
}

// askAll asks every series for some keys.
func askAll(t *testing.T, shard *Shard, series []window.Series, from, to int, at time.Duration) {
	t.Helper()
	var asks window.Asks
	asks.Reset(1, at.Microseconds(), series)
	for key := from; key < to; key++ {
		for n := range series {
			asks.Add(key-from, n, []byte(strconv.Itoa(key)), at.Microseconds(), event.FromInt(1))
		}
	}
	count(t, shard, &asks)
}

func TestEvictingChangesNoAnswerThroughEditsJumpsAndFlushes(t *testing.T) {
	all := sums(time.Minute, 4*time.Minute, 20*time.Minute, time.Hour, 20*time.Hour)
	jumps := []time.Duration{30 * time.Hour, -2 * time.Hour, time.Hour}
	for _, budget := range []int64{3000, 150_000, 700_000} {
		random := rand.New(rand.NewPCG(9, uint64(budget)))
		store := openClosing(t, Options{Dir: t.TempDir(), Memory: budget, Lateness: time.Minute})
		shard, plain := openShard(t, store, 0), window.NewShard(window.Options{Lateness: time.Minute})
		series, batch, now := all, int64(1), 1000*time.Hour
		var asks window.Asks
		var want, got window.Answers
		var flushes errgroup.Group
		for packs := range 300 {
			if random.IntN(25) == 0 {
				batch, series = batch+1, slices.DeleteFunc(slices.Clone(all), func(window.Series) bool { return random.IntN(3) == 0 })
			}
			if n := random.IntN(90); n < len(jumps) {
				now += jumps[n]
			}
			asks.Reset(batch, now.Microseconds(), series)
			for e := range 100 {
				now += 100 * time.Millisecond
				key, at := []byte(strconv.Itoa(random.IntN(1+random.IntN(4000)))), now.Microseconds()-random.Int64N(60e6)
				for n := range series {
					if random.IntN(4) > 0 {
						asks.Add(e, n, key, at, event.FromInt(random.Int64N(100)))
					}
				}
			}
			require.NoError(t, plain.Count(&asks, &want))
			_, err := shard.Count(Windows, &asks, &got)
			require.NoError(t, err)
			require.True(t, slices.Equal(want.Items, got.Items), "pack %d under %d bytes", packs, budget)

			if packs%30 == 29 {
				require.NoError(t, flushes.Wait())
				flush := shard.Freeze()
				flushes.Go(func() error { return flush.Write(Checkpoint{}) })
			}
			if packs%120 == 119 {
				require.NoError(t, flushes.Wait())
				shard.Close()
				shard = openShard(t, store, 0)
			}
		}
		require.NoError(t, flushes.Wait())
	}
}

func TestKeysInSteadyUseStayInMemoryWhileOthersPass(t *testing.T) {
	const steady, passing, rounds = 200, 8000, 30 // too few rounds to make a key hot, which would spare it
	shard := openShard(t, openClosing(t, Options{Memory: 8 << 20}), 0)
	for key := steady; key < rounds*passing; key += passing {
		count(t, shard, pack(0, steady, 0))
		count(t, shard, pack(key, key+passing, 0))
	}
	keys, cameBack := countKeys(shard.lanes[Windows].spill.runs)
	assert.Greater(t, keys, rounds*passing/4)
	assert.Zero(t, cameBack)
}

func TestManySeriesAreEvictedInSmallSteps(t *testing.T) {
	store := openClosing(t, Options{Memory: 24 << 20})
	shard, series := openShard(t, store, 0), sums(slices.Repeat([]time.Duration{time.Hour}, 200)...)
	for key := 0; store.spillKeys.Load() == 0; key += 10 {
		askAll(t, shard, series, key, key+10, 0)
	}
	next, _ := shard.lanes[Windows].windows.Evict(func(uint64, []byte, []byte) {})
	assert.Positive(t, next.First, "the first round went through all hashes")
	assert.LessOrEqual(t, next.Share(), 0.5)
}

func TestAHugeKeyDoesNotSwellTheIndexOfItsRun(t *testing.T) {
	var asks window.Asks
	asks.Reset(1, 0, hourly)
	name := []byte("series..")
	for i := 0; len(name) == 8 || window.KeyHashOf(name)>>52 > 0; i++ { // among the first to be evicted
		name = strconv.AppendInt(name[:8], int64(i), 10)
	}
	asks.Add(0, 0, window.KeyOf(name), 0, event.FromText(strings.Repeat("x", 400_000)))
	store := openClosing(t, Options{Memory: 4 << 20})
	shard := openShard(t, store, 0)
	count(t, shard, &asks)
	for key := 0; len(shard.lanes[Windows].spill.runs) < 2; key += 500 {
		count(t, shard, pack(key, key+500, 0))
	}
	first := shard.lanes[Windows].spill.runs[0]
	assert.Less(t, first.memory(), int64(8*first.keys))
}

func TestAShortSeriesDoesNotPileUpInTheRunsOfALongOne(t *testing.T) {
	const perMinute = 2000
	store := openClosing(t, Options{Memory: 100_000})
	shard, series := openShard(t, store, 0), sums(10*time.Minute, 1000*time.Hour)
	var asks window.Asks
	var peak int64
	for key := 0; key < 120*perMinute; {
		asks.Reset(1, 0, series)
		for e := range 200 {
			at := int64(key) * time.Minute.Microseconds() / perMinute
			asks.Add(e, key%200/199, []byte(strconv.Itoa(key)), at, event.FromInt(1))
			key++
		}
		count(t, shard, &asks)
		if merge := shard.lanes[Windows].spill.merge; merge != nil {
			<-merge.done
		}
		peak = max(peak, store.spillKeys.Load())
	}
	assert.Less(t, peak, int64(3*10*perMinute))
}

func TestAPackOfSeveralBudgetsIsEvictedAtOnce(t *testing.T) {
	const budget = 1 << 20
	store := openClosing(t, Options{Memory: budget})
	count(t, openShard(t, store, 0), pack(0, 50_000, 0))
	assert.Less(t, store.Usage().Memory, int64(budget))

	store = openClosing(t, Options{Memory: budget})
	count(t, openShard(t, store, 0), pack(0, 150_000, 0)) // more than one turn frees
	assert.Less(t, store.resident.Load(), int64(budget), "the index of so many keys comes on top")
}

func TestALoneRunIsRewrittenOnceMostOfItHasExpired(t *testing.T) {
	store := openClosing(t, Options{Memory: 1 << 20})
	shard, series := openShard(t, store, 0), sums(time.Minute, time.Minute, 1000*time.Hour)
	askAll(t, shard, series, 0, 10_000, 0)
	l := &shard.lanes[Windows]
	lone, err := l.spill.mergeAll(t.Context(), l.windows.Summary())
	require.NoError(t, err)
	l.spill.close()
	l.spill.runs = []*run{lone}

	var asks window.Asks
	for i := range 3 * tidyEvery / 100 {
		asks.Reset(1, 0, series)
		for e := range 100 {
			asks.Add(e, 0, []byte{byte(e)}, int64(i)*time.Minute.Microseconds(), event.FromInt(1))
		}
		if count(t, shard, &asks); l.spill.merge != nil {
			<-l.spill.merge.done
		}
	}
	assert.Less(t, store.spillKeys.Load(), int64(lone.keys/2))
}
