package harness

import (
	"context"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"rulecast/integration/servers"
	"rulecast/integration/servers/servertest"
)

// A Pipeline is a consumer group and its topics. Only the input exists at first: rulecast creates the others.
//
// It reads and writes them with another client library than rulecast's, so that the two share no mistake.
type Pipeline struct {
	Cluster                      *servers.Kafka
	Group                        string
	In, Out, Alerts, DeadLetters string
	// Partitions is the number that Produce and Keyed spread events over.
	Partitions int

	site     *Site
	producer *kgo.Client
	hasher   kgo.TopicPartitioner
	dealt    int
}

// NewPipeline makes a pipeline on the shared Kafka cluster.
func (s *Site) NewPipeline(partitions int) *Pipeline {
	s.t.Helper()
	return s.NewPipelineOn(servertest.SharedKafka(s.t), partitions)
}

// NewPipelineOn makes a pipeline on cluster.
func (s *Site) NewPipelineOn(cluster *servers.Kafka, partitions int) *Pipeline {
	s.t.Helper()
	in := servertest.NewTopic(s.t, cluster, partitions)
	p := &Pipeline{
		Cluster: cluster, Group: in + "-group", site: s, hasher: kgo.StickyKeyPartitioner(nil).ForTopic(in),
		In: in, Out: in + "-out", Alerts: in + "-alerts", DeadLetters: in + "-dead",
	}
	p.Grown(partitions)
	return p
}

// Grown tells the pipeline how many partitions its input now has.
func (p *Pipeline) Grown(partitions int) {
	p.site.t.Helper()
	p.Partitions = partitions
	p.producer = p.newClient(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DefaultProduceTopic(p.In), kgo.ProducerLinger(0))
}

func (p *Pipeline) newClient(options ...kgo.Opt) *kgo.Client {
	p.site.t.Helper()
	client, err := kgo.NewClient(append(options,
		kgo.SeedBrokers(p.Cluster.Addrs(servers.Plain)...), kgo.MetadataMinAge(100*time.Millisecond))...)
	require.NoError(p.site.t, err)
	p.site.t.Cleanup(client.Close)
	return client
}

// Start starts one more instance of the group. It does not wait for it.
func (p *Pipeline) Start(flags ...string) *Instance {
	p.site.t.Helper()
	topics := []string{"--in", p.In, "--out", p.Out, "--alerts", p.Alerts, "--dead-letters", p.DeadLetters, "--group", p.Group}
	in := p.site.newInstance(slices.Concat(topics, flags))
	in.Env = []string{"RULECAST_BROKERS=" + p.Cluster.Bootstrap()}
	in.Start()
	return in
}

// Produce deals events, without keys, to the input's partitions in turn.
func (p *Pipeline) Produce(events ...string) {
	p.site.t.Helper()
	records := make([]*kgo.Record, len(events))
	for i, event := range events {
		records[i] = &kgo.Record{Value: []byte(event), Partition: int32(p.dealt % p.Partitions)}
		p.dealt++
	}
	require.NoError(p.site.t, p.Send(p.site.t.Context(), records...))
}

// Keyed makes a record for the partition that Java's client would choose.
func (p *Pipeline) Keyed(key, event string) *kgo.Record {
	record := kgo.KeyStringRecord(key, event)
	record.Partition = int32(p.hasher.Partition(record, p.Partitions))
	return record
}

// Send writes each record, once, to the input partition that it names. Any goroutine may call it.
func (p *Pipeline) Send(ctx context.Context, records ...*kgo.Record) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	return p.producer.ProduceSync(ctx, records...).FirstErr()
}
