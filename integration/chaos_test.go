package integration

import (
	"flag"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"rulecast/integration/exact"
	"rulecast/integration/harness"
	"rulecast/integration/servers"
	"rulecast/integration/servers/servertest"
)

var (
	chaosFaults = flag.Int("chaos.faults", len(chaosKinds), "how many faults TestChaos injects; each kind comes once before any comes again")
	chaosSeed   = flag.Uint64("chaos.seed", 1, "the seed of TestChaos's orders and faults")
)

// A chaos is three brokers, MySQL and two or three instances, under load.
type chaos struct {
	t         *testing.T
	random    *rand.Rand
	mysql     *servers.MySQL
	kafka     *servers.Kafka
	load      *exact.Load
	instances []*harness.Instance
	logged    map[*harness.Instance]int // bytes, before the latest run
}

// Each fault is over when it returns, though the instances may not have recovered.
var chaosKinds = map[string]func(*chaos){
	"SIGKILL": func(c *chaos) {
		in := c.victim()
		in.Kill()
		c.restart(in)
	},
	"SIGKILL, and the others take over": func(c *chaos) {
		in := c.victim()
		in.Kill()
		c.load.AwaitJudged()
		c.restart(in)
	},
	"SIGTERM": func(c *chaos) {
		in := c.victim()
		require.NoError(c.t, in.Stop())
		c.restart(in)
	},
	"lost disk": func(c *chaos) {
		in := c.victim()
		in.Kill()
		require.NoError(c.t, os.RemoveAll(in.StateDir))
		c.restart(in)
	},
	"zombie": func(c *chaos) {
		in := c.victim()
		c.load.Send(5000) // so that it freezes with work in hand
		in.Signal(syscall.SIGSTOP)
		c.load.Send(100)
		c.load.AwaitJudged()
		in.Signal(syscall.SIGCONT)
	},
	"an instance joins or leaves": func(c *chaos) {
		if in := c.instances[2]; in.Running() {
			c.awaitReading(in)
			require.NoError(c.t, in.Stop())
		} else {
			c.restart(in)
		}
	},
	"broker restart": func(c *chaos) {
		broker := c.broker()
		_ = broker.Stop() // a JVM reports the signal as a failure
		require.NoError(c.t, broker.Start(c.t.Context()))
	},
	"broker killed, and its leaders change": func(c *chaos) {
		broker := c.broker()
		broker.Kill()
		c.load.AwaitJudged()
		require.NoError(c.t, broker.Start(c.t.Context()))
	},
	"links cut": func(c *chaos) {
		for _, broker := range c.kafka.Brokers {
			broker.Proxy.Cut()
		}
	},
	"link cut within a request": func(c *chaos) {
		for _, broker := range c.kafka.Brokers {
			broker.Proxy.CutAfter(1 + c.random.Int64N(20_000))
		}
		harness.Eventually(c.t, "a link is cut", func() bool {
			return slices.ContainsFunc(c.kafka.Brokers, func(broker *servers.Broker) bool { return !broker.Proxy.CutPending() })
		})
	},
	"MySQL restart": func(c *chaos) {
		c.mysql.Kill()
		require.NoError(c.t, c.mysql.Start(c.t.Context()))
	},
}

// victim returns an instance that runs, and is past the moment at which a signal would end it untidily.
func (c *chaos) victim() *harness.Instance {
	running := c.running()
	in := running[c.random.IntN(len(running))]
	c.awaitReading(in)
	return in
}

func (c *chaos) restart(in *harness.Instance) {
	c.logged[in] = len(in.Log())
	in.Start()
}

// awaitReading waits until the instance's latest run has had partitions.
func (c *chaos) awaitReading(in *harness.Instance) {
	in.Eventually("it reads events", func() bool { return strings.Contains(in.Log()[c.logged[in]:], readingLog) })
}

func (c *chaos) running() []*harness.Instance {
	return slices.DeleteFunc(slices.Clone(c.instances), func(in *harness.Instance) bool { return !in.Running() })
}

func (c *chaos) broker() *servers.Broker { return c.kafka.Brokers[c.random.IntN(len(c.kafka.Brokers))] }

func TestChaos(t *testing.T) {
	c := &chaos{t: t, random: rand.New(rand.NewPCG(*chaosSeed, 2)), logged: map[*harness.Instance]int{}}
	c.mysql = servertest.MySQL(t, servers.MySQLOptions{})
	c.kafka = servertest.Kafka(t, servers.KafkaOptions{Brokers: 3, Proxied: true, Properties: []string{
		"group.min.session.timeout.ms=1000",
		"leader.imbalance.check.interval.seconds=10", // a restarted broker soon leads again
	}})
	site := harness.NewOn(t, c.mysql)
	p := site.NewPipelineOn(c.kafka, 6)
	c.load = exact.New(t, site, p, *chaosSeed)
	for range 3 {
		c.instances = append(c.instances, p.Start("--session-timeout", "4s", "--checkpoint-interval", "500ms", "--memory", "1MiB"))
	}

	stop := c.load.Stream(500)
	c.load.Send(1)
	kinds := slices.Sorted(maps.Keys(chaosKinds))
	for n := range *chaosFaults {
		if n%len(kinds) == 0 {
			c.random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
		}
		if n == 0 || c.random.IntN(3) > 0 { // else this fault comes during the recovery from the last
			c.load.AwaitJudged()
		}
		for _, in := range c.instances[:2] {
			require.True(t, in.Running(), "an instance ended by itself")
		}
		t.Logf("%s: fault %d of seed %d, after %d orders: %s", time.Now().Format(time.TimeOnly), n+1, *chaosSeed, c.load.Sent(), kinds[n%len(kinds)])
		chaosKinds[kinds[n%len(kinds)]](c)
	}
	stop()

	summary := c.load.Check(func() {
		for _, in := range c.running() {
			c.awaitReading(in)
			require.NoError(t, in.Stop())
		}
	})
	require.Greater(t, summary.Batches, 1)
	t.Logf("%d orders under %d batches are exact", summary.Orders, summary.Batches)
}
