package window

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"rulecast/internal/aggregate"
	"rulecast/internal/event"
)

func sampleAsks() *Asks {
	var all []aggregate.Measure
	for fn := aggregate.Count; fn <= aggregate.Lag; fn++ {
		all = append(all, aggregate.Measure{Func: fn, Length: minute})
	}
	var asks Asks
	asks.Reset(3, at(0), []Series{{1, all}, over(2, aggregate.Cooldown, minute)})
	values := []event.Value{{}, event.FromText("a"), event.FromScaled(-125, 2), event.FromScaled(1, 25)}
	for i := range maxSmall + 4 {
		asks.Add(i, i/(maxSmall+2), []byte("k"), at(0)+int64(i%5), values[i%len(values)])
	}
	return &asks
}

func TestAPackIsReadAsItWasWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	values := []event.Value{{}, event.FromInt(1), event.FromScaled(10, 1), event.FromText("1")}
	for range 100 {
		var asks, read Asks
		asks.Reset(3, at(0), nil)
		for id := range uint64(2 * laterSeries) {
			asks.AddSeries(over(id, aggregate.Count, minute))
		}
		for i := range 50 {
			key := []byte([]string{"", "a", "b", "ab"}[random.IntN(4)])
			asks.Add(i/3, random.IntN(2*laterSeries), key, at(0)+random.Int64N(2), values[random.IntN(len(values))])
		}
		require.NoError(t, read.UnmarshalBinary(must(asks.AppendBinary(nil))))
		require.Equal(t, asks, read)
	}
}

func FuzzAsks(f *testing.F) {
	f.Add(must(sampleAsks().AppendBinary(nil)))
	f.Fuzz(func(t *testing.T, data []byte) {
		var asks, again Asks
		if asks.UnmarshalBinary(data) != nil {
			return
		}
		written := must(asks.AppendBinary(nil))
		require.NoError(t, again.UnmarshalBinary(written))
		require.Equal(t, written, must(again.AppendBinary(nil)))
		require.NoError(t, NewShard(Options{}).Count(&asks, &Answers{}))
		require.NoError(t, NewShard(Options{}).Replay(data))
	})
}

func FuzzStoredValue(f *testing.F) {
	counted := NewShard(Options{})
	require.NoError(f, counted.Count(sampleAsks(), &Answers{}))
	summary := counted.Save(func(name, value []byte) { f.Add(append([]byte{}, name...), append([]byte{}, value...)) })
	f.Fuzz(func(t *testing.T, name, value []byte) {
		shard := NewShard(Options{})
		shard.Restore(summary)
		if err := shard.Load(name, value, true); err != nil {
			require.ErrorIs(t, err, ErrDamaged)
		}
		require.NoError(t, shard.Count(sampleAsks(), &Answers{}))
	})
}
