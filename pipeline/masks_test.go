package pipeline_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"rulecast/internal/event"
	"rulecast/ruleset"
)

func maskRule(mask string) ruleset.RuleRow {
	row := ruleset.NewRuleRow("m", "TRUE")
	row.Mask, row.Alert = ruleset.JSON(mask), true
	return row
}

func TestMasksLeaveEveryOtherByteAlone(t *testing.T) {
	const hmacOf42 = `"f2991b7ce981d0b5adc5e6a0f31acaeb407bfc21354bbcc31a0c43eaffa83d65"`
	for _, c := range []struct{ mask, in, want string }{
		{`{"a":"remove"}`, `{ "a" : 1 , "ts":1.0 }`, `{ "ts":1.0 `},
		{`{"a":"remove"}`, `{"a":1,"\u0061":[2],"ts":1,"a":{"b":3},"c":"\u00e9"}`, `{"ts":1,"c":"\u00e9"`},
		{`{"a.b":"remove"}`, `{"ts":1,"a":[ {"b":1}, [{"b":2,"c":3}], 4 ],"a.b":5,"b":6}`, `{"ts":1,"a":[ {}, [{"c":3}], 4 ],"b":6`},
		{`{"a":"last4"}`, `{"ts":1,"a":"\u00e9123456","a":1234,"a":[4111111111111111,null],"a":{"b":1}}`,
			`{"ts":1,"a":"***3456","a":"****","a":["************1111",null],"a":"[redacted]"`},
		{`{"a":"hash"}`, `{"ts":1,"a":[42,42.0,"42"]}`, `{"ts":1,"a":[` + hmacOf42 + `,` + hmacOf42 + `,` + hmacOf42 + `]`},
		{`{"a":"redact","a.b":"last4"}`, `{"ts":1,"a":{"b":"123456"}}`, `{"ts":1,"a":"[redacted]"`},
		{`{"a":"redact"}`, `{"rulecast":{"batch":9},"ts":1,"\u0072ulecast":null}`, `{"ts":1`},
	} {
		out := judgeText(t, newSet(t, maskRule(c.mask)), c.in)
		require.Equal(t, c.want+`,"rulecast":{"batch":1,"hits":[{"rule":"m","version":1}]}}`+"\n", out.tagged.String())
		require.True(t, strings.HasSuffix(out.alerts.String(), `"event":`+c.want+"}}\n"), out.alerts.String())
	}
}

func TestAnEventEmptiedByMasksStaysJSON(t *testing.T) {
	out := judgeText(t, newSet(t, maskRule(`{"ts":"remove"}`)), `{ "ts":1 }`)
	require.JSONEq(t, `{"rulecast":{"batch":1,"hits":[{"rule":"m","version":1}]}}`, out.tagged.String())
}

func TestMasksCannotBlowUpAnEvent(t *testing.T) {
	rule := maskRule(`{"a":"hash"}`)
	rule.Alert = false
	tagged := judgeText(t, newSet(t, rule), `{"a":[[`+strings.Repeat("1,", 300_000)+`1],[2]],"a":3,"ts":1}`).tagged.String()
	require.Less(t, len(tagged), event.MaxSize+1000)
	require.Equal(t, `"]],"ts":1,"rulecast":{"batch":1,"hits":[{"rule":"m","version":1}]}}`+"\n", tagged[strings.Index(tagged, "]")-1:])
}

func TestAnAlertsTimeIsRFC3339OrMasked(t *testing.T) {
	out := judgeText(t, newSet(t, maskRule(`{"ts":"redact"}`)), `{"ts":1}`)
	require.JSONEq(t, `{"id":"in/0/1/m","rule":"m","version":1,"batch":1,"event":{"ts":"[redacted]"}}`, out.alerts.String())

	out = judgeText(t, newSet(t, maskRule(`{}`)), `{"ts":-99999999999}`+"\n"+`{"ts":"9999-12-31T23:59:59-10:00"}`)
	require.Contains(t, out.alerts.String(), `"time":"0000-01-01T00:00:00.000Z"`)
	require.Contains(t, out.alerts.String(), `"time":"9999-12-31T23:59:59.999Z"`)
}

func TestAWindowDoesNotRevealAnEarlierEventsMaskedValue(t *testing.T) {
	mask := maskRule(`{"card":"last4"}`)
	mask.Expr = "private"
	out := judgeText(t, newSet(t, mask, ruleset.NewRuleRow("w", `CONCAT(
		LAG(card) OVER (ORDER BY ts RANGE INTERVAL 1 HOUR PRECEDING),
		LAG(LEFT(card, 8)) OVER (ORDER BY ts RANGE INTERVAL 1 HOUR PRECEDING),
		COUNT(DISTINCT card) OVER (RANGE INTERVAL 1 HOUR PRECEDING)) <> ''`)),
		`{"ts":1,"private":true,"card":"5500123499990004"}`+"\n"+`{"ts":2,"card":"public"}`)
	require.Contains(t, out.tagged.String(), `"values":["************0004","[redacted]",2]`)
}

// FuzzDecodeMaskEncode holds the stages to encoding/json's reading of the same line.
func FuzzDecodeMaskEncode(f *testing.F) {
	for _, seed := range []string{
		`{"ts":1,"cvv":1,"card":{"number":"1234567"}}`, `{"card":[{"number":[1,{}]}],"ts":"2027-01-02 15:04:05","\u0063vv":2}`,
		`{"rulecast":1,"ts":1e9}`, "\uFEFF {\"ts\":1} \r", `{"ts":1,}`, `{"ts":1,"x":"\ud800"}`, "{\"ts\":1,\"x\":\"\xff\"}", `[]`,
	} {
		f.Add([]byte(seed))
	}
	set := newSet(f, maskRule(`{"cvv":"remove","card.number":"redact","email":"hash","iban":"last4"}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		if bytes.ContainsRune(line, '\n') {
			return
		}
		out := judgeText(t, set, string(line))
		text := bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
		switch {
		case len(text) == 0:
			require.Zero(t, out.tagged.Len()+out.deadLetters.Len())
		case out.tagged.Len() == 0:
			require.True(t, json.Valid(out.deadLetters.Bytes()), out.deadLetters.String())
		default:
			require.Zero(t, out.deadLetters.Len())
			require.True(t, json.Valid(out.alerts.Bytes()), out.alerts.String())
			requireMasked(t, text, out.tagged.Bytes())
		}
	})
}

func requireMasked(t *testing.T, event, tagged []byte) {
	var in, out map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(event, &in))
	require.NoError(t, json.Unmarshal(tagged, &out))
	require.NotContains(t, out, "cvv")
	require.JSONEq(t, `{"batch":1,"hits":[{"rule":"m","version":1}]}`, string(out["rulecast"]))
	var card map[string]json.RawMessage
	if json.Unmarshal(out["card"], &card) == nil && card["number"] != nil {
		require.Contains(t, []string{`"[redacted]"`, "null"}, string(card["number"]))
	}
	for name, value := range in {
		switch name {
		case "cvv", "card", "card.number", "email", "iban", "rulecast":
		default:
			require.Equal(t, value, out[name], name)
		}
	}
}
