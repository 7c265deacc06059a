package shuffle_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"rulecast/internal/aggregate"
	"rulecast/internal/event"
	"rulecast/pipeline"
	"rulecast/pipeline/kafka/outbox"
	"rulecast/pipeline/kafka/shuffle"
	"rulecast/pipeline/window"
	"rulecast/ruleset"
)

const partitions, shards = 3, 4

var series = []window.Series{
	{ID: 1 << 63, Measures: []aggregate.Measure{{Func: aggregate.Count, Length: time.Second}, {Func: aggregate.Lag, Length: time.Hour}}},
	{ID: 7, Measures: []aggregate.Measure{{Func: aggregate.Sum, Length: time.Minute}}},
}

// newBatch makes up a micro-batch whose offsets have gaps, and returns each partition's span.
func newBatch(random *rand.Rand) (*pipeline.Batch, []outbox.Span) {
	b := &pipeline.Batch{Set: &ruleset.Set{}, Windows: make([]pipeline.Exchange, shards)}
	for _, s := range series {
		b.Set.Series = append(b.Set.Series, &ruleset.Series{ID: s.ID, Measures: s.Measures})
	}
	for shard := range b.Windows {
		b.Windows[shard].Asks.Reset(1, 0, series)
	}
	spans := make([]outbox.Span, partitions)
	for i := range 200 {
		partition := random.Int32N(partitions)
		span := &spans[partition]
		span.End += 1 + random.Int64N(2)
		b.Records = append(b.Records, pipeline.Record{Partition: partition, Offset: span.End - 1})
		for n := range random.IntN(len(series) + 1) {
			key := fmt.Append(nil, random.IntN(20))
			value := []event.Value{event.FromInt(int64(i)), event.FromText("text"), {}}[random.IntN(3)]
			b.Windows[window.ShardOf(key, shards)].Asks.Add(i, n, key, int64(i)*100_000, value)
			span.Asks++
		}
	}
	return b, spans
}

// serve counts one shard's asks as another instance would, and returns its messages by partition.
func serve(t testing.TB, b *pipeline.Batch, shard int) map[int32][]byte {
	message, err := new(shuffle.Encoder).Windows(&b.Windows[shard].Asks, b.Records)
	require.NoError(t, err)
	var request shuffle.Request
	require.NoError(t, request.Read(message))
	require.NoError(t, window.NewShard(window.Options{}).Count(&request.Asks, &request.Answers))
	var replies shuffle.Replies
	require.NoError(t, replies.Add(&request))
	messages := map[int32][]byte{}
	for partition, message := range replies.Drain() {
		messages[partition] = bytes.Clone(message)
	}
	return messages
}

func newTracker(spans []outbox.Span) (tracker *shuffle.Tracker, waits []*shuffle.Wait) {
	tracker = shuffle.NewTracker(map[int32]int64{0: 0, 1: 0, 2: 0})
	for partition, span := range spans {
		waits = append(waits, tracker.Expect(int32(partition), 0, span))
	}
	return tracker, waits
}

func sortedAnswers(b *pipeline.Batch) (all []string) {
	for shard := range b.Windows {
		for _, a := range b.Windows[shard].Answers.Items {
			of := b.Set.Series[a.Series]
			all = append(all, fmt.Sprint(a.Event, of.ID, of.Measures[a.Measure], a.Late, a.Partial, a.Failed, a.Value.Kind(), a.Value))
		}
	}
	slices.Sort(all)
	return all
}

func TestAnswersThroughMessagesAreThoseOfADirectCount(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		b, spans := newBatch(random)
		for shard := range b.Windows {
			require.NoError(t, window.NewShard(window.Options{}).Count(&b.Windows[shard].Asks, &b.Windows[shard].Answers))
		}
		want := sortedAnswers(b)

		// Another instance's Set of the same batch may list its series in another order.
		b.Set = &ruleset.Set{Series: []*ruleset.Series{b.Set.Series[1], b.Set.Series[0]}}
		tracker, waits := newTracker(spans)
		for _, shard := range random.Perm(shards) {
			impatient, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			require.ErrorIs(t, tracker.Collect(impatient, b, waits), context.DeadlineExceeded, "a shard has not answered")
			cancel()
			for partition, message := range serve(t, b, shard) {
				require.NoError(t, tracker.Receive(partition, [][]byte{message}, 1))
			}
		}
		require.NoError(t, tracker.Collect(t.Context(), b, waits))
		require.Equal(t, want, sortedAnswers(b), "seed %d", seed)
	}
}

func TestAnswersAreNeededUntilTheirSpanIsDone(t *testing.T) {
	tracker := shuffle.NewTracker(map[int32]int64{0: 10})
	tracker.Expect(0, 0, outbox.Span{End: 5})
	require.NoError(t, tracker.Receive(0, nil, 20))
	require.EqualValues(t, 20, tracker.Expect(0, 5, outbox.Span{End: 9}).Answers)
	require.NoError(t, tracker.Receive(0, nil, 30))
	for _, want := range []int64{10, 20} {
		require.Equal(t, want, tracker.Needed()[0])
		tracker.Done(0)
	}
	require.EqualValues(t, 30, tracker.Needed()[0])
}

// Whatever is in the internal topics gives an error or is used, and never a crash.
func FuzzMessages(f *testing.F) {
	b, spans := newBatch(rand.New(rand.NewPCG(1, 0)))
	request, err := new(shuffle.Encoder).Windows(&b.Windows[0].Asks, b.Records)
	require.NoError(f, err)
	f.Add(request)
	f.Add(serve(f, b, 0)[0])
	f.Fuzz(func(t *testing.T, message []byte) {
		tracker, _ := newTracker(spans)
		_ = tracker.Receive(0, [][]byte{message}, 1)

		var request shuffle.Request
		var replies shuffle.Replies
		if request.Read(message) != nil || window.NewShard(window.Options{}).Count(&request.Asks, &request.Answers) != nil {
			return
		}
		if request.Cooldowns {
			_, _ = request.AppendAlerts(nil)
		} else if replies.Add(&request) == nil {
			for _, reply := range replies.Drain() {
				require.NoError(t, tracker.Receive(0, [][]byte{reply}, 2))
			}
		}
	})
}
