package integration

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"rulecast/integration/exact"
	"rulecast/integration/harness"
	"rulecast/integration/servers"
	"rulecast/integration/servers/servertest"
)

// readingLog is what an instance logs each time that it has taken up its partitions.
const readingLog = "reading events from Kafka"

func stopInstances(t *testing.T, instances ...*harness.Instance) func() {
	return func() {
		for _, in := range instances {
			require.NoError(t, in.Stop())
		}
	}
}

func TestKafkaSurvivesKillsAndLostDisks(t *testing.T) {
	site := harness.New(t)
	p := site.NewPipeline(4)
	load := exact.New(t, site, p, 1)
	// With so short an interval, some shard is nearly always being flushed. The keys soon outgrow the memory.
	in := p.Start("--checkpoint-interval", "1ms", "--memory", "1MiB")
	stop := load.Stream(3000)
	random := rand.New(rand.NewPCG(1, 2))
	for kill := range 12 {
		load.Send(1)
		load.AwaitJudged()
		if kill%2 == 0 { // then the kill comes within a backlog
			load.Send(1 + random.IntN(10_000))
		}
		in.Kill()
		if kill%3 == 2 {
			require.NoError(t, os.RemoveAll(in.StateDir))
		}
		in.Start()
	}
	stop()
	require.Greater(t, load.Check(stopInstances(t, in)).Batches, 1)
}

// The events are so large that a transaction's records are written in several parts.
func TestKafkaSurvivesKillsWithinLargeTransactions(t *testing.T) {
	const events, perKill = 2100, 700
	site := harness.New(t)
	site.MustExec(`INSERT INTO rules (id, expr) VALUES ('n', 'COUNT(*) OVER (PARTITION BY device_id RANGE INTERVAL 1 HOUR PRECEDING) > 0')`)
	p := site.NewPipeline(1)
	orders, note := make([]string, events), strings.Repeat("x", 50_000)
	for n := range orders {
		orders[n] = fmt.Sprintf(`{"n":%d,"device_id":"d","note":"%s"}`, n, note)
	}
	p.Produce(orders[:perKill]...)
	in := p.Start("--compression", "none")
	written, before := p.Read(p.Out, kgo.FetchIsolationLevel(kgo.ReadUncommitted())), 0
	for sent := perKill; sent <= events; sent += perKill {
		written.Await(before + sent/10)
		in.Kill()
		before = len(written.All())
		p.Produce(orders[sent:min(sent+perKill, events)]...)
		in.Start()
	}

	out := p.Read(p.Out)
	out.Await(events)
	require.NoError(t, in.Stop())
	require.Len(t, out.All(), events)
	for n, record := range out.Records {
		require.Equal(t, n, harness.Parse[struct{ N int }](t, string(record.Value)).N)
		require.Equal(t, fmt.Sprint([]int{n + 1}), fmt.Sprint(harness.Parse[harness.Tagged](t, string(record.Value)).Hits[0].Values))
	}
}

func TestKafkaOrdersNeverSeeHalfATransaction(t *testing.T) {
	site := harness.New(t)
	p := site.NewPipeline(3)
	load := exact.New(t, site, p, 2)
	in := p.Start()
	in.AwaitLog(readingLog)
	stop := load.Stream(5000)
	in.Eventually("the rules have flipped often", func() bool { return len(site.Strings("SELECT id FROM rule_batches")) > 15 })
	stop()
	require.Greater(t, load.Check(stopInstances(t, in)).Batches, 1)
}

func TestKafkaSIGTERMLeavesNoTransactionOpen(t *testing.T) {
	site := harness.New(t)
	p := site.NewPipeline(2)
	load := exact.New(t, site, p, 3)
	in := p.Start()
	stop := load.Stream(3000)
	for range 3 {
		load.Send(1)
		load.AwaitJudged()
		load.Send(10_000)
		require.NoError(t, in.Stop())
		// With an open or aborted transaction, there would be more written than committed.
		require.Equal(t, len(p.Read(p.Out).All()), len(p.Read(p.Out, kgo.FetchIsolationLevel(kgo.ReadUncommitted())).All()))
		in.Start()
	}
	stop()
	load.Check(stopInstances(t, in))
}

