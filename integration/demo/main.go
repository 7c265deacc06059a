// Command demo shows rulecast at work on a private MySQL server and an embedded Kafka-protocol broker.
// It needs no set-up, and leaves nothing but the installed server in the user's cache.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

var commands struct {
	Tour   tourCommand   `cmd:"" default:"withargs" help:"Start the servers and rulecast, and show rules going live."`
	Orders ordersCommand `cmd:"" help:"Only write made-up orders to a Kafka topic, until stopped."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	command := kong.Parse(&commands, kong.BindTo(ctx, (*context.Context)(nil)))
	if err := command.Run(); ctx.Err() == nil {
		command.FatalIfErrorf(err)
	}
}
