package integration

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"rulecast/integration/harness"
	"rulecast/integration/servers"
	"rulecast/integration/servers/servertest"
)

// Compaction keeps a producer's last batch, without its records. A fetch ends with its segment, so
// where such a batch ends one, the broker answers with nothing else until the reader moves past it.
func TestKafkaReadsPastBatchesThatCompactionEmptied(t *testing.T) {
	p := harness.New(t).NewPipeline(1)
	p.In += "-compacted"
	require.NoError(t, servers.CreateTopic(t.Context(), servertest.KafkaClient(t, p.Cluster), p.In, 1,
		map[string]string{"cleanup.policy": "compact", "segment.bytes": "1048576", "min.cleanable.dirty.ratio": "0"}))
	noise := make([]byte, 300_000) // two such events do not fit a segment
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	large := fmt.Sprintf(`{"noise":"%x"}`, noise)
	for _, record := range [][2]string{{"first", large}, {"replaced", `{}`}, {"replaced", large}, {"last", large}} {
		p.Grown(1) // a new producer
		require.NoError(t, p.Send(t.Context(), p.Keyed(record[0], record[1])))
	}
	harness.Eventually(t, "the input is compacted", func() bool { return len(p.Read(p.In).All()) == 3 })

	p.Start()
	var keys []string
	for _, record := range p.Read(p.Out).Await(3) {
		keys = append(keys, string(record.Key))
	}
	require.Equal(t, []string{"first", "replaced", "last"}, keys)
}

func TestKafkaLeavesOutAbortedInput(t *testing.T) {
	p := harness.New(t).NewPipeline(1)
	producer, err := kgo.NewClient(kgo.SeedBrokers(p.Cluster.Addrs(servers.Plain)...), kgo.DefaultProduceTopic(p.In), kgo.TransactionalID(p.In))
	require.NoError(t, err)
	defer producer.Close()
	for n, outcome := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit, kgo.TryAbort, kgo.TryCommit} {
		require.NoError(t, producer.BeginTransaction())
		require.NoError(t, producer.ProduceSync(t.Context(), kgo.KeyStringRecord(fmt.Sprint(n), `{}`)).FirstErr())
		require.NoError(t, p.Send(t.Context(), p.Keyed("plain", `{}`)))
		require.NoError(t, producer.EndTransaction(t.Context(), outcome))
	}

	p.Start()
	var keys []string
	for _, record := range p.Read(p.Out).Await(6) {
		keys = append(keys, string(record.Key))
	}
	require.Equal(t, []string{"plain", "1", "plain", "plain", "3", "plain"}, keys)
}
