package ruleset_test

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"rulecast/internal/event"
	"rulecast/ruleset"
)

func TestBadColumnsAreNamed(t *testing.T) {
	for columns, want := range map[string]string{
		`"mode":""`:                        `mode is "": set it to 'live'`,
		`"rollout_percent":100.01`:         "rollout_percent is 100.01",
		`"mask":["email"]`:                 "mask is not an object",
		`"mask":{"card":{"cvv":"remove"}}`: "mask is not an object",
		`"mask":{"email":"sha"}`:           `mask of "email" has the unknown method "sha"`,
		`"mask":{"email":null}`:            `mask of "email" has the unknown method ""`,
		`"mask":{"$.email":"hash"}`:        `mask of "$.email" does not name a field`,
		`"mask":{"items[0].sku":"hash"}`:   "does not name a field",
		`"mask":{"card.":"hash"}`:          "does not name a field",
		`"must_match":{"amount":1}`:        "must_match is not an array of samples",
		`"must_match":[{},[{},5]]`:         "must_match sample 2 is not an event",
		`"must_not_match":[[]]`:            "must_not_match sample 1 is not an event",
		`"must_not_match":[null]`:          "must_not_match sample 1 is not an event",
	} {
		_, err := empty().Compile(ruleWith(t, "r", "1", columns))
		require.ErrorContains(t, err, want, columns)
	}
}

func TestRuleRowDecodesAsMySQLGivesIt(t *testing.T) {
	row := ruleWith(t, "r", "1", `"event_type":null,"tag":null,"alert":2,"discard":0,"mask":null,"rollout_percent":12.50,
		"effective_from":"1970-01-01T00:00:01.500Z","effective_until":"0000-00-00 00:00:00","must_match":[ {"a": 1}, [{}, {"b": 2}] ]`)
	want := rule("r", "1")
	want.Alert, want.RolloutPercent, want.EffectiveFrom, want.MustMatch = true, 12.5, 1_500_000, `[{"a":1},[{},{"b":2}]]`
	require.Equal(t, want, row)

	samples, err := row.Samples()
	require.NoError(t, err)
	require.Equal(t, []ruleset.Sample{
		{Name: "must_match sample 1", Match: true, Events: []json.RawMessage{[]byte(`{"a":1}`)}},
		{Name: "must_match sample 2", Match: true, Events: []json.RawMessage{[]byte(`{}`), []byte(`{"b":2}`)}},
	}, samples)
}

func TestScheduleIncludesItsStartAndNotItsEnd(t *testing.T) {
	r, err := empty().Compile(ruleWith(t, "r", "1", `"effective_from":"2027-01-01T00:00:00Z","effective_until":"2027-01-02T00:00:00Z"`))
	require.NoError(t, err)
	from := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
	until := from + (24 * time.Hour).Microseconds()
	for at, want := range map[int64]bool{from - 1: false, from: true, until - 1: true, until: false} {
		require.Equal(t, want, r.Applies(event.Value{}, at))
	}
}

func TestRolloutFollowsItsFormula(t *testing.T) {
	for percent, buckets := range map[string]uint32{"0": 0, "0.29": 29, "10": 1000, "99.99": 9999} {
		r, err := empty().Compile(ruleWith(t, "flag", "1", `"rollout_percent":`+percent))
		require.NoError(t, err)
		require.False(t, r.Applies(event.Value{}, 0))
		for key := range int64(30_000) {
			want := crc32.ChecksumIEEE(fmt.Append(nil, "flag:", key))%10000 < buckets
			require.Equal(t, want, r.Applies(event.FromScaled(key*10, 1), 0))
		}
	}
}
