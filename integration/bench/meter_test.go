package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestWarmRateLeavesOutASlowStartAndALateEnd(t *testing.T) {
	c := curve{{}, {5 * time.Second, 0}, {15 * time.Second, 400}, {16 * time.Second, 995}, {25 * time.Second, 995}, {26 * time.Second, 1000}}
	require.InDelta(t, 5950, c.warmRate(10_000), 1)
	require.Equal(t, 26*time.Second, c[c.firstAt(1)].at)
}

func TestWarmRateIsTheSameHoweverLargeTheSteps(t *testing.T) {
	for _, step := range []int64{1, 8, 40, 200} {
		var c curve
		for ms := range int64(1001) {
			c = append(c, sample{time.Duration(ms) * time.Millisecond, ms / step * step})
		}
		require.InDelta(t, 1000, c.warmRate(1000), 0.01, "steps of %d", step)
	}
}

func TestHitsMustAgreeOnEveryRule(t *testing.T) {
	tally := newTally()
	require.NoError(t, tally.add([]byte(`{"rulecast":{"hits":[{"rule":"a","version":1},{"rule":"b","version":1}]}}`)))
	require.NoError(t, tally.add([]byte(`{"rulecast":{"hits":[{"rule":"a","version":1}]}}`)))

	require.NoError(t, agree(tally.hits, map[string]int{"a": 2, "b": 1}))
	require.EqualError(t, agree(tally.hits, map[string]int{"a": 2}), "rule b hits 1 and 0 times")
	require.EqualError(t, agree(tally.hits, map[string]int{"a": 2, "b": 1, "c": 1}), "rule c hits 0 and 1 times")
}

func TestVerdictKnowsWhichWayIsBetter(t *testing.T) {
	more, less := target{floor: 2, goal: 3}, target{floor: 20, goal: 10}
	require.Equal(t, []string{"missed", "floor", "goal"}, []string{more.verdict(1.9), more.verdict(2), more.verdict(3)})
	require.Equal(t, []string{"missed", "floor", "goal"}, []string{less.verdict(21), less.verdict(20), less.verdict(10)})
}
