package event

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func fromJSON(t *testing.T, text string) Value {
	v, err := FromJSON([]byte(text))
	require.NoError(t, err, text)
	return v
}

func TestTextAsNumber(t *testing.T) {
	nines := strings.Repeat("9", MaxDigits)
	for text, want := range map[string]string{
		"007": "7", "-0.0": "0.0", "+1.": "1", "  .5\r\n": "0.5", "1E+3": "1000", "12.5e-3": "0.0125", "0e99": "0",
		"-9223372036854775808": "-9223372036854775808", "9999999999999999999": "9999999999999999999",
		"1.5e-30": "0.000000000000000000000000000002", nines + ".4": nines,
	} {
		v, err := FromText(text).Number()
		require.NoError(t, err, text)
		assert.Equal(t, want, v.String(), text)
	}
	for want, texts := range map[error][]string{
		ErrNotNumber: {"", "-", ".", "1.2.3", "1..", "1 2", "1e", "0x10", "1_0", "Inf", ".-5", "１", strings.Repeat("1", 1<<20)},
		ErrOverflow:  {"1e65", nines + ".5", "1e999999999", "1e99999"},
	} {
		for _, text := range texts {
			_, err := FromText(text).Number()
			assert.Equal(t, want, err, "%.20s", text)
		}
	}
}

func TestKeys(t *testing.T) {
	for want, spellings := range map[string][]string{
		"42":                    {`42`, `42.0`, `"42"`, `4.2e1`, `42.000000000000000000000000`},
		"0":                     {`0`, `-0.00`, `false`},
		"42.0":                  {`"42.0"`},
		"18446744073709551610":  {`18446744073709551610`, `18446744073709551610.00`},
		`{"a": ["b"], "cc": 1}`: {`{"cc":1,"a":["\u0062"]}`, `{ "a" : 0, "a" : [ "b" ], "cc" : 1 }`},
	} {
		for _, text := range spellings {
			v := fromJSON(t, text)
			assert.Equal(t, []string{want, want, want}, []string{v.Key(), string(v.AppendKey(nil)), v.KeyIn(new([]byte))}, text)
		}
	}
}

// TestArithmeticIsExact compares with math/big, around the sizes where numbers change their form.
func TestArithmeticIsExact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	number := func() (Value, *big.Rat) {
		sign := []string{"", "-"}[random.IntN(2)]
		text := fmt.Sprintf("%s%de-%d", sign, random.Uint64()>>[]int{0, 1, 2, 31, 32, 50, 62}[random.IntN(7)], random.IntN(16))
		r, _ := new(big.Rat).SetString(text)
		return fromJSON(t, text), r
	}
	rat := func(v Value, err error) *big.Rat {
		require.NoError(t, err)
		r, ok := new(big.Rat).SetString(v.String())
		require.True(t, ok, v.String())
		return r
	}
	for range 5000 {
		a, x := number()
		b, y := number()
		same := func(want, got *big.Rat) { require.Equal(t, want.String(), got.String(), "%v and %v", a, b) }
		same(new(big.Rat).Add(x, y), rat(Add(a, b)))
		same(new(big.Rat).Sub(x, y), rat(Sub(a, b)))
		same(new(big.Rat).Mul(x, y), rat(Mul(a, b)))
		places := random.IntN(18)
		same(rat(FromText(x.FloatString(places)).Number()), rat(Round(a, places, HalfAwayFromZero)))
		floor := new(big.Rat).SetInt(new(big.Int).Div(x.Num(), x.Denom()))
		same(floor, rat(Round(a, 0, Floor)))
		order, err := Compare(a, b)
		require.NoError(t, err)
		require.Equal(t, x.Cmp(y), order)
		if y.Sign() == 0 {
			continue
		}
		ratio := new(big.Rat).Quo(x, y)
		whole := new(big.Rat).SetInt(new(big.Int).Quo(ratio.Num(), ratio.Denom()))
		quotient, remainder, err := DivMod(a, b)
		same(whole, rat(quotient, err))
		same(new(big.Rat).Sub(x, whole.Mul(whole, y)), rat(remainder, err))
		miss, _ := new(big.Rat).Sub(ratio, rat(Div(a, b))).Float64()
		size, _ := ratio.Abs(ratio).Float64()
		require.InDelta(t, 0, miss, max(size*1e-17, 1e-30), "%v / %v", a, b)
	}
}

// The bytes are stored, so they are spelled out.
func TestPacked(t *testing.T) {
	for text, packed := range map[string]string{
		`null`: "\x00", `"é"`: "\x01\x02é", `[1]`: "\x02\x03[1]", `-1.50`: "\x12\xab\x02",
		`18446744073709551615`: "\x03\x1418446744073709551615",
	} {
		v := fromJSON(t, text)
		assert.Equal(t, packed, string(v.AppendPacked(nil)))
		read, rest, err := ReadPacked([]byte(packed + "rest"))
		require.NoError(t, err)
		assert.Equal(t, v, read)
		assert.Equal(t, "rest", string(rest))
		_, _, err = ReadPacked([]byte(packed[:len(packed)-1]))
		assert.Error(t, err, text)
	}
}

func TestParseTime(t *testing.T) {
	zone := time.FixedZone("", 8*3600)
	want := time.Date(2027, 1, 2, 15, 4, 5, 250e6, time.UTC).UnixMicro()
	for _, text := range []string{
		`1798902245.25`, `1798902245250`, `1798902245250000`, `"1798902245250"`, `1.79890224525e12`, `1798902245250.0004`,
		`"2027-01-02T15:04:05.25Z"`, `"2027-01-02t15:04:05.250000999z"`, `"2027-01-02 10:04:05.25-05:00"`,
		`"2027-01-02 23:04:05.25"`, `"2027-01-02T23:04:05.25"`, `"2027-01-02T16:04:05.25+0100"`, `"2027-01-02 16:04:05.25+01"`,
	} {
		got, err := ParseTime(fromJSON(t, text), zone)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{`null`, `""`, `"noon"`, `[1]`, `1e17`, `-1e30`, `"2027-02-30"`, `"2027-01-02 25:00:00"`} {
		_, err := ParseTime(fromJSON(t, text), zone)
		assert.Equal(t, ErrNotTime, err, text)
	}
}
