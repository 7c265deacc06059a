package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/IBM/sarama"

	"rulecast/pipeline/kafka/cluster"
	"rulecast/pipeline/kafka/fetch"
	"rulecast/pipeline/kafka/group"
)

// Inspect checks what Run needs of the cluster, and creates and joins nothing. It tells of each
// thing in turn: how it stands, or an error that names the fix. Topics without a name are left out.
func Inspect(ctx context.Context, o Options, tell func(found string, err error)) {
	client := cluster.NewClient(o.Cluster, cluster.RequestTimeout)
	defer client.Close()
	brokers, err := client.Brokers(ctx)
	if cluster.Recoverable(err) {
		err = fmt.Errorf("%w: check --brokers, and that Kafka is running", err)
	}
	if tell("the cluster answers", err); err != nil {
		return
	}
	i := inspection{client, o}
	tell(i.transactions(ctx, brokers))
	if o.In == "" {
		return
	}
	in, err := findInput(ctx, client, o.In)
	if err != nil {
		tell("", err)
		return
	}
	starts, err := client.Starts(ctx, in.Partitions())
	if err != nil {
		tell("", fmt.Errorf("%w: check that each broker's advertised.listeners can be reached from here", err))
		return
	}
	tell(fmt.Sprintf("the input topic %s can be read; partitions: %d", o.In, in.Len()), nil)
	for _, name := range []string{o.Out, o.Alerts, o.DeadLetters} {
		if name != "" {
			tell(i.output(ctx, name))
		}
	}
	tell(i.group(ctx, in, starts))
}

type inspection struct {
	client *cluster.Client
	Options
}

// transactions finds the trap of a small cluster: the defaults need three brokers.
func (i inspection) transactions(ctx context.Context, brokers []*sarama.Broker) (string, error) {
	settings, err := i.client.BrokerSettings(ctx, brokers[0])
	if errors.Is(err, sarama.ErrClusterAuthorizationFailed) {
		return "the cluster's settings are not checked, as this account may not read them", nil
	} else if err != nil {
		return "", err
	}
	for _, need := range [][2]string{
		{"transaction.state.log.replication.factor", "__transaction_state"}, {"offsets.topic.replication.factor", "__consumer_offsets"},
	} {
		if factor := settings.Int(need[0], 0); factor > int64(len(brokers)) {
			if _, err := i.client.Describe(ctx, need[1]); errors.Is(err, sarama.ErrUnknownTopicOrPartition) {
				return "", fmt.Errorf("%s is %d, but the number of brokers is %d: add brokers, or lower it and transaction.state.log.min.isr, and restart them",
					need[0], factor, len(brokers))
			}
		}
	}
	return "it has enough brokers for transactions and groups", nil
}

func (i inspection) output(ctx context.Context, name string) (string, error) {
	_, err := i.client.Find(ctx, name)
	if errors.Is(err, cluster.ErrNoTopic) {
		return "the topic " + name + " does not exist yet: run creates it", nil
	}
	if err == nil {
		_, err = i.client.Settings(ctx, name)
	}
	if errors.Is(err, sarama.ErrTopicAuthorizationFailed) {
		return "", fmt.Errorf("%w: allow the account Describe, DescribeConfigs and Write on %s", err, name)
	}
	return "the topic " + name + " exists", err
}

// group asks for offsets only if the group has run, since the first such request makes Kafka create a topic.
func (i inspection) group(ctx context.Context, in cluster.Topic, starts cluster.Offsets) (string, error) {
	for _, suffix := range []string{changelogSuffix, asksSuffix, answersSuffix} {
		topic, err := i.client.Find(ctx, i.Group+suffix)
		if errors.Is(err, cluster.ErrNoTopic) {
			return "the group " + i.Group + " is new: run creates its topics, and starts at the oldest record", nil
		} else if err != nil {
			return "", err
		}
		settings, err := i.client.Settings(ctx, topic.Name)
		if err == nil {
			err = checkKept(topic.Name, settings)
		}
		if err == nil && suffix == changelogSuffix {
			err = checkShards(topic, in)
		}
		if err != nil {
			return "", err
		}
	}
	commits, err := group.Latest(ctx, i.client, i.Group, in.Partitions())
	if err != nil {
		return "", err
	}
	for p, commit := range commits {
		if commit.Offset < starts[p] {
			return "", i.explain(&fetch.OutOfRangeError{Partition: p, Offset: commit.Offset})
		}
	}
	return "the group " + i.Group + " has its topics, and can go on where it stopped", nil
}
