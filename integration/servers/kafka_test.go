package servers_test

import (
	"crypto/tls"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"

	"rulecast/integration/servers"
	"rulecast/integration/servers/servertest"
)

func TestKafkaKeepsRecordsOverAKillAndServesEachListener(t *testing.T) {
	cluster := servertest.Kafka(t, servers.KafkaOptions{Secure: true, Proxied: true})
	topic := servertest.NewTopic(t, cluster, 1)
	producer, err := sarama.NewSyncProducerFromClient(servertest.KafkaClient(t, cluster))
	require.NoError(t, err)
	_, _, err = producer.SendMessage(&sarama.ProducerMessage{Topic: topic, Value: sarama.StringEncoder("kept")})
	require.NoError(t, err)
	require.NoError(t, producer.Close())

	cluster.Brokers[0].Kill()
	require.NoError(t, cluster.Brokers[0].Start(t.Context()))

	identity, err := tls.LoadX509KeyPair(cluster.Certificates.Cert, cluster.Certificates.Key)
	require.NoError(t, err)
	for _, listener := range []servers.Listener{servers.Plain, servers.TLS, servers.MutualTLS, servers.SASL, servers.SASLOnTLS} {
		config := servers.ClientConfig()
		if config.Net.TLS.Enable = listener != servers.Plain && listener != servers.SASL; config.Net.TLS.Enable {
			config.Net.TLS.Config = trusting(t, cluster.Certificates)
			config.Net.TLS.Config.Certificates = []tls.Certificate{identity}
		}
		config.Net.SASL.Enable = listener == servers.SASL || listener == servers.SASLOnTLS
		config.Net.SASL.User, config.Net.SASL.Password = servers.KafkaUser, servers.KafkaPassword
		client, err := sarama.NewClient(cluster.Addrs(listener), config)
		require.NoError(t, err, listener)
		require.Eventually(t, func() bool {
			end, _ := client.GetOffset(topic, 0, sarama.OffsetNewest)
			return end == 1
		}, time.Minute, 50*time.Millisecond, listener)
		require.NoError(t, client.Close())
	}
}
