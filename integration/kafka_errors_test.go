package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"rulecast/integration/exact"
	"rulecast/integration/harness"
	"rulecast/integration/servers"
	"rulecast/integration/servers/servertest"
)

// requireRefusal waits until an instance fails, with each of the texts in its log.
func requireRefusal(t *testing.T, in *harness.Instance, texts ...string) {
	t.Helper()
	require.Error(t, in.AwaitExit())
	for _, text := range texts {
		require.Contains(t, in.Log(), text)
	}
}

func TestKafkaSecurity(t *testing.T) {
	cluster := servertest.Kafka(t, servers.KafkaOptions{Secure: true})
	trust := []string{"--tls-ca", cluster.Certificates.CA}
	signIn := func(mechanism, password string) []string {
		return []string{"--sasl-mechanism", mechanism, "--sasl-user", servers.KafkaUser, "--sasl-password", password}
	}
	const wrong = "not-the-password"
	for name, c := range map[string]struct {
		listener servers.Listener
		flags    []string
		refusal  string
	}{
		"TLS":                  {servers.TLS, trust, ""},
		"mutual TLS":           {servers.MutualTLS, slices.Concat(trust, []string{"--tls-cert", cluster.Certificates.Cert, "--tls-key", cluster.Certificates.Key}), ""},
		"PLAIN on TLS":         {servers.SASLOnTLS, slices.Concat(trust, signIn("PLAIN", servers.KafkaPassword)), ""},
		"SCRAM-SHA-256":        {servers.SASL, signIn("SCRAM-SHA-256", servers.KafkaPassword), ""},
		"SCRAM-SHA-512 on TLS": {servers.SASLOnTLS, slices.Concat(trust, signIn("SCRAM-SHA-512", servers.KafkaPassword)), ""},

		"wrong PLAIN password":  {servers.SASL, signIn("PLAIN", wrong), "refused the user name or password"},
		"wrong SCRAM password":  {servers.SASL, signIn("SCRAM-SHA-512", wrong), "refused the user name or password"},
		"unknown authority":     {servers.TLS, []string{"--tls"}, "--tls-ca"},
		"no client certificate": {servers.MutualTLS, trust, "--tls"},
		"no TLS":                {servers.TLS, nil, "--tls"},
		"no SASL":               {servers.SASL, nil, "--sasl"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := harness.New(t).NewPipelineOn(cluster, 1)
			p.Produce(`{}`)
			in := p.Start(append([]string{"--brokers", cluster.Addrs(c.listener)[0]}, c.flags...)...)
			if c.refusal == "" {
				p.Read(p.Out).Await(1)
			} else {
				requireRefusal(t, in, c.refusal)
			}
			require.NotContains(t, in.Log(), wrong)
		})
	}
}

func TestKafkaRefusesAMissingInput(t *testing.T) {
	p := harness.New(t).NewPipeline(1)
	requireRefusal(t, p.Start("--in", "no-such-topic"), "no-such-topic does not exist", "--in")
}

func TestKafkaRefusesToFeedOnItsOwnOutput(t *testing.T) {
	p := harness.New(t).NewPipeline(1)
	requireRefusal(t, p.Start("--out", p.In), "--in", "--out")
}

// stoppedAfterOrders returns a pipeline that has judged some orders, and its instance, which is stopped.
func stoppedAfterOrders(t *testing.T) (*harness.Site, *harness.Pipeline, *exact.Load, *harness.Instance) {
	site := harness.New(t)
	p := site.NewPipeline(1)
	load := exact.New(t, site, p, 1)
	in := p.Start()
	load.Send(500)
	load.AwaitJudged()
	require.NoError(t, in.Stop())
	return site, p, load, in
}

func TestKafkaRefusesToJumpOverDeletedInput(t *testing.T) {
	_, p, load, in := stoppedAfterOrders(t)
	load.Send(10)
	require.NoError(t, kafkaAdmin(t, p).DeleteRecords(p.In, map[int32]int64{0: 505}))
	in.Start()
	requireRefusal(t, in, p.In+"/0 has no offset 500", "deleted before they were read", "--reset-offsets")

	// The advice works.
	resetOffsets(t, p, p.In+":0", "--to-earliest")
	in.Start()
	p.Read(p.Out).Await(505)
}

