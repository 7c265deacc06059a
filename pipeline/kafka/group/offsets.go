package group

import (
	"context"
	"fmt"

	"github.com/IBM/sarama"

	"rulecast/pipeline/kafka/cluster"
)

// A Commit is a group's offset in one partition, and the text stored with it.
type Commit struct {
	Offset   int64
	Metadata string
}

// Commits holds a Commit for each of some partitions.
type Commits map[cluster.Partition]Commit

// Settled returns the group's commits once no open transaction can change
// them. Partitions without a commit are left out.
func Settled(ctx context.Context, client *cluster.Client, group string, partitions []cluster.Partition) (Commits, error) {
	return fetchCommits(ctx, client, group, partitions, true)
}

// Latest is Settled without the wait.
func Latest(ctx context.Context, client *cluster.Client, group string, partitions []cluster.Partition) (Commits, error) {
	return fetchCommits(ctx, client, group, partitions, false)
}

func fetchCommits(ctx context.Context, client *cluster.Client, group string, partitions []cluster.Partition, settled bool) (Commits, error) {
	commits := Commits{}
	if len(partitions) == 0 { // to Kafka, none means all
		return commits, nil
	}
	request := &sarama.OffsetFetchRequest{Version: 7, ConsumerGroup: group, RequireStable: settled}
	for _, p := range partitions {
		request.AddPartition(p.Topic, p.Index)
	}
	err := client.Retry(ctx, func() error {
		response, err := cluster.CallCoordinator(ctx, client, coordinatorOf(group), (*sarama.Broker).FetchOffset, request)
		if err != nil {
			return err
		}
		if err := cluster.Check(response.Err); err != nil {
			return err
		}
		for _, p := range partitions {
			block := response.GetBlock(p.Topic, p.Index)
			if block == nil {
				return fmt.Errorf("%s: %w", p, sarama.ErrIncompleteResponse)
			}
			if err := cluster.Check(block.Err); err != nil {
				return fmt.Errorf("%s: %w", p, err)
			}
			if block.Offset >= 0 {
				commits[p] = Commit{block.Offset, block.Metadata}
			}
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read the offsets of group %s: %w", group, err)
	}
	return commits, nil
}
