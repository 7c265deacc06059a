package event

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/apd/v3"
	"github.com/stretchr/testify/require"
)

func TestTwoWordsGiveWhatBigNumbersGive(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	draw := func() Value {
		power := int64(powersOfTen[random.IntN(19)])
		coef := [...]int64{random.Int64N(power), random.Int64N(power), power, power - 1, 5 * power, math.MaxInt64, math.MinInt64}[random.IntN(7)]
		return FromScaled(coef*int64(1-2*random.IntN(2)), random.IntN(1+random.IntN(20)))
	}
	divided := 0
	for range 100_000 {
		a, b := draw(), draw()
		if want := a.wide(new(apd.Decimal)).Cmp(b.wide(new(apd.Decimal))); want != compareCompact(a, b) {
			t.Fatalf("%v and %v compare as %d", a, b, want)
		}
		if b.Sign() == 0 {
			continue
		}
		if got, ok := divideCompact(a, b); ok {
			if want, err := divideWide(a, b); err != nil || want != got {
				t.Fatalf("%v / %v is %v, not %v: %v", a, b, want, got, err)
			}
			divided++
		}
	}
	require.Greater(t, divided, 10_000)
}
