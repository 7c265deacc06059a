package txn_test

import (
	"bytes"
	"syscall"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"

	"rulecast/integration/servers"
	"rulecast/integration/servers/servertest"
	"rulecast/pipeline/kafka/fetch"
	"rulecast/pipeline/kafka/txn"
)

const (
	copied         = 500_000
	perTransaction = 25_000
)

// BenchmarkCopy copies 250-byte records from one topic to another in
// transactions, through each of sarama's two APIs, and reports this process's
// CPU time for each record. It is the reason why fetch and txn exist.
func BenchmarkCopy(b *testing.B) {
	kafka := servertest.Kafka(b, servers.KafkaOptions{Tuned: true})
	input := newWriter(b, kafka, sarama.CompressionNone, nil)
	records := make([]txn.Record, perTransaction)
	for i := range records {
		records[i] = txn.Record{Key: []byte("u12345"), Value: bytes.Repeat([]byte{'x'}, 250)}
	}
	for range copied / perTransaction {
		require.NoError(b, input.commit(input.member, 0, records...))
	}

	measure := func(copyAll func(from, to *writer)) func(*testing.B) {
		return func(b *testing.B) {
			output := newWriter(b, kafka, sarama.CompressionNone, nil)
			start := cpuTime(b)
			for b.Loop() {
				copyAll(input, output)
			}
			b.ReportMetric(float64(cpuTime(b)-start)/float64(b.N*copied), "cpu-ns/record")
			b.ReportMetric(float64(b.N*copied)/b.Elapsed().Seconds(), "records/s")
		}
	}
	b.Run("channels", measure(copyByChannels))
	b.Run("batches", measure(copyByBatches))
}

func copyByBatches(from, to *writer) {
	var buffer txn.Buffer
	n := 0
	const end = copied + copied/perTransaction // with the transaction markers
	require.NoError(to, fetch.Scan(to.Context(), from.config, from.partition, 0, end, func(r fetch.Record) (err error) {
		buffer.Add(to.target, 0, &txn.Record{Key: r.Key, Value: r.Value, Headers: r.Headers, Millis: r.Millis})
		if n++; n%perTransaction == 0 {
			_, err = to.producer.Commit(to.Context(), &buffer, to.member, to.offset(r.Offset+1))
			buffer.Reset()
		}
		return err
	}))
	require.Equal(to, copied, n)
}

func copyByChannels(from, to *writer) {
	config := sarama.NewConfig()
	config.ChannelBufferSize = 4096
	config.Consumer.IsolationLevel = sarama.ReadCommitted
	config.Net.MaxOpenRequests = 1
	config.Producer.Idempotent, config.Producer.RequiredAcks = true, sarama.WaitForAll
	config.Producer.Transaction.ID = servertest.Name("channels")
	config.Producer.Transaction.Retry.Backoff = 2 * time.Millisecond
	consumer, err := sarama.NewConsumer(from.config.Brokers, config)
	require.NoError(to, err)
	defer consumer.Close()
	messages, err := consumer.ConsumePartition(from.partition.Topic, 0, 0)
	require.NoError(to, err)
	defer messages.Close()
	producer, err := sarama.NewAsyncProducer(to.config.Brokers, config)
	require.NoError(to, err)
	defer producer.Close()

	for range copied / perTransaction {
		require.NoError(to, producer.BeginTxn())
		var m *sarama.ConsumerMessage
		for range perTransaction {
			m = <-messages.Messages()
			producer.Input() <- &sarama.ProducerMessage{
				Topic: to.partition.Topic, Key: sarama.ByteEncoder(m.Key), Value: sarama.ByteEncoder(m.Value), Timestamp: m.Timestamp,
			}
		}
		require.NoError(to, producer.AddMessageToTxn(m, config.Producer.Transaction.ID, nil))
		require.NoError(to, producer.CommitTxn())
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
