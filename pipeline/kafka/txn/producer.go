// Package txn writes records and a group's offsets as one Kafka transaction.
//
// Every transaction carries offsets with the member's generation, so one that
// has lost its partitions cannot commit. After any error the outcome is
// unknown: drop the Producer, open another, and read what Kafka holds.
package txn

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/IBM/sarama"
	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/errgroup"

	"rulecast/pipeline/kafka/cluster"
	"rulecast/pipeline/kafka/group"
)

// timeout is how long a dead instance's transaction holds up readers if no other instance ends it.
const timeout = 30 * time.Second

// A Producer commits one transaction at a time under one transactional id.
type Producer struct {
	// Offsets are sent while records are, so each has its own connections.
	control, data *cluster.Client

	id        string
	producer  int64
	epoch     int16
	sequences map[cluster.Partition]int32
	ends      cluster.Offsets // of the partitions in the open transaction
}

// Open fences the earlier users of each transactional id, which aborts their
// open transactions, and returns a Producer that uses the first id.
func Open(ctx context.Context, config cluster.Config, ids ...string) (*Producer, error) {
	p := &Producer{
		control:   cluster.NewClient(config, cluster.RequestTimeout),
		data:      cluster.NewClient(config, cluster.RequestTimeout),
		sequences: map[cluster.Partition]int32{},
		ends:      cluster.Offsets{},
	}
	for _, id := range slices.Backward(ids) {
		if err := p.claim(ctx, id); err != nil {
			p.Close()
			return nil, fmt.Errorf("claim transactional id %s: %w", id, err)
		}
	}
	return p, nil
}

func (p *Producer) claim(ctx context.Context, id string) error {
	p.id = id
	request := &sarama.InitProducerIDRequest{Version: 1, TransactionalID: &id, TransactionTimeout: timeout}
	return p.control.Retry(ctx, func() error {
		response, err := cluster.CallCoordinator(ctx, p.control, p.coordinator(), (*sarama.Broker).InitProducerID, request)
		if err != nil {
			return err
		}
		p.producer, p.epoch = response.ProducerID, response.ProducerEpoch
		return cluster.Check(response.Err)
	})
}

// Close closes the connections.
func (p *Producer) Close() {
	p.control.Close()
	p.data.Close()
}

// Write sends records ahead of the Commit that they are part of.
func (p *Producer) Write(ctx context.Context, records *Buffer) error {
	batches := records.batches()
	if err := p.addPartitions(ctx, batches); err != nil {
		return err
	}
	return p.produce(ctx, batches)
}

// Commit ends the transaction with its last records and at least one offset, all or nothing. It
// returns the offset after the last record of each partition written.
func (p *Producer) Commit(ctx context.Context, records *Buffer, member group.Member, commits group.Commits) (ends cluster.Offsets, err error) {
	batches := records.batches()
	if err := p.addPartitions(ctx, batches); err != nil {
		return nil, err
	}
	parts, partsCtx := errgroup.WithContext(ctx)
	parts.Go(func() error { return p.produce(partsCtx, batches) })
	parts.Go(func() error {
		if err := p.addOffsets(partsCtx, member, commits); err != nil {
			return fmt.Errorf("commit the offsets of group %s: %w", member.Group, err)
		}
		return nil
	})
	if err := parts.Wait(); err != nil {
		return nil, err
	}
	if err := p.end(ctx); err != nil {
		return nil, fmt.Errorf("commit a transaction: %w", err)
	}
	ends, p.ends = p.ends, cluster.Offsets{}
	return ends, nil
}

func (p *Producer) coordinator() cluster.Coordinator {
	return cluster.Coordinator{Of: sarama.CoordinatorTransaction, Key: p.id}
}

// addPartitions announces those that the transaction has not written to yet.
func (p *Producer) addPartitions(ctx context.Context, batches map[cluster.Partition][]*sarama.RecordBatch) error {
	request := &sarama.AddPartitionsToTxnRequest{
		Version: 2, TransactionalID: p.id, ProducerID: p.producer, ProducerEpoch: p.epoch, TopicPartitions: map[string][]int32{},
	}
	for partition := range batches {
		if _, added := p.ends[partition]; !added {
			request.TopicPartitions[partition.Topic] = append(request.TopicPartitions[partition.Topic], partition.Index)
		}
	}
	if len(request.TopicPartitions) == 0 {
		return nil
	}
	err := p.control.Retry(ctx, func() error {
		response, err := cluster.CallCoordinator(ctx, p.control, p.coordinator(), (*sarama.Broker).AddPartitionsToTxn, request)
		if err != nil {
			return err
		}
		return firstError(response.Errors)
	})
	if err != nil {
		return fmt.Errorf("add partitions to a transaction: %w", err)
	}
	return nil
}

func (p *Producer) addOffsets(ctx context.Context, member group.Member, commits group.Commits) error {
	add := &sarama.AddOffsetsToTxnRequest{Version: 2, TransactionalID: p.id, ProducerID: p.producer, ProducerEpoch: p.epoch, GroupID: member.Group}
	err := p.control.Retry(ctx, func() error {
		response, err := cluster.CallCoordinator(ctx, p.control, p.coordinator(), (*sarama.Broker).AddOffsetsToTxn, add)
		if err != nil {
			return err
		}
		return cluster.Check(response.Err)
	})
	if err != nil {
		return err
	}

	request := &sarama.TxnOffsetCommitRequest{
		Version: 3, TransactionalID: p.id, ProducerID: p.producer, ProducerEpoch: p.epoch,
		GroupID: member.Group, GenerationID: member.Generation, MemberID: member.ID, GroupInstanceID: &member.Instance,
		Topics: map[string][]*sarama.PartitionOffsetMetadata{},
	}
	for partition, commit := range commits {
		request.Topics[partition.Topic] = append(request.Topics[partition.Topic],
			&sarama.PartitionOffsetMetadata{Partition: partition.Index, Offset: commit.Offset, LeaderEpoch: -1, Metadata: &commit.Metadata})
	}
	coordinator := cluster.Coordinator{Of: sarama.CoordinatorGroup, Key: member.Group}
	return p.control.Retry(ctx, func() error {
		response, err := cluster.CallCoordinator(ctx, p.control, coordinator, (*sarama.Broker).TxnOffsetCommit, request)
		if err != nil {
			return backoff.Permanent(err) // as in end
		}
		return firstError(response.Topics)
	})
}

func (p *Producer) end(ctx context.Context) error {
	request := &sarama.EndTxnRequest{Version: 2, TransactionalID: p.id, ProducerID: p.producer, ProducerEpoch: p.epoch, TransactionResult: true}
	return p.control.Retry(ctx, func() error {
		response, err := cluster.CallCoordinator(ctx, p.control, p.coordinator(), (*sarama.Broker).EndTxn, request)
		if err != nil {
			// An unanswered request may still be on its way, and would take effect
			// inside a later transaction. Only a new epoch rules that out.
			return backoff.Permanent(err)
		}
		return cluster.Check(response.Err)
	})
}

// firstError returns a partition's own error, rather than one that it caused for the others.
func firstError(results map[string][]*sarama.PartitionError) (err error) {
	for topic, partitions := range results {
		for _, result := range partitions {
			if result.Err == sarama.ErrNoError {
				continue
			}
			err = fmt.Errorf("%s: %w", cluster.Partition{Topic: topic, Index: result.Partition}, result.Err)
			if result.Err != sarama.ErrOperationNotAttempted {
				return err
			}
		}
	}
	return err
}
