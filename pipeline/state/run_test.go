package state

import (
	"bytes"
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"rulecast/pipeline/window"
)

func TestARunFindsWhatWasAppendedToTheBlockThatItReadLast(t *testing.T) {
	w, err := newRunWriter(t.TempDir(), 1, nil)
	require.NoError(t, err)
	defer w.release()
	for hash, name := range []string{"series..a", "series..b"} {
		require.NoError(t, w.add(uint64(hash), appendCopy(nil, nil, []byte(name), []byte("value of "+name))))
		require.NoError(t, w.flush())
		value, err := w.find(uint64(hash), []byte(name))
		require.NoError(t, err)
		require.Equal(t, "value of "+name, string(value))
	}
}

func TestARunGivesBackCopiesOfAnySizeHoweverItWasFlushed(t *testing.T) {
	for seed := range uint64(8) {
		r := rand.New(rand.NewPCG(seed, 0))
		copies := make([]packed, 1+r.IntN(3000))
		for i := range copies {
			size := 1 + r.IntN(400)
			if r.IntN(500) == 0 {
				size = r.IntN(3 * writeSize)
			}
			copies[i] = appendCopy(nil, nil, []byte("series.."+strconv.Itoa(i)), bytes.Repeat([]byte{byte(i)}, size))
		}
		slices.SortFunc(copies, func(a, b packed) int { return cmp.Compare(window.KeyHashOf(a.key()), window.KeyHashOf(b.key())) })

		w, err := newRunWriter(t.TempDir(), r.IntN(2*len(copies)), nil)
		require.NoError(t, err)
		for _, p := range copies {
			require.NoError(t, w.add(window.KeyHashOf(p.key()), p))
			if r.IntN(1000) == 0 {
				require.NoError(t, w.flush())
			}
		}
		written, err := w.finish(nil)
		require.NoError(t, err)

		for _, i := range r.Perm(len(copies)) {
			value, err := written.find(window.KeyHashOf(copies[i].key()), copies[i].key())
			require.NoError(t, err)
			require.Equal(t, copies[i].value(), value, "seed %d", seed)
		}
		var streamed []packed
		require.NoError(t, eachNewest([]*run{written}, func(_ uint64, p packed) error {
			streamed = append(streamed, slices.Clone(p[:p.size()]))
			return nil
		}))
		require.Equal(t, copies, streamed, "seed %d", seed)
		written.release()
	}
}

func TestABlockRefusesMoreThanItsOffsetsReach(t *testing.T) {
	w, err := newRunWriter(t.TempDir(), 1, nil)
	require.NoError(t, err)
	defer w.release()
	require.NoError(t, w.index(1, 1, 0, math.MaxInt32))
	require.NoError(t, w.index(2, 1, math.MaxInt32, math.MaxInt32))
	require.ErrorIs(t, w.index(3, 1, 2*math.MaxInt32, 2), errHugeKeys)
}