func resetOffsets(t *testing.T, p *harness.Pipeline, topic, to string) {
	t.Helper()
	_, err := servers.Output(p.Cluster.Tool(t.Context(), "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
		"--bootstrap-server", p.Cluster.Bootstrap(), "--group", p.Group, "--topic", topic, "--reset-offsets", to, "--execute"))
	require.NoError(t, err)
}

func TestKafkaRefusesADatabaseThatLacksTheGroupsBatch(t *testing.T) {
	const rule = `INSERT INTO rules (id, expr) VALUES ('n', 'COUNT(*) OVER (RANGE INTERVAL 1 DAY PRECEDING) > 0')`
	site := harness.New(t)
	p := site.NewPipeline(1)
	in, out := p.Start(), p.Read(p.Out)
	in.AwaitReady()
	site.MustRun("apply", site.File(rule))
	p.Produce(`{}`)
	out.Await(1)
	require.NoError(t, in.Stop())

	anew := harness.New(t)
	anew.MustExec(rule)
	in.Flags = append(in.Flags, "--mysql", anew.DSN)
	in.Start()
	requireRefusal(t, in, "has reached rule batch 2", "--to-current")

	// The advice works, and keeps the windows.
	resetOffsets(t, p, p.In, "--to-current")
	in.Start()
	p.Produce(`{}`)
	got := harness.ParseRecords[harness.Tagged](t, out.Await(2))[1]
	require.EqualValues(t, 1, got.Batch)
	require.Equal(t, "[2]", fmt.Sprint(got.Hits[0].Values))
}

func TestKafkaRefusesToStartOverWithOldState(t *testing.T) {
	_, p, load, in := stoppedAfterOrders(t)
	require.NoError(t, kafkaAdmin(t, p).DeleteConsumerGroup(p.Group))
	in.Start()
	requireRefusal(t, in, "has state, but no offset in "+p.In+"/0")

	// Asks that are read again would be counted again.
	resetOffsets(t, p, p.In, "--to-latest")
	in.Start()
	requireRefusal(t, in, "has state, but no offset in "+p.Group+"-asks/0")

	resetOffsets(t, p, p.Group+"-asks", "--to-latest")
	in.Start()
	load.Send(500)
	load.Check(stopInstances(t, in))
}

func TestKafkaStopsWhenItsInputIsDeleted(t *testing.T) {
	t.Parallel() // most of it is the instance's retries
	p := harness.New(t).NewPipeline(1)
	in := p.Start()
	in.AwaitReady()
	require.NoError(t, kafkaAdmin(t, p).DeleteTopic(p.In))
	requireRefusal(t, in, "the input topic "+p.In+" does not exist")
}

func TestKafkaRefusesAnotherPipelinesStateDirectory(t *testing.T) {
	site, p, _, in := stoppedAfterOrders(t)
	requireRefusal(t, site.NewPipeline(1).Start("--state-dir", in.StateDir), in.StateDir, p.Group)
}

func TestKafkaRefusesAChangelogThatWouldExpire(t *testing.T) {
	p := harness.New(t).NewPipeline(1)
	require.NoError(t, servers.CreateTopic(t.Context(), servertest.KafkaClient(t, p.Cluster), p.Group+"-changelog", 1, nil))
	requireRefusal(t, p.Start(), "retention.ms", "would lose state")
}

func TestKafkaRebuildsADamagedStateDirectory(t *testing.T) {
	_, _, load, in := stoppedAfterOrders(t)
	tables, err := filepath.Glob(filepath.Join(in.StateDir, "badger", "*.sst"))
	require.NoError(t, err)
	require.NotEmpty(t, tables)
	for _, table := range tables {
		require.NoError(t, os.Truncate(table, 100))
	}
	in.Start()
	load.Send(500)
	load.Check(stopInstances(t, in))
}
