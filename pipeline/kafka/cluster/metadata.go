package cluster

import (
	"context"
	"fmt"
	"slices"

	"github.com/IBM/sarama"
)

// A Partition is one partition of a topic.
type Partition struct {
	Topic string
	Index int32
}

func (p Partition) String() string { return fmt.Sprintf("%s/%d", p.Topic, p.Index) }

// A Topic is what the cluster last said of a topic.
type Topic struct {
	Name string
	// ID differs between topics that had the same name.
	ID      string
	leaders []string // by partition; empty while there is none
}

// Len returns the number of partitions.
func (t Topic) Len() int32 { return int32(len(t.leaders)) }

// Partitions lists the partitions.
func (t Topic) Partitions() []Partition {
	all := make([]Partition, t.Len())
	for i := range t.Len() {
		all[i] = Partition{t.Name, i}
	}
	return all
}

// Pick lists some of the partitions.
func (t Topic) Pick(indexes []int32) []Partition {
	some := make([]Partition, len(indexes))
	for i, index := range indexes {
		some[i] = Partition{t.Name, index}
	}
	return some
}

// Describe asks the cluster about a topic, once. For a topic that does not
// exist the error is sarama.ErrUnknownTopicOrPartition.
func (c *Client) Describe(ctx context.Context, name string) (Topic, error) {
	response, err := callAny(ctx, c, (*sarama.Broker).GetMetadata, sarama.NewMetadataRequest(protocol, []string{name}))
	if err != nil {
		return Topic{}, err
	}
	if len(response.Topics) != 1 || len(response.Brokers) == 0 {
		return Topic{}, fmt.Errorf("topic %s: %w", name, sarama.ErrBrokerNotAvailable)
	}
	described := response.Topics[0]
	if err := Check(described.Err); err != nil {
		return Topic{}, fmt.Errorf("topic %s: %w", name, err)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	addrs := map[int32]string{}
	for _, broker := range response.Brokers {
		addrs[broker.ID()] = broker.Addr()
		if !slices.Contains(c.known, broker.Addr()) {
			c.known = append(c.known, broker.Addr())
		}
	}
	topic := Topic{Name: name, ID: described.Uuid.String(), leaders: make([]string, len(described.Partitions))}
	for _, partition := range described.Partitions {
		if partition.ID >= topic.Len() { // a broker that has heard of only some new partitions
			return Topic{}, fmt.Errorf("topic %s: %w", name, sarama.ErrLeaderNotAvailable)
		}
		topic.leaders[partition.ID] = addrs[partition.Leader]
	}
	c.topics[name] = topic
	return topic, nil
}

// Brokers asks the cluster for its brokers, once.
func (c *Client) Brokers(ctx context.Context) ([]*sarama.Broker, error) {
	response, err := callAny(ctx, c, (*sarama.Broker).GetMetadata, sarama.NewMetadataRequest(protocol, []string{}))
	if err != nil {
		return nil, err
	}
	if len(response.Brokers) == 0 {
		return nil, sarama.ErrBrokerNotAvailable
	}
	return response.Brokers, nil
}

// ByLeader groups partitions by the address of their leader.
func (c *Client) ByLeader(ctx context.Context, partitions []Partition) (map[string][]Partition, error) {
	groups := map[string][]Partition{}
	for _, p := range partitions {
		c.mu.Lock()
		topic, ok := c.topics[p.Topic]
		c.mu.Unlock()
		if !ok {
			var err error
			if topic, err = c.Describe(ctx, p.Topic); err != nil {
				return nil, err
			}
		}
		if p.Index >= topic.Len() || topic.leaders[p.Index] == "" {
			return nil, fmt.Errorf("%s: %w", p, sarama.ErrLeaderNotAvailable)
		}
		leader := topic.leaders[p.Index]
		groups[leader] = append(groups[leader], p)
	}
	return groups, nil
}

// A Coordinator names the broker that is in charge of a group or of a transactional id.
type Coordinator struct {
	Of  sarama.CoordinatorType
	Key string
}

// CallCoordinator is Call to a coordinator.
func CallCoordinator[Request, Response any](ctx context.Context, c *Client, coordinator Coordinator,
	method func(*sarama.Broker, Request) (Response, error), request Request,
) (response Response, err error) {
	addr, err := c.locate(ctx, coordinator)
	if err != nil {
		return response, err
	}
	return Call(ctx, c, addr, method, request)
}

func (c *Client) locate(ctx context.Context, coordinator Coordinator) (string, error) {
	c.mu.Lock()
	addr, ok := c.coordinators[coordinator]
	c.mu.Unlock()
	if ok {
		return addr, nil
	}
	response, err := callAny(ctx, c, (*sarama.Broker).FindCoordinator,
		&sarama.FindCoordinatorRequest{Version: 2, CoordinatorType: coordinator.Of, CoordinatorKey: coordinator.Key})
	if err != nil {
		return "", err
	}
	if err := Check(response.Err); err != nil {
		return "", fmt.Errorf("find the coordinator of %s: %w", coordinator.Key, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.coordinators[coordinator] = response.Coordinator.Addr()
	return response.Coordinator.Addr(), nil
}

func (c *Client) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.topics)
	clear(c.coordinators)
}
