package servertest

import (
	"context"
	"sync"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"

	"rulecast/integration/servers"
)

var sharedKafka = sync.OnceValues(func() (*servers.Kafka, error) {
	return servers.StartKafka(context.Background(), servers.KafkaOptions{})
})

// SharedKafka is the test binary's cluster: one broker with default options.
func SharedKafka(t testing.TB) *servers.Kafka {
	t.Helper()
	cluster, err := sharedKafka()
	require.NoError(t, err)
	return cluster
}

// Kafka starts a cluster for this test alone.
func Kafka(t testing.TB, options servers.KafkaOptions) *servers.Kafka {
	t.Helper()
	cluster, err := servers.StartKafka(t.Context(), options)
	return own(t, cluster, err)
}

// KafkaClient connects with servers.ClientConfig until the test ends.
func KafkaClient(t testing.TB, cluster *servers.Kafka) sarama.Client {
	t.Helper()
	client, err := sarama.NewClient(cluster.Addrs(servers.Plain), servers.ClientConfig())
	return own(t, client, err)
}

// NewTopic creates a topic and returns its name.
func NewTopic(t testing.TB, cluster *servers.Kafka, partitions int) string {
	t.Helper()
	topic := Name("topic")
	require.NoError(t, servers.CreateTopic(t.Context(), KafkaClient(t, cluster), topic, partitions, nil))
	return topic
}
