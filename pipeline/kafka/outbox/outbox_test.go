package outbox

import (
	"context"
	"math"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"

	"rulecast/integration/servers"
	"rulecast/integration/servers/servertest"
	"rulecast/pipeline/kafka/cluster"
	"rulecast/pipeline/kafka/group"
	"rulecast/pipeline/kafka/txn"
)

// An Outbox that does not run is one whose broker does not answer.
func TestAddWaitsWhileNothingIsCommitted(t *testing.T) {
	client := cluster.NewClient(cluster.Config{Brokers: servertest.SharedKafka(t).Addrs(servers.Plain)}, cluster.RequestTimeout)
	defer client.Close()
	topic, err := client.Ensure(t.Context(), servertest.Name("topic"), 1, nil)
	require.NoError(t, err)
	target, err := txn.NewTarget(t.Context(), client, topic, sarama.CompressionNone)
	require.NoError(t, err)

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
