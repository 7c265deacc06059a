package pipeline_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"rulecast/pipeline"
	"rulecast/pipeline/lines"
	"rulecast/pipeline/window"
	"rulecast/ruleset"
)

func newSet(t testing.TB, rows ...ruleset.RuleRow) *ruleset.Set {
	t.Helper()
	empty := ruleset.Empty(ruleset.Options{KeyField: "user_id", TypeField: "type", TimeField: "ts"})
	builder := empty.Edit()
	for _, row := range rows {
		rule, err := empty.Compile(row)
		require.NoError(t, err)
		builder.PutRule(rule, 1)
	}
	set, err := builder.Build(1)
	require.NoError(t, err)
	return set
}

// shards is a Counter with any number of shards in memory.
type shards struct{ windows, cooldowns []*window.Shard }

func newShards(n int) (s shards) {
	for range n {
		s.windows = append(s.windows, window.NewShard(window.Options{Lateness: 10 * time.Minute}))
		s.cooldowns = append(s.cooldowns, window.NewShard(window.Options{Lateness: 10 * time.Minute}))
	}
	return s
}

func (s shards) Count(_ context.Context, b *pipeline.Batch) error {
	return answer(s.windows, b.Windows)
}
func (s shards) Await(context.Context, *pipeline.Batch) error { return nil }
func (s shards) Cool(_ context.Context, b *pipeline.Batch) error {
	return answer(s.cooldowns, b.Cooldowns)
}

func answer(lane []*window.Shard, exchanges []pipeline.Exchange) (err error) {
	for i, shard := range lane {
		err = errors.Join(err, shard.Count(&exchanges[i].Asks, &exchanges[i].Answers))
	}
	return err
}

type outputs struct{ tagged, alerts, deadLetters bytes.Buffer }

func judge(t testing.TB, set *ruleset.Set, input io.Reader, shardCount, depth int) (*outputs, *pipeline.Traffic) {
	t.Helper()
	out, traffic := new(outputs), new(pipeline.Traffic)
	engine := pipeline.Engine{Rules: pipeline.Fixed{Set: set}, MaskKey: []byte("key"), Traffic: traffic}
	require.NoError(t, engine.Run(context.Background(), pipeline.Route{
		Source:  lines.NewSource("in", input, false),
		Counter: newShards(shardCount),
		Sink:    &lines.Sink{Tagged: &out.tagged, Alerts: &out.alerts, DeadLetters: &out.deadLetters, Traffic: traffic},
		Shards:  shardCount, Depth: depth,
	}))
	return out, traffic
}

func judgeText(t testing.TB, set *ruleset.Set, input string) *outputs {
	t.Helper()
	out, _ := judge(t, set, strings.NewReader(input), 1, 1)
	return out
}

// ragged hands over its text in pieces of random size, so micro-batches have random sizes too.
type ragged struct {
	text   io.Reader
	random *rand.Rand
}

func (r ragged) Read(p []byte) (int, error) { return r.text.Read(p[:1+r.random.IntN(4000)]) }

func TestCountsMatchARecountWithAnyWorkersAndShards(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var input strings.Builder
	var want [][]int
	type seen struct{ time, user, device int }
	var past []seen
	for now := 1_800_000_000; len(past) < 3000; now += random.IntN(3) {
		e := seen{now, random.IntN(20), random.IntN(7)}
		past = append(past, e)
		fmt.Fprintf(&input, `{"ts":%d,"user_id":%d,"device":"d%d"}`+"\n", e.time, e.user, e.device)
		byUser, byBoth := 0, 0
		for _, p := range past {
			if p.user == e.user && p.time >= now-60 {
				byUser++
			}
			if p.user == e.user && p.device == e.device && p.time >= now-600 {
				byBoth++
			}
		}
		want = append(want, []int{byUser, byBoth})
	}
	row := ruleset.NewRuleRow("both", `COUNT(*) OVER (PARTITION BY user_id RANGE INTERVAL 1 MINUTE PRECEDING)
		+ COUNT(*) OVER (PARTITION BY user_id, device RANGE INTERVAL 10 MINUTE PRECEDING) > 0`)
	row.Alert, row.CooldownSeconds = true, 30
	set := newSet(t, row)

	var first *outputs
	for _, shape := range []struct{ shards, depth int }{{1, 1}, {1, 9}, {3, 2}, {16, 5}} {
		out, _ := judge(t, set, ragged{strings.NewReader(input.String()), random}, shape.shards, shape.depth)
		var got [][]int
		for line := range strings.Lines(out.tagged.String()) {
			var tagged struct {
				Rulecast struct{ Hits []struct{ Values []int } }
			}
			require.NoError(t, json.Unmarshal([]byte(line), &tagged))
			got = append(got, tagged.Rulecast.Hits[0].Values)
		}
		require.Equal(t, want, got, shape)
		if first == nil {
			first = out
		}
		require.Equal(t, first.tagged.String(), out.tagged.String(), shape)
		require.Equal(t, first.alerts.String(), out.alerts.String(), shape)
	}
	require.InDelta(t, 1200, strings.Count(first.alerts.String(), "\n"), 300, "cooldowns drop some alerts, and not all")
}

