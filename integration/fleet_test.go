package integration

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"rulecast/integration/bench/workload"
	"rulecast/integration/harness"
	"rulecast/integration/servers"
	"rulecast/integration/servers/servertest"
)

// These benchmarks give the figures of docs/guarantees.md. Run them with -benchtime 1x, on Linux.
var (
	fleetEvents = flag.Int("fleet.events", 2_000_000, "events for BenchmarkFleetCPU and BenchmarkFleetSoak")
	fleetKeys   = flag.Int("fleet.keys", 10_000_000, "keys for BenchmarkFleetRestart")
	fleetDense  = flag.Bool("fleet.dense", true, "1,000 events to a second of event time, not 143")
)

// A fleet is a pipeline of six partitions on a broker that is tuned for throughput.
type fleet struct {
	*harness.Pipeline
	b     *testing.B
	site  *harness.Site
	admin sarama.ClusterAdmin
	sent  int64
}

var tunedKafka = sync.OnceValues(func() (*servers.Kafka, error) {
	return servers.StartKafka(context.Background(), servers.KafkaOptions{Tuned: true})
})

func newFleet(b *testing.B) *fleet {
	cluster, err := tunedKafka()
	require.NoError(b, err)
	site := harness.New(b)
	p := site.NewPipelineOn(cluster, 6)
	return &fleet{Pipeline: p, b: b, site: site, admin: kafkaAdmin(b, p)}
}

// newShop is a fleet with the rules of the usual workload, whose events are keyed by user and also counted by device.
func newShop(b *testing.B, events int) (*fleet, iter.Seq[*kgo.Record]) {
	f, spec := newFleet(b), workload.Spec{Seed: 1, Events: events, Users: 100_000, Rules: 20, Dense: *fleetDense}
	require.NoError(b, spec.Tables().Load(b.Context(), f.site.DB))
	return f, func(yield func(*kgo.Record) bool) {
		for line := range spec.Lines() {
			if !yield(f.Keyed(string(workload.User(line)), string(bytes.TrimSpace(line)))) {
				return
			}
		}
	}
}

// newUsers yields one order for each of the users from first to end, a millisecond apart.
func (f *fleet) newUsers(first, end int) iter.Seq[*kgo.Record] {
	return func(yield func(*kgo.Record) bool) {
		for n := first; n < end; n++ {
			if !yield(f.Keyed(fmt.Sprint(n), fmt.Sprintf(`{"user_id":%d,"ts":%d}`, n, 1_800_000_000_000+n))) {
				return
			}
		}
	}
}

func (f *fleet) send(records iter.Seq[*kgo.Record]) {
	var chunk []*kgo.Record
	flush := func() {
		require.NoError(f.b, f.Send(f.b.Context(), chunk...))
		f.sent, chunk = f.sent+int64(len(chunk)), nil
	}
	for record := range records {
		if chunk = append(chunk, record); len(chunk) == 10_000 {
			flush()
		}
	}
	flush()
}

// timeToCatchUp runs act, and reports how long it is until the group has committed all that was sent.
func (f *fleet) timeToCatchUp(in *harness.Instance, unit string, act func()) {
	started := time.Now()
	act()
	f.catchUp(in)
	f.b.ReportMetric(time.Since(started).Seconds(), unit)
}

func (f *fleet) catchUp(in *harness.Instance) {
	in.Eventually("the group has caught up", func() bool {
		offsets, err := f.admin.ListConsumerGroupOffsets(f.Group, nil)
		var sum int64
		for partition := range int32(f.Partitions) {
			if err == nil && offsets.GetBlock(f.In, partition) != nil {
				sum += offsets.GetBlock(f.In, partition).Offset
			}
		}
		return sum == f.sent
	})
}

