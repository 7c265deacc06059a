package outbox

import (
	"context"
	"math"
	"sync"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"

	"rulecast/integration/servers"
	"rulecast/integration/servers/servertest"
	"rulecast/pipeline"
	"rulecast/pipeline/kafka/cluster"
	"rulecast/pipeline/kafka/group"
	"rulecast/pipeline/kafka/txn"
)

func newTarget(t *testing.T) (cluster.Config, *cluster.Client, *txn.Target) {
	t.Helper()
	config := cluster.Config{Brokers: servertest.SharedKafka(t).Addrs(servers.Plain)}
	client := cluster.NewClient(config, cluster.RequestTimeout)
	t.Cleanup(client.Close)
	topic, err := client.Ensure(t.Context(), servertest.Name("topic"), 2, nil)
	require.NoError(t, err)
	target, err := txn.NewTarget(t.Context(), client, topic, sarama.CompressionNone)
	require.NoError(t, err)
	return config, client, target
}

// An Outbox that does not run is one whose broker does not answer.
func TestAddWaitsWhileNothingIsCommitted(t *testing.T) {
	_, _, target := newTarget(t)
	o := New(Options{})
	record := &txn.Record{Value: make([]byte, maxBytes/16)}
	add := func(ctx context.Context) error {
		return o.Add(ctx, func(d *Draft) { d.Records.Add(target, 0, record) })
	}
	for range 16 {
		require.NoError(t, add(t.Context()))
	}
	impatient, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, add(impatient), context.DeadlineExceeded)
}

func TestFullBuffersAreWrittenAheadOfTheirCommit(t *testing.T) {
	config, client, target := newTarget(t)
	membership := group.New(config, group.Options{Group: target.Name, Instance: "only", Topic: target.Name, SessionTimeout: 5 * time.Minute})
	defer membership.Close()
	assignment, err := membership.Join(t.Context())
	require.NoError(t, err)
	producer, err := txn.Open(t.Context(), config, target.Name)
	require.NoError(t, err)
	defer producer.Close()

	traffic := new(pipeline.Traffic)
	o := New(Options{Producer: producer, Member: assignment.Member, Input: target.Name, Positions: map[int32]*Position{0: {}}, Traffic: traffic})
	o.draft.started = time.Now().Add(time.Hour) // holds the commit back
	ctx, stop := context.WithCancelCause(t.Context())
	var running sync.WaitGroup
	running.Go(func() { stop(o.Run(ctx)) })
	defer running.Wait()
	defer stop(nil)

	const perBuffer = 16
	for n := range int32(3 * perBuffer) {
		require.NoError(t, o.Add(ctx, func(d *Draft) {
			d.Records.Add(target, min(n/perBuffer, 1), &txn.Record{Value: make([]byte, maxBytes/perBuffer)})
			d.Position(0).Offset++
			d.Tally.Tagged++
		}))
	}
	first, second := target.Partitions()[0], target.Partitions()[1]
	written, err := client.Ends(ctx, target.Partitions())
	require.NoError(t, err)
	require.EqualValues(t, perBuffer, written[first])
	readable, err := client.StableEnds(ctx, target.Partitions())
	require.NoError(t, err)
	require.Equal(t, cluster.Offsets{first: 0, second: 0}, readable)
	require.Empty(t, o.Ends())
	require.Empty(t, o.Offsets())
	require.Zero(t, traffic.Events())

	require.NoError(t, o.Add(ctx, func(d *Draft) { d.started = time.Now() }))
	require.NoError(t, o.Sync(ctx))
	require.Equal(t, cluster.Offsets{first: perBuffer, second: 2 * perBuffer}, o.Ends())
	require.Equal(t, cluster.Offsets{first: 3 * perBuffer}, o.Offsets())
	require.EqualValues(t, 3*perBuffer, traffic.Events())
}

func TestOnlyABacklogOfTwiceItsRecordsProlongsATransaction(t *testing.T) {
	d := New(Options{}).draft
	require.Equal(t, usualAge, d.maxAge())
	d.NoteBacklog(1000, 500)
	require.Equal(t, usualAge, d.maxAge(), "live traffic that is never quite drained")
	d.NoteBacklog(1000, 5000)
	require.Equal(t, longestAge, d.maxAge())
	d.NoteBacklog(1000, 4000)
	require.Equal(t, usualAge, d.maxAge(), "the backlog is nearly worked off")
	d.NoteBacklog(1000, 1_000_000)
	d.Hurry()
	require.Zero(t, d.maxAge())
	d.reset()
	require.Equal(t, usualAge, d.maxAge())
}

func TestTheLargestPositionFitsAnOffsetsMetadata(t *testing.T) {
	position := Position{Offset: 7, Format: positionFormat, Shards: math.MaxInt32, Batch: math.MaxInt64, Time: math.MinInt64}
	for range MaxPending {
		position.Pending = append(position.Pending, Span{math.MaxInt64, math.MaxInt64, math.MaxInt32, math.MaxInt64, true})
	}
	commit, err := position.commit()
	require.NoError(t, err)
	require.Less(t, len(commit.Metadata), 4096)
	parsed, err := ParsePosition(commit)
	require.NoError(t, err)
	require.Equal(t, position, parsed)
}

func TestPositionsThatOthersCommitted(t *testing.T) {
	position, err := ParsePosition(group.Commit{Offset: 7, Metadata: "set by an operator"})
	require.NoError(t, err)
	require.Equal(t, Position{Offset: 7}, position)

	_, err = ParsePosition(group.Commit{Metadata: `{"rulecast":2}`})
	require.ErrorContains(t, err, "another release")
}
