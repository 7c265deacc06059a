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
		f.Add(added.Uint64())
	}
	again, wrong := rand.New(rand.NewPCG(1, 2)), 0
	for range keys {
		hash := again.Uint64()
		require.True(t, f.MayHold(hash))
		require.False(t, f.Add(hash))
		if f.MayHold(added.Uint64()) {
			wrong++
		}
	}
	require.Less(t, wrong, keys/400)
}
