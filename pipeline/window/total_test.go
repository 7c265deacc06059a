package window

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/apd/v3"
	"github.com/stretchr/testify/require"
)

func TestNearestFloatIsTheLibrarys(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 5000 {
		some := func() uint64 { return 1 + random.Uint64()>>(1+random.IntN(63)) }
		d, _, err := apd.NewFromString(fmt.Sprintf("%d%020de-%d", some(), some(), random.IntN(60)))
		require.NoError(t, err)
		want, err := d.Float64()
		require.NoError(t, err)
		require.Equal(t, want, nearestFloat(d), d.String())
	}
}
