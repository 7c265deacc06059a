// Command bench measures rulecast beside Flink and bare canal, in turn and on the same servers, and
// prints the medians as Markdown. It fails if the engines disagree on any rule's hits. It needs Linux.
//
// docs/performance.md describes the method.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"rulecast/integration/bench/workload"
)

type options struct {
	Measures []string `arg:"" optional:"" enum:"file,kafka,rocksdb,big-state,memory,latency,commit,wide" help:"Any of ${enum}. The default is all but wide."`

	Rulecast string `default:"bin/rulecast" type:"existingfile" help:"The binary to measure."`
	Runs     int    `default:"3" help:"Runs of each engine that a median is taken over."`
	RAMDir   string `default:"/dev/shm" type:"existingdir" help:"Where input and output files and the broker's logs go, so that no disk is measured."`

	Seed        uint64        `group:"Workload" default:"1"`
	Events      int           `group:"Workload" default:"8000000" help:"Flink needs some millions to warm up, and only the second half is timed."`
	Users       int           `group:"Workload" default:"100000"`
	Rules       []int         `group:"Workload" default:"20,1000,50000" help:"Numbers of rules for file; commit takes the first and the last."`
	ListRows    int           `group:"Workload" default:"1000000" help:"The size of the list for commit."`
	Commits     int           `group:"Workload" default:"2000" help:"How many commits to time: enough to meet the work that rulecast does in the background."`
	Paced       time.Duration `group:"Workload" default:"10s" help:"How long latency sends at a steady rate."`
	Partitions  int           `group:"Workload" default:"4"`
	Compression string        `group:"Workload" default:"lz4" enum:"none,lz4,snappy,zstd" help:"For input and output: one of ${enum}."`
	Shapes      string        `group:"Workload" help:"A regular expression that picks among the shapes of wide."`
	Scale       float64       `group:"Workload" default:"1" help:"Multiplies the sizes of wide."`

	FlinkParallelism     int               `group:"Flink" default:"${parallelism}" help:"Each unit is three busy threads."`
	FlinkCheckpoints     time.Duration     `group:"Flink" default:"24h" help:"The checkpoint interval for throughput. The first comes at a random time within it."`
	FlinkLiveCheckpoints []time.Duration   `group:"Flink" default:"50ms,100ms,200ms,500ms" help:"The intervals that latency tries; the best counts."`
	FlinkSet             map[string]string `group:"Flink" help:"Overrides a property of the job, as in producer.linger.ms=5."`
}

func (o *options) Validate() error {
	if min(o.Runs, o.Events, o.Users, o.Commits, o.Partitions, o.FlinkParallelism) < 1 || len(o.Rules) == 0 || len(o.FlinkLiveCheckpoints) == 0 {
		return errors.New("counts start at 1, and lists need an element")
	}
	return nil
}

var measures = map[string]func(*bench, context.Context) error{
	"file":      (*bench).fileToFile,
	"kafka":     (*bench).kafkaToKafka,
	"rocksdb":   (*bench).againstRocksDB,
	"big-state": (*bench).bigState,
	"memory":    (*bench).memory,
	"latency":   (*bench).orderLatency,
	"commit":    (*bench).commitLatency,
	"wide":      (*bench).wide,
}

func main() {
	var o options
	parsed := kong.Parse(&o, kong.Vars{"parallelism": fmt.Sprint(max(1, runtime.NumCPU()/2))})
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	parsed.FatalIfErrorf(run(ctx, o))
}

// run goes on after a measure has failed, so that one fault does not cost the others' figures.
func run(ctx context.Context, o options) (err error) {
	b := &bench{options: o, fixtures: map[workload.Spec]*fixture{}, medians: map[string][]result{}}
	defer func() { err = errors.Join(err, b.close()) }()
	if err := b.start(ctx); err != nil {
		return err
	}
	if len(o.Measures) == 0 {
		o.Measures = []string{"file", "kafka", "rocksdb", "big-state", "memory", "latency", "commit"}
	}
	for _, name := range o.Measures {
		if failure := measures[name](b, ctx); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", name, failure))
		}
		if ctx.Err() != nil {
			break
		}
	}
	b.report.write(os.Stdout)
	return err
}
