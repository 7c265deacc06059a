package txn

import (
	"context"
	"fmt"
	"math"

	"github.com/IBM/sarama"
	"golang.org/x/sync/errgroup"

	"rulecast/pipeline/kafka/cluster"
)

// A backlog is what one partition has yet to be sent. Only its first batch is
// ever in flight, so a retry can neither reorder nor, with its sequence, repeat it.
type backlog struct {
	batches []*sarama.RecordBatch
	end     int64
}

func (p *Producer) produce(ctx context.Context, batches map[cluster.Partition][]*sarama.RecordBatch) error {
	backlogs := map[cluster.Partition]*backlog{}
	for partition, list := range batches {
		backlogs[partition] = &backlog{batches: list}
		for _, batch := range list {
			batch.ProducerID, batch.ProducerEpoch, batch.FirstSequence = p.producer, p.epoch, p.sequences[partition]
			p.sequences[partition] = (batch.FirstSequence + int32(len(batch.Records))) & math.MaxInt32
		}
	}

	err := p.data.Retry(ctx, func() error {
		var unsent []cluster.Partition
		for partition, b := range backlogs {
			if len(b.batches) > 0 {
				unsent = append(unsent, partition)
			}
		}
		groups, err := p.data.ByLeader(ctx, unsent)
		if err != nil {
			return err
		}
		var leaders errgroup.Group
		for addr, led := range groups {
			leaders.Go(func() error { return p.send(ctx, addr, led, backlogs) })
		}
		return leaders.Wait()
	})

	for partition, b := range backlogs {
		p.ends[partition] = b.end
	}
	return err
}

// send empties the backlogs that one broker leads, a batch of each per request.
func (p *Producer) send(ctx context.Context, addr string, led []cluster.Partition, backlogs map[cluster.Partition]*backlog) error {
	for len(led) > 0 {
		request := &sarama.ProduceRequest{
			Version: 8, TransactionalID: &p.id, RequiredAcks: sarama.WaitForAll, Timeout: int32(cluster.RequestTimeout.Milliseconds() / 2),
		}
		for _, partition := range led {
			request.AddBatch(partition.Topic, partition.Index, backlogs[partition].batches[0])
		}
		response, err := cluster.Call(ctx, p.data, addr, (*sarama.Broker).Produce, request)
		if err != nil {
			return err
		}
		var rest []cluster.Partition
		for _, partition := range led {
			block, b := response.GetBlock(partition.Topic, partition.Index), backlogs[partition]
			if err := refusal(block); err != nil {
				return fmt.Errorf("write to %s: %w", partition, err)
			}
			b.end, b.batches = block.Offset+int64(len(b.batches[0].Records)), b.batches[1:]
			if len(b.batches) > 0 {
				rest = append(rest, partition)
			}
		}
		led = rest
	}
	return nil
}

func refusal(block *sarama.ProduceResponseBlock) error {
	switch {
	case block == nil:
		return sarama.ErrIncompleteResponse
	case len(block.RecordErrors) > 0 && block.RecordErrors[0].BatchIndexErrorMessage != nil:
		return fmt.Errorf("%s: %w", *block.RecordErrors[0].BatchIndexErrorMessage, block.Err)
	}
	return cluster.Check(block.Err)
}
