package bloom

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFullFilterHoldsItsKeysAndFewOthers(t *testing.T) {
	const keys = 100_000
	f, added := New(keys), rand.New(rand.NewPCG(1, 2))
	var probe Probe
	blockFor := func(hash uint64) *Block {
		probe.Set(hash)
		return f.Block(hash)
	}
	for range keys {
		blockFor(added.Uint64()).Add(&probe)
	}
	again, wrong := rand.New(rand.NewPCG(1, 2)), 0
	for range keys {
		require.True(t, blockFor(again.Uint64()).MayHold(&probe))
		if blockFor(added.Uint64()).MayHold(&probe) {
			wrong++
		}
	}
	require.Less(t, wrong, keys/600)
}