func TestKafkaKeepsKeysHeadersTimestampsAndOrder(t *testing.T) {
	site := harness.New(t)
	site.MustExec(`INSERT INTO rules (id, expr, tag) VALUES ('odd', 'n % 2 = 1', 'odd')`)
	p := site.NewPipeline(3)
	p.Out = servertest.NewTopic(t, p.Cluster, 2)
	then := time.Now().Add(-time.Hour).Truncate(time.Millisecond)
	var sent []*kgo.Record
	for n := range 300 {
		sent = append(sent, &kgo.Record{
			Partition: int32(n % 3), Key: fmt.Append(nil, "key", n), Value: fmt.Appendf(nil, `{"n": %d}`, n),
			Headers: []kgo.RecordHeader{{Key: "trace", Value: fmt.Append(nil, n)}}, Timestamp: then.Add(time.Duration(n) * time.Second),
		})
	}
	require.NoError(t, p.Send(t.Context(), &kgo.Record{Key: []byte("tombstone")}, &kgo.Record{Value: []byte("not JSON")}))
	require.NoError(t, p.Send(t.Context(), sent...))
	in := p.Start("--compression", "zstd")

	out := p.Read(p.Out)
	out.Await(len(sent))
	require.NoError(t, in.Stop())
	require.Len(t, out.All(), len(sent))
	next := []int{0, 1, 2} // by input partition
	for _, got := range out.Records {
		n := harness.Parse[struct{ N int }](t, string(got.Value)).N
		require.Equal(t, next[n%3], n)
		next[n%3] += 3
		want := sent[n]
		require.Equal(t, want.Partition%2, got.Partition)
		require.Equal(t, want.Key, got.Key)
		require.Equal(t, want.Headers, got.Headers)
		require.True(t, want.Timestamp.Equal(got.Timestamp))
		require.True(t, strings.HasPrefix(string(got.Value), fmt.Sprintf(`{"n": %d,"rulecast":`, n)), "%s", got.Value)
		require.EqualValues(t, 4, got.Attrs.CompressionType(), "zstd")
	}
	letters := harness.ParseRecords[harness.DeadLetter](t, p.Read(p.DeadLetters).All())
	require.Len(t, letters, 1)
	require.Equal(t, []string{p.In + "/0/1", "not JSON"}, []string{letters[0].Source, letters[0].Raw})
}

// One device orders every 20 seconds, on three partitions in turn, and a fourth stays idle.
// Live, every window of a minute would hold four orders.
func TestKafkaCountsABacklogAsLiveRunningWould(t *testing.T) {
	for _, instances := range []int{1, 2} {
		t.Run(fmt.Sprint(instances, " instances"), func(t *testing.T) {
			site := harness.New(t)
			site.MustExec(`INSERT INTO rules (id, expr) VALUES ('n', 'COUNT(*) OVER (PARTITION BY device_id RANGE INTERVAL 1 MINUTE PRECEDING) > 0')`)
			p := site.NewPipeline(4)
			p.Partitions = 3
			orders := make([]string, 150)
			for i := range orders {
				orders[i] = fmt.Sprintf(`{"n":%d,"device_id":"d","ts":%d}`, i, 1_800_000_000+20*i)
			}
			p.Produce(orders...)
			for range instances {
				p.Start()
			}
			for _, record := range p.Read(p.Out).Await(len(orders)) {
				n := harness.Parse[struct{ N int }](t, string(record.Value)).N
				got := harness.Parse[harness.Tagged](t, string(record.Value))
				require.Equal(t, fmt.Sprint([]int{min(n+1, 4)}), fmt.Sprint(got.Hits[0].Values), got.Raw)
				require.False(t, got.Late, got.Raw)
			}
		})
	}
}

