package window_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"rulecast/pipeline/window"
	"rulecast/pipeline/window/windowtest"
)

var seeds = flag.Uint64("seeds", 4, "how many streams the property test tries")

func TestAnswersEqualAPlainRecount(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			stream := windowtest.NewStream(seed)
			shards := make([]checkedShard, 1+seed%3)
			for i := range shards {
				shards[i] = checkedShard{window.NewShard(window.Options{Lateness: windowtest.Lateness}), window.NewModel(windowtest.Lateness.Microseconds())}
			}
			for range 8 {
				epoch := stream.Next(1 + stream.IntN(1200))
				if seed%4 == 3 {
					epoch = epoch.AsCooldowns()
				}
				for i, shard := range shards {
					own := slices.DeleteFunc(slices.Clone(epoch.Events), func(e windowtest.Event) bool {
						return window.ShardOf([]byte(e.Key), len(shards)) != i
					})
					shard.check(t, epoch, own, 1+stream.IntN(300))
				}
			}
		})
	}
}

type checkedShard struct {
	*window.Shard
	model *window.Model
}

// check sends the packs and their answers through their binary forms, as between machines.
func (s checkedShard) check(t *testing.T, epoch *windowtest.Epoch, events []windowtest.Event, packSize int) {
	t.Helper()
	var sent, received window.Asks
	var given, answers window.Answers
	s.model.Use(epoch.Series)
	epoch.Fill(&sent, nil)
	require.NoError(t, s.Count(&sent, &given))
	for pack := range slices.Chunk(events, packSize) {
		epoch.Fill(&sent, pack)
		data, _ := sent.AppendBinary(nil)
		require.NoError(t, received.UnmarshalBinary(data))
		require.NoError(t, s.Count(&received, &given))
		data, _ = given.AppendBinary(data[:0])
		require.NoError(t, answers.UnmarshalBinary(data))

		rest := answers.Items
		for i, e := range pack {
			s.model.Observe(e.At, e.Key)
			for number, series := range epoch.Series {
				for j, a := range rest[:len(series.Measures)] {
					if a.Event != int32(i) || a.Series != int32(number) || a.Measure != int32(j) {
						t.Fatalf("answer %+v stands in the place of %d/%d/%d", a, i, number, j)
					}
				}
				if disagreement := s.model.Check(series, e.Key, e.At, e.Value, rest); disagreement != "" {
					t.Fatal(disagreement)
				}
				rest = rest[len(series.Measures):]
			}
		}
		require.Empty(t, rest)
	}
}
