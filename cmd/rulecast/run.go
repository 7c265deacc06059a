package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"rulecast/internal/monitor"
	"rulecast/pipeline"
	"rulecast/pipeline/lines"
	"rulecast/pipeline/state"
	"rulecast/ruleset/feed"
)

type runCommand struct {
	mysqlFlags
	ServerID uint32 `required:"" placeholder:"N" help:"This instance's id as a MySQL replica. No other instance or server may have it."`
	instanceFlags
}

// instanceFlags are all the others of `run`, which `doctor` takes too.
type instanceFlags struct {
	Name     string `help:"This instance's name in rule_instances. The default is the host's."`
	StateDir string `placeholder:"DIR" help:"Where windows and the last rules are kept. On lines it may be left out."`

	Alerts      string `placeholder:"TOPIC|FILE" help:"Where alerts go. On lines the default is standard error."`
	DeadLetters string `placeholder:"TOPIC|FILE" help:"Where records go that cannot be judged. On lines the default is standard error."`

	brokerFlags
	groupFlags
	engineFlags
	CheckpointInterval time.Duration `help:"How often windows are saved to the state directory. The default adapts to the cost."`
	CompareEvery       time.Duration `default:"15s" help:"How often the tables are read, to find changes that the binlog did not show."`
	HTTP               string        `default:"${default_http}" placeholder:"ADDR" help:"Where to serve metrics, health and the status page. Empty turns it off."`
}

func (f instanceFlags) Validate() error {
	if f.CheckpointInterval < 0 || f.CompareEvery < 0 {
		return errors.New("--checkpoint-interval and --compare-every cannot be negative: write them like 15s")
	}
	return f.engineFlags.Validate()
}

func (*runCommand) Help() string {
	return `Without --brokers, it reads JSON Lines from standard input and writes them to standard output.

Example:

  export RULECAST_MYSQL='rulecast:secret@tcp(127.0.0.1:3306)/rulecast'
  rulecast run --server-id 101 --state-dir state --brokers 127.0.0.1:9092 \
    --in orders --out tagged --alerts alerts --dead-letters dead`
}

// An instance is what `run` has made by the time a transport starts.
type instance struct {
	engine  *pipeline.Engine
	feed    *feed.Feed
	store   *state.Store
	metrics *monitor.Metrics
	ready   readiness
}

func (c *runCommand) Run(stop context.Context) error {
	switch {
	case c.onKafka():
		return c.runKafka(stop)
	case c.In != "" || c.Out != "":
		return errors.New("--in and --out name topics: also set --brokers, or leave them out to read standard input")
	}
	return c.runWith(stop, c.runLines)
}

// runWith stops the feed only after the transport, so that the last hits are reported.
func (c *runCommand) runWith(stop context.Context, transport func(running, stopping context.Context, in *instance) error) (err error) {
	options := c.stateOptions(c.StateDir)
	options.FlushEvery = c.CheckpointInterval
	store, err := state.Open(options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	in, err := c.assemble(store)
	if err != nil {
		return err
	}
	listener, err := listen(c.HTTP)
	if err != nil {
		return err
	}

	running, finish := context.WithCancel(context.WithoutCancel(stop))
	group, running := errgroup.WithContext(running)
	stopping, release := context.WithCancel(running)
	defer release()
	defer context.AfterFunc(stop, release)()

	group.Go(func() error { return in.feed.Run(running) })
	if listener != nil {
		group.Go(func() error { return in.serve(running, listener, c.MySQL) })
	}
	group.Go(func() error {
		defer finish()
		if in.feed.Wait(stopping, 1) != nil {
			return nil // a signal, or a failure that the feed reports
		}
		return transport(running, stopping, in)
	})
	return group.Wait()
}

func (c *runCommand) assemble(store *state.Store) (*instance, error) {
	traffic, metrics := new(pipeline.Traffic), monitor.NewMetrics()
	options := feed.Options{
		DSN: c.MySQL, ServerID: c.ServerID, Name: c.Name, Rules: c.rulesetOptions(cmp.Or(c.StateDir, os.TempDir())),
		Judge: pipeline.Trial, Traffic: traffic, Coverage: store, OnLive: metrics.WentLive, CompareEvery: c.CompareEvery,
	}
	if c.StateDir != "" {
		options.Store = store.Bucket("rules")
	}
	rules, err := feed.New(options)
	if err != nil {
		return nil, err
	}
	metrics.Watch(rules, traffic, store)
	engine := &pipeline.Engine{Rules: rules, MaskKey: []byte(c.MaskKey), Traffic: traffic}
	return &instance{engine: engine, feed: rules, store: store, metrics: metrics}, nil
}

// runLines reads until the input or stopping ends. The end of running abandons what is under way.
func (c *runCommand) runLines(running, stopping context.Context, in *instance) error {
	if err := in.store.Claim("lines"); err != nil {
		return err
	}
	slog.Info("reading events from standard input", "batch", in.feed.Current().Batch)
	in.ready.set(nil)
	defer in.ready.set(errors.New("the input has ended"))
	return judgeToFiles(running, in.engine, in.store,
		lines.NewSource("stdin", lines.Until(stopping, os.Stdin), true),
		sideFiles{alerts: c.Alerts, deadLetters: c.DeadLetters})
}
