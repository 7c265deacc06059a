// Command rulecast judges a stream of events by rules that live in MySQL tables.
package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"runtime/pprof"
	"sync"
	"syscall"

	"github.com/alecthomas/kong"

	"rulecast/internal/console"
	"rulecast/internal/heap"
)

type cli struct {
	LogFormat  string     `default:"text" enum:"text,json" help:"How logs are written to standard error: text or json."`
	LogLevel   slog.Level `default:"info" help:"The least that is logged: debug, info, warn or error."`
	CPUProfile string     `placeholder:"FILE" help:"Write a CPU profile of the whole command, for go tool pprof."`

	Migrate migrateCommand `cmd:"" help:"Create or upgrade the tables."`
	Run     runCommand     `cmd:"" help:"Judge Kafka records, or lines of standard input, by the live rules."`
	Replay  replayCommand  `cmd:"" help:"Judge past events, without writing to MySQL or Kafka."`
	Check   checkCommand   `cmd:"" help:"Validate a condition, and show how it evaluates."`

	Apply    applyCommand    `cmd:"" help:"Validate a file of SQL, commit it, and wait until it is live."`
	Status   statusCommand   `cmd:"" help:"Show the instances, the rules, and what is held."`
	History  historyCommand  `cmd:"" help:"Show who changed what, and when."`
	Rollback rollbackCommand `cmd:"" help:"Restore the rules of a past batch."`
	Doctor   doctorCommand   `cmd:"" help:"Check MySQL, Kafka and the state directory, and print each fix."`
	Version  versionCommand  `cmd:"" help:"Show the version."`
}

func newParser(c *cli) *kong.Kong {
	return kong.Must(c,
		kong.Name("rulecast"),
		kong.Description("Change the rules on a live event stream with one SQL statement."),
		kong.DefaultEnvars("RULECAST"),
		kong.Vars{"default_http": defaultHTTP},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
	)
}

func main() {
	var c cli
	parser := newParser(&c)
	command, err := parser.Parse(spelledOut(os.Args[1:]))
	parser.FatalIfErrorf(err)
	slog.SetDefault(c.logger())

	// The first signal asks for a clean stop. After it, a second one kills.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	// A closed pipe fails the write instead of killing, so that windows are saved and scratch files removed.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	command.BindTo(ctx, (*context.Context)(nil))
	var pacing sync.WaitGroup
	pacing.Go(func() { heap.Pace(ctx) })
	err = c.profiled(command)
	stop()
	pacing.Wait()
	if err != nil {
		c.fail(err)
	}
}

// spelledOut takes the usual other ways to ask for help and for the version.
func spelledOut(args []string) []string {
	switch {
	case len(args) == 0:
		return []string{"--help"}
	case args[0] == "help":
		return append(args[1:], "--help")
	case args[0] == "--version":
		return []string{"version"}
	}
	return args
}

func (c *cli) profiled(command *kong.Context) (err error) {
	if c.CPUProfile == "" {
		return command.Run()
	}
	file, err := os.Create(c.CPUProfile)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if err := pprof.StartCPUProfile(file); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	return command.Run()
}

func (c *cli) logger() *slog.Logger {
	options := &slog.HandlerOptions{Level: c.LogLevel}
	if c.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

func (c *cli) fail(err error) {
	if write, ok := errors.AsType[*os.PathError](err); ok && write.Path == os.Stdout.Name() && errors.Is(write, syscall.EPIPE) {
		os.Exit(128 + int(syscall.SIGPIPE)) // the reader has seen enough, as with head
	}
	if c.LogFormat == "json" {
		slog.Error(err.Error())
	} else {
		page := console.NewPage(os.Stderr)
		page.Block("", "rulecast: error: "+err.Error())
		_ = page.Flush() // there is nowhere else to tell
	}
	os.Exit(1)
}
