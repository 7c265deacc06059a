package bloom

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFullFilterHoldsItsKeysAndFewOthers(t *testing.T) {
	const keys = 100_000
	f, added := New(keys), rand.New(rand.NewPCG(1, 2))
	for range keys {
		hash := added.Uint64()
		f.Block(hash).Add(hash)
	}
	again, wrong := rand.New(rand.NewPCG(1, 2)), 0
	for range keys {
		hash := again.Uint64()
		require.True(t, f.Block(hash).MayHold(hash))
		require.False(t, f.Block(hash).Add(hash))
		if other := added.Uint64(); f.Block(other).MayHold(other) {
			wrong++
		}
	}
	require.Less(t, wrong, keys/400)
}
