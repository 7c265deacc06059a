package pipeline_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"rulecast/pipeline"
	"rulecast/ruleset"
)

func TestTrialJudgesTheLastEventOfASample(t *testing.T) {
	row := ruleset.NewRuleRow("burst", "COUNT(*) OVER (PARTITION BY user_id RANGE INTERVAL 1 MINUTE PRECEDING) > 1")
	row.EventType, row.RolloutPercent = new("login"), 0
	set := newSet(t, row)
	for sample, want := range map[string]bool{
		`{"user_id":1}`:                                       false,
		`{"user_id":1} {"user_id":1}`:                         true,
		`{"user_id":1} {"user_id":1} {"user_id":2}`:           false,
		`{"user_id":1,"ts":0} {"user_id":1,"ts":61}`:          false,
		`{"user_id":1,"type":"order"} {"user_id":1}`:          false,
		`{"user_id":1} {"user_id":1} {"user_id":1,"type":""}`: false,
	} {
		hit, err := pipeline.Trial(set, set.Rule("burst"), bytes.Fields([]byte(sample)))
		require.NoError(t, err)
		require.Equal(t, want, hit, sample)
	}

	_, err := pipeline.Trial(set, set.Rule("burst"), [][]byte{[]byte(`{}`), []byte(`{"ts":"noon"}`)})
	require.ErrorContains(t, err, `event 2: the field "ts"`)
}
