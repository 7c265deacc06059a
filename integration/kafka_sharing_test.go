package integration

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"rulecast/integration/exact"
	"rulecast/integration/harness"
	"rulecast/integration/servers"
	"rulecast/integration/servers/servertest"
)

var internalTopics = []string{"-changelog", "-asks", "-answers"}

// startSharing starts instances, and waits until each has some of the partitions.
func startSharing(p *harness.Pipeline, n int, flags ...string) (instances []*harness.Instance) {
	for range n {
		in := p.Start(flags...)
		in.AwaitLog(readingLog)
		instances = append(instances, in)
	}
	return instances
}

// topicExtent returns the sums of a topic's first and of its last offsets.
func topicExtent(t testing.TB, client sarama.Client, topic string) (start, end int64) {
	partitions, err := client.Partitions(topic)
	require.NoError(t, err)
	for _, partition := range partitions {
		oldest, err := client.GetOffset(topic, partition, sarama.OffsetOldest)
		require.NoError(t, err)
		newest, err := client.GetOffset(topic, partition, sarama.OffsetNewest)
		require.NoError(t, err)
		start, end = start+oldest, end+newest
	}
	return start, end
}

func TestKafkaInstancesJoinAndLeave(t *testing.T) {
	site := harness.New(t)
	p := site.NewPipeline(5)
	for _, suffix := range internalTopics { // so small that most messages are cut into pieces
		settings := map[string]string{"max.message.bytes": "1000", "retention.ms": "-1"}
		require.NoError(t, servers.CreateTopic(t.Context(), servertest.KafkaClient(t, p.Cluster), p.Group+suffix, 5, settings))
	}
	load := exact.New(t, site, p, 4)
	stop := load.Stream(2000)
	instances := startSharing(p, 3)
	for _, in := range instances {
		load.Send(5000)
		require.NoError(t, in.Stop())
		load.AwaitJudged()
		in.Start()
		load.Send(5000)
		load.AwaitJudged()
	}
	stop()
	load.Check(func() {
		for _, in := range instances {
			in.Signal(syscall.SIGTERM)
			<-in.Done()
		}
	})
	_, asks := topicExtent(t, servertest.KafkaClient(t, p.Cluster), p.Group+"-asks")
	require.Positive(t, asks)
}

// The first instance asks while the second is frozen, and dies before the answers come. By then the rules have changed.
func TestKafkaDecidesPendingEventsUnderTheBatchThatCountedThem(t *testing.T) {
	site := harness.New(t)
	site.MustExec(`INSERT INTO rules (id, expr) VALUES ('before', 'COUNT(*) OVER (PARTITION BY user_id RANGE INTERVAL 1 DAY PRECEDING) > 0')`)
	p := site.NewPipeline(2)
	instances := startSharing(p, 2, "--session-timeout", "2m")
	asker, owner := instances[0], instances[1]
	asker.Eventually("it has one partition", func() bool { return strings.Count(asker.Log(), readingLog) > 1 })
	own := int32(0)
	if strings.Contains(owner.Log(), "partitions=[0]") {
		own = 1
	}

	owner.Signal(syscall.SIGSTOP)
	user := 0
	for p.Keyed(fmt.Sprint(user), "").Partition == own {
		user++
	}
	require.NoError(t, p.Send(t.Context(), &kgo.Record{Partition: own, Value: fmt.Appendf(nil, `{"user_id":%d}`, user)}))
	p.Read(p.Group + "-asks").Await(1)
	asker.Kill()
	site.MustExec(`UPDATE rules SET id = 'after', expr = 'SUM(user_id) OVER (RANGE INTERVAL 1 HOUR PRECEDING) >= 0'`)
	asker.Start()
	asker.AwaitLog("pending_spans=1")
	owner.Signal(syscall.SIGCONT)

	got := harness.ParseRecords[harness.Tagged](t, p.Read(p.Out).Await(1))[0]
	require.EqualValues(t, 1, got.Batch)
	require.Equal(t, []string{"before"}, got.Rules())
	require.Equal(t, "[1]", fmt.Sprint(got.Hits[0].Values))
}

func TestKafkaDoesNotShuffleInputThatIsKeyedByTheWindowKey(t *testing.T) {
	site := harness.New(t)
	site.MustExec(`INSERT INTO rules (id, expr, alert, cooldown_seconds) VALUES
		('n', 'COUNT(*) OVER (PARTITION BY user_id RANGE INTERVAL 1 DAY PRECEDING) = 20', TRUE, 60)`)
	p := site.NewPipeline(4)
	startSharing(p, 2)
	var records []*kgo.Record
	for n := range 2000 {
		records = append(records, p.Keyed(fmt.Sprint(n%100), fmt.Sprintf(`{"user_id":%d}`, n%100)))
	}
	require.NoError(t, p.Send(t.Context(), records...))
	p.Read(p.Out).Await(len(records))
	require.Len(t, p.Read(p.Alerts).Await(100), 100)
	_, asks := topicExtent(t, servertest.KafkaClient(t, p.Cluster), p.Group+"-asks")
	require.Zero(t, asks)
}

func TestKafkaKeepsStateWhenPartitionsAreAdded(t *testing.T) {
	site := harness.New(t)
	p := site.NewPipeline(2)
	load := exact.New(t, site, p, 5)
	instances := startSharing(p, 2)
	standby := p.Start()
	load.Send(2000)
	load.AwaitJudged()

	require.NoError(t, kafkaAdmin(t, p).CreatePartitions(p.In, 5, nil, false))
	standby.AwaitLog(readingLog)
	p.Grown(5)
	load.Partitions.Store(5)
	load.Send(2000)
	load.Check(stopInstances(t, append(instances, standby)...))
}

// Every order brings new keys, and many window lengths pass.
func TestKafkaTrimsWhatHasExpired(t *testing.T) {
	site := harness.New(t)
	site.MustExec(`INSERT INTO rules (id, expr) VALUES
		('n', 'COUNT(*) OVER (PARTITION BY user_id RANGE INTERVAL 1 SECOND PRECEDING) > 0')`)
	p := site.NewPipeline(2)
	instances := startSharing(p, 2, "--lateness", "1s", "--checkpoint-interval", "50ms", "--max-skew", "10s")
	out, client := p.Read(p.Out), servertest.KafkaClient(t, p.Cluster)
	sent := 0
	event := func(user int) string { return fmt.Sprintf(`{"user_id":%d,"ts":%d}`, user, 1_800_000_000_000+10*sent) }
	for _, suffix := range internalTopics {
		harness.Eventually(t, "most of "+suffix+" is trimmed", func() bool {
			events := make([]string, 500)
			for i := range events {
				events[i] = event(sent)
				sent++
			}
			p.Produce(events...)
			out.Await(sent)
			start, end := topicExtent(t, client, p.Group+suffix)
			return start > end/2
		})
	}

	// What is left is enough to rebuild from.
	for _, in := range instances {
		require.NoError(t, in.Stop())
		require.NoError(t, os.RemoveAll(in.StateDir))
	}
	instances[0].Start()
	p.Produce(event(sent - 1))
	records := out.Await(sent + 1)
	require.Equal(t, "[2]", fmt.Sprint(harness.Parse[harness.Tagged](t, string(records[sent].Value)).Hits[0].Values))
}
