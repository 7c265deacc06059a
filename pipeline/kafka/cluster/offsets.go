package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/IBM/sarama"
)

// Offsets holds one offset for each of some partitions.
type Offsets map[Partition]int64

// Starts returns the offset of each partition's oldest record.
func (c *Client) Starts(ctx context.Context, partitions []Partition) (Offsets, error) {
	return c.list(ctx, partitions, sarama.OffsetOldest, sarama.ReadUncommitted)
}

// Ends returns where each partition ends, open transactions included.
func (c *Client) Ends(ctx context.Context, partitions []Partition) (Offsets, error) {
	return c.list(ctx, partitions, sarama.OffsetNewest, sarama.ReadUncommitted)
}

// StableEnds returns how far each partition can be read now: up to its first open transaction.
func (c *Client) StableEnds(ctx context.Context, partitions []Partition) (Offsets, error) {
	return c.list(ctx, partitions, sarama.OffsetNewest, sarama.ReadCommitted)
}

// At returns the offset of each partition's first record with a timestamp of
// t or later, and the stable end where there is none.
func (c *Client) At(ctx context.Context, partitions []Partition, t time.Time) (Offsets, error) {
	offsets, err := c.StableEnds(ctx, partitions)
	if err != nil {
		return nil, err
	}
	found, err := c.list(ctx, partitions, max(t.UnixMilli(), 0), sarama.ReadCommitted)
	for p, offset := range found {
		if offset >= 0 {
			offsets[p] = offset
		}
	}
	return offsets, err
}

func (c *Client) list(ctx context.Context, partitions []Partition, timestamp int64, isolation sarama.IsolationLevel) (Offsets, error) {
	offsets := Offsets{}
	return offsets, c.eachLeader(ctx, partitions, func(addr string, led []Partition) error {
		request := sarama.NewOffsetRequest(protocol)
		request.IsolationLevel = isolation
		for _, p := range led {
			request.AddBlock(p.Topic, p.Index, timestamp, 1)
		}
		response, err := Call(ctx, c, addr, (*sarama.Broker).GetAvailableOffsets, request)
		if err != nil {
			return err
		}
		for _, p := range led {
			block := response.GetBlock(p.Topic, p.Index)
			if block == nil {
				return fmt.Errorf("list the offsets of %s: %w", p, sarama.ErrIncompleteResponse)
			}
			if err := Check(block.Err); err != nil {
				return fmt.Errorf("list the offsets of %s: %w", p, err)
			}
			offsets[p] = block.Offset
		}
		return nil
	})
}

// Trim deletes the records below the offsets.
func (c *Client) Trim(ctx context.Context, below Offsets) error {
	return c.eachLeader(ctx, slices.Collect(maps.Keys(below)), func(addr string, led []Partition) error {
		topics := map[string]*sarama.DeleteRecordsRequestTopic{}
		for _, p := range led {
			if topics[p.Topic] == nil {
				topics[p.Topic] = &sarama.DeleteRecordsRequestTopic{PartitionOffsets: map[int32]int64{}}
			}
			topics[p.Topic].PartitionOffsets[p.Index] = below[p]
		}
		response, err := Call(ctx, c, addr, (*sarama.Broker).DeleteRecords,
			&sarama.DeleteRecordsRequest{Version: 1, Timeout: RequestTimeout / 2, Topics: topics})
		if err != nil {
			return err
		}
		for topic, results := range response.Topics {
			for index, result := range results.Partitions {
				if err := Check(result.Err); err != nil {
					return fmt.Errorf("trim %s: %w", Partition{topic, index}, err)
				}
			}
		}
		return nil
	})
}

// eachLeader calls op for each leader of the partitions in turn, and retries all if one fails.
func (c *Client) eachLeader(ctx context.Context, partitions []Partition, op func(addr string, led []Partition) error) error {
	return c.Retry(ctx, func() error {
		groups, err := c.ByLeader(ctx, partitions)
		if err != nil {
			return err
		}
		for addr, led := range groups {
			if err := op(addr, led); err != nil {
				return err
			}
		}
		return nil
	})
}