func BenchmarkFleetCPU(b *testing.B) {
	for _, n := range []int{1, 2, 3} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			f, events := newShop(b, *fleetEvents)
			instances := startSharing(f.Pipeline, n, "--session-timeout", "10m")
			signal := func(s syscall.Signal) {
				for _, in := range instances {
					in.Signal(s)
				}
			}
			signal(syscall.SIGSTOP) // so that they all meet the same backlog
			f.send(events)
			f.timeToCatchUp(instances[0], "s", func() { signal(syscall.SIGCONT) })
			var cpu time.Duration
			for _, in := range instances {
				in.Kill()
				cpu += in.CPU()
			}
			b.ReportMetric(float64(cpu)/float64(f.sent), "cpu-ns/event")
		})
	}
}

// BenchmarkFleetTakeOver times from the signal to one of two instances until the other has judged orders on every partition.
func BenchmarkFleetTakeOver(b *testing.B) {
	f, events := newShop(b, 500_000)
	f.send(events)
	survivor := f.Start()
	for unit, signal := range map[string]syscall.Signal{"s-after-stop": syscall.SIGTERM, "s-after-kill": syscall.SIGKILL} {
		f.catchUp(survivor)
		sessions := strings.Count(survivor.Log(), readingLog)
		leaver := startSharing(f.Pipeline, 1)[0]
		survivor.Eventually("it shares", func() bool { return strings.Count(survivor.Log(), readingLog) > sessions })
		f.timeToCatchUp(survivor, unit, func() {
			leaver.Signal(signal)
			<-leaver.Done()
			f.send(f.newUsers(0, 100))
		})
	}
}

func BenchmarkFleetRestart(b *testing.B) {
	f := newFleet(b)
	f.site.MustExec(`INSERT INTO rules (id, expr) VALUES ('n', 'COUNT(*) OVER (PARTITION BY user_id RANGE INTERVAL 1 DAY PRECEDING) > 1')`)
	in := f.Start()
	f.send(f.newUsers(0, *fleetKeys))
	f.catchUp(in)
	restart := func() {
		in.Start()
		f.send(f.newUsers(0, 100))
	}
	in.Kill()
	f.timeToCatchUp(in, "s-after-kill", restart)
	require.NoError(b, in.Stop())
	f.timeToCatchUp(in, "s-after-stop", restart)
	in.Kill()
	require.NoError(b, os.RemoveAll(in.StateDir))
	f.timeToCatchUp(in, "s-to-rebuild", restart)
}

// BenchmarkFleetSoak sends ever-new keys for 100 window lengths, at a steady rate, and logs what is held after each ten.
func BenchmarkFleetSoak(b *testing.B) {
	const perSecond, chunk = 20_000, 2000
	f := newFleet(b)
	length := max(*fleetEvents/100/1000, 1)
	f.site.MustExec(fmt.Sprintf(`INSERT INTO rules (id, expr) VALUES ('n', 'COUNT(*) OVER (PARTITION BY user_id RANGE INTERVAL %d SECOND PRECEDING) > 1')`, length))
	in := f.Start("--lateness", fmt.Sprint(length, "s"))
	client, ticks := servertest.KafkaClient(b, f.Cluster), time.Tick(time.Second*chunk/perSecond)
	for lengths := 10; lengths <= 100; lengths += 10 {
		for ; int(f.sent) < lengths*length*1000; <-ticks {
			f.send(f.newUsers(int(f.sent), int(f.sent)+chunk))
		}
		f.catchUp(in)
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", in.Pid()))
		require.NoError(b, err)
		_, resident, _ := strings.Cut(string(status), "RssAnon:")
		start, end := topicExtent(b, client, f.Group+"-changelog")
		fmt.Printf("%3d lengths: %s KiB of memory, %d KiB on disk, %d changelog offsets\n", lengths, strings.Fields(resident)[0], diskKiB(in.StateDir), end-start)
	}
}

// diskKiB counts blocks, as Badger's files are sparse. Files may come and go meanwhile.
func diskKiB(dir string) (sum int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			sum += info.Sys().(*syscall.Stat_t).Blocks / 2
		}
		return nil
	})
	return sum
}
