package cluster

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/IBM/sarama"
	"github.com/cenkalti/backoff/v5"
)

// ErrNoTopic says that a topic does not exist.
var ErrNoTopic = errors.New("does not exist")

// Find describes a topic, with retries, or fails with ErrNoTopic.
func (c *Client) Find(ctx context.Context, name string) (topic Topic, err error) {
	// Being denied or hung up on may pass, as when the topic is new. More often
	// it is a wrong setting, which should not take all retries to come out.
	patience := 8
	err = c.Retry(ctx, func() (err error) {
		topic, err = c.Describe(ctx, name)
		denied := errors.Is(err, sarama.ErrUnknownTopicOrPartition)
		if denied || errors.Is(err, errNoAnswer) {
			patience--
		}
		switch {
		case patience >= 0:
			return err
		case denied:
			return ErrNoTopic
		}
		return backoff.Permanent(err)
	})
	return topic, err
}

// Ensure describes a topic, which it first creates if need be, with the
// cluster's default replication.
func (c *Client) Ensure(ctx context.Context, name string, partitions int32, settings map[string]string) (Topic, error) {
	topic, err := c.Find(ctx, name)
	if !errors.Is(err, ErrNoTopic) {
		return topic, err
	}
	detail := &sarama.TopicDetail{NumPartitions: partitions, ReplicationFactor: -1, ConfigEntries: map[string]*string{}}
	for setting, value := range settings {
		detail.ConfigEntries[setting] = &value
	}
	request := &sarama.CreateTopicsRequest{Version: 4, Timeout: RequestTimeout / 2, TopicDetails: map[string]*sarama.TopicDetail{name: detail}}
	err = c.Retry(ctx, func() error {
		response, err := callAny(ctx, c, (*sarama.Broker).CreateTopics, request)
		if err != nil {
			return err
		}
		if result := response.TopicErrors[name]; result != nil && result.Err != sarama.ErrNoError && result.Err != sarama.ErrTopicAlreadyExists {
			return result
		}
		return nil
	})
	if err != nil {
		return Topic{}, fmt.Errorf("create topic %s: %w", name, err)
	}
	return c.await(ctx, name, partitions)
}

// Grow gives a topic at least so many partitions.
func (c *Client) Grow(ctx context.Context, topic Topic, partitions int32) (Topic, error) {
	if topic.Len() >= partitions {
		return topic, nil
	}
	request := &sarama.CreatePartitionsRequest{
		Version: 1, Timeout: RequestTimeout / 2,
		TopicPartitions: map[string]*sarama.TopicPartition{topic.Name: {Count: partitions}},
	}
	err := c.Retry(ctx, func() error {
		response, err := callAny(ctx, c, (*sarama.Broker).CreatePartitions, request)
		if err != nil {
			return err
		}
		// ErrInvalidPartitions: another instance was first.
		if result := response.TopicPartitionErrors[topic.Name]; result != nil && result.Err != sarama.ErrInvalidPartitions {
			return Check(result.Err)
		}
		return nil
	})
	if err != nil {
		return Topic{}, fmt.Errorf("give topic %s %d partitions: %w", topic.Name, partitions, err)
	}
	return c.await(ctx, topic.Name, partitions)
}

// await waits until the cluster shows a topic with so many partitions.
func (c *Client) await(ctx context.Context, name string, partitions int32) (topic Topic, err error) {
	err = c.Retry(ctx, func() (err error) {
		if topic, err = c.Describe(ctx, name); err == nil && topic.Len() < partitions {
			return fmt.Errorf("%s: %w", Partition{name, partitions - 1}, sarama.ErrUnknownTopicOrPartition)
		}
		return err
	})
	return topic, err
}

// Settings are a topic's configuration, defaults included.
type Settings map[string]string

// Int returns a numeric setting, or absent if this broker does not know it.
func (s Settings) Int(name string, absent int64) int64 {
	n, err := strconv.ParseInt(s[name], 10, 64)
	if err != nil {
		return absent
	}
	return n
}

// Settings reads a topic's configuration.
func (c *Client) Settings(ctx context.Context, topic string) (settings Settings, err error) {
	err = c.Retry(ctx, func() (err error) {
		settings, err = settingsOf(callAny(ctx, c, (*sarama.Broker).DescribeConfigs, describeConfigs(sarama.TopicResource, topic)))
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read the settings of topic %s: %w", topic, err)
	}
	return settings, nil
}

// BrokerSettings reads a broker's configuration, once.
func (c *Client) BrokerSettings(ctx context.Context, broker *sarama.Broker) (Settings, error) {
	return settingsOf(Call(ctx, c, broker.Addr(), (*sarama.Broker).DescribeConfigs, describeConfigs(sarama.BrokerResource, fmt.Sprint(broker.ID()))))
}

func describeConfigs(of sarama.ConfigResourceType, name string) *sarama.DescribeConfigsRequest {
	return &sarama.DescribeConfigsRequest{Version: 2, Resources: []*sarama.ConfigResource{{Type: of, Name: name}}}
}

func settingsOf(response *sarama.DescribeConfigsResponse, err error) (Settings, error) {
	if err != nil {
		return nil, err
	}
	settings := Settings{}
	for _, resource := range response.Resources {
		if err := Check(sarama.KError(resource.ErrorCode)); err != nil {
			return nil, err
		}
		for _, entry := range resource.Configs {
			settings[entry.Name] = entry.Value
		}
	}
	return settings, nil
}
