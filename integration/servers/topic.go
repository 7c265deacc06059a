package servers

import (
	"context"
	"fmt"
	"time"

	"github.com/IBM/sarama"
	"github.com/cenkalti/backoff/v5"
)

// ClientConfig is for clients that feed or check a pipeline: they read only what is committed, from
// the oldest record, never write one twice, and partition by key as Java's client does.
func ClientConfig() *sarama.Config {
	config := sarama.NewConfig()
	config.Metadata.Full = false
	config.Metadata.AllowAutoTopicCreation = false
	config.Metadata.Retry.Max, config.Metadata.Retry.Backoff = 300, 100*time.Millisecond
	config.Consumer.IsolationLevel = sarama.ReadCommitted
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.Retry.Backoff = 100 * time.Millisecond
	config.Consumer.MaxWaitTime = 100 * time.Millisecond
	config.Net.MaxOpenRequests = 1
	config.Producer.Idempotent = true
	config.Producer.RequiredAcks = sarama.WaitForAll
	config.Producer.Retry.Max = 600
	config.Producer.Return.Successes = true
	config.Producer.Partitioner = sarama.NewMurmur2Partitioner
	return config
}

// CreateTopic returns once each partition's leader answers for it. Settings are the topic's own.
func CreateTopic(ctx context.Context, client sarama.Client, topic string, partitions int, settings map[string]string) error {
	admin, err := sarama.NewClusterAdminFromClient(client) // closing it would close the client
	if err != nil {
		return err
	}
	detail := &sarama.TopicDetail{NumPartitions: int32(partitions), ReplicationFactor: -1, ConfigEntries: map[string]*string{}}
	for name, value := range settings {
		detail.ConfigEntries[name] = &value
	}
	if err := admin.CreateTopic(topic, detail, false); err != nil {
		return fmt.Errorf("create topic %s: %w", topic, err)
	}
	for partition := range int32(partitions) {
		_, err := backoff.Retry(ctx, func() (int64, error) { return client.GetOffset(topic, partition, sarama.OffsetNewest) },
			backoff.WithBackOff(backoff.NewConstantBackOff(pollInterval)), backoff.WithMaxElapsedTime(startTimeout))
		if err != nil {
			return fmt.Errorf("topic %s, partition %d: %w", topic, partition, err)
		}
	}
	return nil
}
