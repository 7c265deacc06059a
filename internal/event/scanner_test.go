package event

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func scannerOf(names ...string) (*Scanner, []Value) {
	fields := make([]Field, len(names))
	for i, name := range names {
		fields[i] = Field{Path: ParsePath(name), Slot: i}
	}
	return NewScanner(fields), make([]Value, len(names))
}

func TestScan(t *testing.T) {
	for _, c := range []struct{ event, fields, want string }{
		{`{"a":1.50,"b":"x","c":true,"d":null}`, "a b c d e", `[1.50, "x", 1, null, null]`},
		{` { "a" : -1e2 , "\u0062" : "\u4e2d\n" } `, "a b", `[-100, "中\n"]`},
		{`{"a":1,"A":2,"a":3}`, "a A", `[3, 2]`},
		{`{"a":1,"a":null}`, "a", `[null]`},
		{`{"u":{"x":1},"u":{"y":2}}`, "u.x u.y", `[null, 2]`},
		{`{"u":{"v":{"x":1}},"u":null}`, "u.v.x", `[null]`},
		{`{"u":{"zz":[1,2],"x":0,"x":1}}`, "u u.x u.zz", `[{"x": 1, "zz": [1, 2]}, 1, [1, 2]]`},
		{`{"u":[{"x":1}],"u.x":2,"m":{"u":{"x":3}}}`, "u.x", `[null]`},
		{`{"rulecast":{"batch":1}}`, "rulecast rulecast.batch", `[null, null]`},
		{`{"axb":1,"ayb":2,"azb":3}`, "axb ayb", `[1, 2]`},
		{`{"a":18446744073709551615,"b":1e999999999}`, "a b", `[18446744073709551615, 1e999999999]`},
	} {
		scanner, row := scannerOf(strings.Fields(c.fields)...)
		_, err := scanner.Scan([]byte(c.event), row, new(Scratch))
		require.NoError(t, err, c.event)
		var got []string
		for _, v := range row {
			got = append(got, string(v.AppendJSON(nil)))
		}
		assert.Equal(t, c.want, "["+strings.Join(got, ", ")+"]", c.event)
	}
}

func TestScanShape(t *testing.T) {
	scanner, row := scannerOf("a")
	for event, want := range map[string]Shape{
		`{ }`:                  {Empty: true},
		`{"rulec\u0061st":1}`:  {HasMember: true},
		`{"a":{"rulecast":1}}`: {},
	} {
		shape, err := scanner.Scan([]byte(event), row, new(Scratch))
		require.NoError(t, err)
		assert.Equal(t, want, shape, event)
	}
}

func TestScanRefuses(t *testing.T) {
	nested := func(name string, levels int) string {
		return `{"` + name + `":` + strings.Repeat("[", levels-1) + strings.Repeat("]", levels-1) + "}"
	}
	sized := func(size int) string { return `{"z":"` + strings.Repeat("x", size-8) + `"}` }
	scanner, row := scannerOf("a", "u.x")
	for i, c := range []struct {
		event string
		want  error
	}{
		{``, ErrSyntax}, {`{"a":1}x`, ErrSyntax}, {`{"a":1}{}`, ErrSyntax}, {`{"a":1} -`, ErrSyntax},
		{`{"a":1,}`, ErrSyntax}, {`{"z":01}`, ErrSyntax}, {`{"z":[1,]}`, ErrSyntax}, {`{"a":"x`, ErrSyntax},
		{`[1]`, ErrNotObject}, {`null`, ErrNotObject}, {"{\"z\":\"\xff\"}", ErrNotUTF8},
		{nested("a", MaxDepth), nil}, {nested("a", MaxDepth+1), ErrTooDeep},
		{`{"z":[` + strings.Repeat("[1],", MaxDepth) + nested("z", MaxDepth-2) + "]}", nil},
		{`{"z":[` + strings.Repeat("[1],", MaxDepth) + nested("z", MaxDepth-1) + "]}", ErrTooDeep},
		{`{"z":[` + strings.Repeat("[1],", MaxDepth) + "[1,]]}", ErrSyntax},
		{nested("u", MaxDepth+1), ErrTooDeep}, {nested("z", 1e6), ErrTooDeep},
		{sized(MaxSize), nil}, {sized(MaxSize + 1), ErrTooLarge},
	} {
		_, err := scanner.Scan([]byte(c.event), row, new(Scratch))
		assert.Equal(t, c.want, err, "case %d: %.20s", i, c.event)
	}
}

const order = `{"order_id":123456,"type":"order","ts":1784982567493,"user_id":"u0012345","device_id":"d0054321",` +
	`"merchant_id":"m01234","product_id":4711,"amount":157.65,"currency":"EUR","status":"ok","channel":"web",` +
	`"ip":"10.12.200.7","user":{"country":"DE"}}`

var orderFields = strings.Fields("type ts user_id device_id merchant_id product_id amount currency status ip user.country")

func TestScanDoesNotAllocate(t *testing.T) {
	scanner, row := scannerOf(orderFields...)
	data, scratch := []byte(order), new(Scratch)
	assert.Zero(t, testing.AllocsPerRun(10, func() { _, _ = scanner.Scan(data, row, scratch) }))
}

func BenchmarkScan(b *testing.B) {
	scanner, row := scannerOf(orderFields...)
	data, scratch := []byte(order), new(Scratch)
	for b.Loop() {
		if _, err := scanner.Scan(data, row, scratch); err != nil {
			b.Fatal(err)
		}
	}
}

// FuzzScan holds the scanner to encoding/json: the same verdict, and the same value for each field.
func FuzzScan(f *testing.F) {
	f.Add([]byte(order))
	f.Add([]byte(`{"a":"\ud83d\ude00\ud83d","u":{"x":[1,{"y":2e-3}]},"u":{"\u0078":false}} `))
	names := []string{"a", "u", "u.x", "u.x.y", "user.country"}
	f.Fuzz(func(t *testing.T, data []byte) {
		scanner, row := scannerOf(names...)
		_, err := scanner.Scan(data, row, new(Scratch))
		if err == ErrTooDeep { //nolint:errorlint // never wrapped
			return
		}
		valid := json.Valid(data) && utf8.Valid(data) && bytes.TrimSpace(data)[0] == '{'
		require.Equal(t, valid, err == nil, "error: %v", err)
		for i := 0; valid && i < len(names); i++ {
			want := json.RawMessage(data)
			for _, name := range ParsePath(names[i]) {
				var members map[string]json.RawMessage
				if json.Unmarshal(want, &members) != nil || members[name] == nil {
					members = map[string]json.RawMessage{name: json.RawMessage("null")}
				}
				want = members[name]
			}
			v, err := FromJSON(want)
			require.NoError(t, err)
			require.Equal(t, v, row[i], names[i])
			require.True(t, json.Valid(v.AppendJSON(nil)))
		}
	})
}
