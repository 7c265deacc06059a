package event

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// requireAsInFull scans an event with what scratch has learned, and holds the result to a first scan's.
func requireAsInFull(t *testing.T, scanner *Scanner, scratch *Scratch, width int, data []byte) {
	got, want := make([]Value, width), make([]Value, width)
	shape, err := scanner.Scan(data, got, scratch)
	wantShape, wantErr := scanner.Scan(data, want, new(Scratch))
	require.Equal(t, wantErr, err, "%s", data)
	if err == nil {
		require.Equal(t, wantShape, shape, "%s", data)
		require.Equal(t, want, got, "%s", data)
	}
}

var outlineFields = []string{"a", "u.x", "u.v.x", "w", "w.x"}

func TestAKnownOutlineChangesNoResult(t *testing.T) {
	layouts := []string{
		`{}`, `{"a":%s,"z":%s,"and some padding":0}`, `{"a":%s}`, `{"a":%s} `, `{"a": %s, "z": %s}`, `{"a":%s,"\u0061":%s}`, `{"u":%s,"a":%s}`, `{"u":{"x":%s},"a":%s}`,
		`{"u":{"x":%s},"u":{}}`, `{"u":{"v":{"x":%s}},"u":{"x":%s}}`, `{"w":{"x":%s},"rulecast":%s}`, `{"u":{"x":%s},"u":%s}`,
	}
	values := []string{
		`1`, `-2.50`, `"t"`, `"\n"`, `null`, `true`, `{"x":7}`, `{"v":{"x":8}}`, `[1,{}]`, ` 3`, `4 `, `5,"a":6`,
		`0`, `-0`, `-0.0`, `0.5`, `1e3`, `2E-1`, `1.5e2`, `-123456789012345678`, `9223372036854775808`, `0.1234567890123456789`,
		`""`, `"seven.."`, `"a text of more than two words"`, `"eight...\"q"`, `"中文 text é"`, "\"a long\ttab\"", "\"\x7f!#[]^ long\"",
		"\"\xff\"", "\"seven..\xc3\"", "[\"\xff\"]", "\"\\n\xff\"",
		`-`, `-.5`, `1.`, `.5`, `-01`, `00`, `1.2.3`, `+1`, `1e`, `1-`,
		``, `01`, `"`, `nul`, `{`, `}`, `1}`, `truex`, strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth),
	}
	random := rand.New(rand.NewPCG(3, 4))
	scanner, row := scannerOf(outlineFields...)
	for range 40 {
		scratch := new(Scratch)
		for range 1500 {
			event := layouts[random.IntN(len(layouts))]
			for strings.Contains(event, "%s") {
				event = strings.Replace(event, "%s", values[random.IntN(len(values))], 1)
			}
			requireAsInFull(t, scanner, scratch, len(row), []byte(event))
		}
	}
}

func TestOutlinesFollowAStreamThatChanges(t *testing.T) {
	scanner, row := scannerOf("a")
	scratch := new(Scratch)
	scan := func(event []byte) (known bool) {
		_, err := scanner.Scan(event, row, scratch)
		require.NoError(t, err)
		_, known = scratch.follow(scratch.outlineOf(scanner), event, row)
		return known
	}
	for i := range missesInRound {
		require.Equal(t, i < missesLearned, scan(fmt.Appendf(nil, `{"name%d":1}`, i)), i)
	}
	require.True(t, scan([]byte(`{"a":1}`)))
	require.Len(t, scratch.outlineOf(scanner).start.next, 1)
}

func FuzzOutline(f *testing.F) {
	f.Add([]byte(`{"a":1,"u":{"x":"t"},"w":{"x":2}}`), []byte(`{"a":[],"u":{"x":null},"w":3}`))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		scanner, row := scannerOf(outlineFields...)
		scratch := new(Scratch)
		for _, data := range [][]byte{first, second, first} {
			requireAsInFull(t, scanner, scratch, len(row), data)
		}
	})
}
