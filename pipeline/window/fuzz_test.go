package window

import (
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