func TestARuleThatErrsAffectsNoOther(t *testing.T) {
	set := newSet(t,
		ruleset.NewRuleRow("errs", "score > 5"),
		ruleset.NewRuleRow("sums", "SUM(score) OVER (RANGE INTERVAL 1 HOUR PRECEDING) > 100"),
		ruleset.NewRuleRow("fine", "score = 'high'"))
	out, traffic := judge(t, set, strings.NewReader(`{"ts":1,"type":"quiz","score":"high"}`), 1, 1)

	require.JSONEq(t, `{"ts":1,"type":"quiz","score":"high","rulecast":{"batch":1,"hits":[{"rule":"fine","version":1}]}}`, out.tagged.String())
	for id, want := range map[string][2]int64{"errs": {0, 1}, "sums": {0, 1}, "fine": {1, 0}} {
		counters := set.Rule(id).Counters
		require.Equal(t, want, [2]int64{counters.Hits.Load(), counters.Errors.Load()}, id)
	}
	require.True(t, traffic.SawType("quiz"))
	require.False(t, traffic.SawType("order"))
	require.True(t, traffic.SawField("score"))
	require.False(t, traffic.SawField("user_id"))
}

func TestALinePastTheSizeLimitIsADeadLetterAndTheNextIsJudged(t *testing.T) {
	out := judgeText(t, newSet(t), `{"ts":1,"pad":"`+strings.Repeat("x", 40<<20)+"\"}\n"+`{"ts":2}`)

	var letter struct {
		Reason, Source, Raw string
		Truncated           bool
	}
	require.NoError(t, json.Unmarshal(out.deadLetters.Bytes(), &letter))
	require.Contains(t, letter.Reason, "16 MiB")
	require.Equal(t, "in/0/1", letter.Source)
	require.True(t, letter.Truncated)
	require.Equal(t, `{"ts":2,"rulecast":{"batch":1}}`+"\n", out.tagged.String())
}

type failingSink struct{ calls int }

func (s *failingSink) Write(context.Context, *pipeline.Batch) error {
	s.calls++
	return io.ErrShortWrite
}

func TestNothingIsWrittenAfterAFailure(t *testing.T) {
	sink := new(failingSink)
	engine := pipeline.Engine{Rules: pipeline.Fixed{Set: newSet(t)}, Traffic: new(pipeline.Traffic)}
	source := lines.NewSource("in", strings.NewReader(strings.Repeat(`{"ts":1}`+"\n", 50_000)), false)

	require.ErrorIs(t, engine.Run(t.Context(), pipeline.Route{Source: source, Counter: newShards(1), Sink: sink}), io.ErrShortWrite)
	require.Equal(t, 1, sink.calls)
}

func TestAnArgumentThatErrsSparesTheOtherWindowsOfItsKey(t *testing.T) {
	const over = " OVER (PARTITION BY user_id RANGE INTERVAL 1 HOUR PRECEDING) > 0"
	set := newSet(t, ruleset.NewRuleRow("a", "SUM(a + 1)"+over), ruleset.NewRuleRow("b", "SUM(b + 1)"+over))
	judgeText(t, set, `{"ts":1,"user_id":"u","a":"text","b":1}`+"\n"+`{"ts":2,"user_id":"u","a":1,"b":"text"}`+"\n")
	for _, id := range []string{"a", "b"} {
		require.EqualValues(t, 1, set.Rule(id).Counters.Errors.Load(), id)
	}
}