func TestKafkaMakesDeadLettersOfWhatIsTooLargeToWrite(t *testing.T) {
	site := harness.New(t)
	site.MustExec(`INSERT INTO rules (id, expr, alert) VALUES ('loud', 'loud', TRUE)`)
	p := site.NewPipeline(1)
	for topic, limit := range map[string]string{p.Out: "20000", p.Alerts: "10000", p.DeadLetters: "5000"} {
		require.NoError(t, servers.CreateTopic(t.Context(), servertest.KafkaClient(t, p.Cluster), topic, 1, map[string]string{"max.message.bytes": limit}))
	}
	event := func(loud bool, size int) string {
		return fmt.Sprintf(`{"loud":%t,"text":%q}`, loud, strings.Repeat("x", size))
	}
	p.Produce(event(true, 30_000), event(false, 30_000), event(true, 15_000), strings.Repeat("\x01", 30_000), event(false, 15_000), event(true, 10))
	in := p.Start()
	out := p.Read(p.Out)
	out.Await(2)
	require.NoError(t, in.Stop())

	require.Len(t, out.All(), 2)
	require.Len(t, p.Read(p.Alerts).All(), 1)
	reasons := map[string]string{}
	letters := harness.ParseRecords[harness.DeadLetter](t, p.Read(p.DeadLetters).All())
	for _, letter := range letters {
		require.NotEmpty(t, letter.Raw)
		reasons[strings.TrimPrefix(letter.Source, p.In+"/0/")] = letter.Reason
	}
	require.Len(t, letters, 4)
	require.Contains(t, reasons["0"], "too large")
	require.Contains(t, reasons["1"], "too large for topic "+p.Out)
	require.Contains(t, reasons["2"], "too large for topic "+p.Alerts)
	require.Contains(t, reasons["3"], "JSON")
}

func TestKafkaWithKcatAsTheClient(t *testing.T) {
	site := harness.New(t)
	site.MustExec(`INSERT INTO rules (id, expr, decision) VALUES ('burst', 'COUNT(*) OVER (PARTITION BY user_id RANGE INTERVAL 1 HOUR PRECEDING) > 2', 'review')`)
	p := site.NewPipeline(1)
	kcat := func(input string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), "kcat", append(args, "-b", p.Cluster.Bootstrap())...)
		cmd.Stdin = strings.NewReader(input)
		result := harness.Finish(t, cmd)
		require.Zero(t, result.ExitCode, result.Stderr)
		return result.Stdout
	}
	codecs := []string{"none", "gzip", "snappy", "lz4", "zstd"}
	for _, codec := range codecs {
		kcat(fmt.Sprintf("%s|{\"user_id\":7,\"note\":%q}\n", codec, strings.Repeat("compressible ", 50)), "-P", "-t", p.In, "-K", "|", "-z", codec)
	}
	p.Start()
	p.Read(p.Out).Await(len(codecs))

	var got []string
	for line := range strings.Lines(kcat("", "-C", "-e", "-q", "-t", p.Out, "-K", "|")) {
		key, value, _ := strings.Cut(line, "|")
		got = append(got, key+":"+harness.Parse[harness.Tagged](t, value).Decision)
	}
	require.Equal(t, []string{"none:", "gzip:", "snappy:review", "lz4:review", "zstd:review"}, got)
}

func TestKafkaReplaysATimeRange(t *testing.T) {
	site := harness.New(t)
	site.MustExec(`INSERT INTO rules (id, expr) VALUES ('n', 'COUNT(*) OVER (RANGE INTERVAL 1 DAY PRECEDING) > 0')`)
	p := site.NewPipeline(3)
	start := time.Now().Add(-time.Hour).Truncate(time.Second)
	for n := range 30 {
		record := &kgo.Record{Partition: int32(n % 3), Value: fmt.Appendf(nil, `{"n":%d}`, n), Timestamp: start.Add(time.Duration(n) * time.Minute)}
		require.NoError(t, p.Send(t.Context(), record))
	}
	replay := func(flags ...string) []harness.Tagged {
		return harness.ParseLines[harness.Tagged](t, site.MustRun(append([]string{"replay", "--brokers", p.Cluster.Bootstrap(), "--in", p.In}, flags...)...))
	}
	require.Len(t, replay(), 30)
	tagged := replay("--from", start.Add(10*time.Minute).Format(time.RFC3339), "--until", start.Add(20*time.Minute).Format(time.RFC3339))
	require.Len(t, tagged, 10)
	for i, event := range tagged {
		require.Contains(t, event.Raw, fmt.Sprintf(`{"n":%d,`, 10+i))
		require.Equal(t, fmt.Sprint([]int{i + 1}), fmt.Sprint(event.Hits[0].Values))
	}
}

func kafkaAdmin(t testing.TB, p *harness.Pipeline) sarama.ClusterAdmin {
	admin, err := sarama.NewClusterAdminFromClient(servertest.KafkaClient(t, p.Cluster))
	require.NoError(t, err)
	return admin
}
