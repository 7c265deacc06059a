package window_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"rulecast/internal/aggregate"
	"rulecast/internal/event"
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
				shards[i] = newCheckedShard(windowtest.Lateness, 3)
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

// The key holds thousands of entries, and events come later than its windows are long.
func TestKeyOfManyChunksEqualsAPlainRecount(t *testing.T) {
	const lateness = 20 * time.Minute
	stream := windowtest.NewStream(1)
	for fn := aggregate.Count; fn <= aggregate.Lag; fn++ {
		epoch := &windowtest.Epoch{Series: []window.Series{{Measures: []aggregate.Measure{{Func: fn, Length: 12 * time.Minute}}}}}
		for i := range 2000 {
			at := time.Duration(i) * time.Second
			if stream.IntN(10) == 0 {
				at -= time.Duration(stream.IntN(2000)) * time.Second
			}
			value := event.FromScaled(stream.Int64N(2000)<<(stream.IntN(200)/199*52), stream.IntN(2))
			epoch.Events = append(epoch.Events, windowtest.Event{At: at.Microseconds(), Value: value})
		}
		newCheckedShard(lateness, 20).check(t, epoch, epoch.Events, 100)
	}
}

func newCheckedShard(lateness time.Duration, every int) checkedShard {
	return checkedShard{window.NewShard(window.Options{Lateness: lateness}), window.NewModel(lateness.Microseconds()), every}
}

type checkedShard struct {
	*window.Shard
	model *window.Model
	every int // one event in so many is recounted
}

// check sends the packs through their binary form, as between machines.
func (s checkedShard) check(t *testing.T, epoch *windowtest.Epoch, events []windowtest.Event, packSize int) {
	t.Helper()
	var sent, received window.Asks
	var answers window.Answers
	s.model.Use(epoch.Series)
	epoch.Fill(&sent, nil)
	require.NoError(t, s.Count(&sent, &answers))
	for pack := range slices.Chunk(events, packSize) {
		epoch.Fill(&sent, pack)
		data, _ := sent.AppendBinary(nil)
		require.NoError(t, received.UnmarshalBinary(data))
		require.NoError(t, s.Count(&received, &answers))

		rest := answers.Items
		for i, e := range pack {
			s.model.Observe(e.At, e.Key)
			for number, series := range epoch.Series {
				for j, a := range rest[:len(series.Measures)] {
					if a.Event != int32(i) || a.Series != int32(number) || a.Measure != int32(j) {
						t.Fatalf("answer %+v stands in the place of %d/%d/%d", a, i, number, j)
					}
				}
				if disagreement := s.model.Check(series, e.Key, e.At, e.Value, rest, i%s.every == 0); disagreement != "" {
					t.Fatal(disagreement)
				}
				rest = rest[len(series.Measures):]
			}
		}
		require.Empty(t, rest)
	}
}
