package main

import (
	"context"
	"os"

	"rulecast/internal/console"
	"rulecast/internal/doctor"
	"rulecast/pipeline"
	"rulecast/pipeline/kafka"
	"rulecast/ruleset/feed"
)

type doctorCommand struct {
	mysqlFlags
	ServerID uint32 `placeholder:"N" help:"The id that run will have as a MySQL replica."`
	instanceFlags
}

func (*doctorCommand) Help() string {
	return `It takes the flags of run, checks what they name, and changes nothing. It exits with 1 if a check fails.

Example:

  rulecast doctor --server-id 101 --state-dir state --brokers 127.0.0.1:9092 \
    --in orders --out tagged`
}

func (c *doctorCommand) Run(ctx context.Context) (err error) {
	var (
		topics   kafka.Options
		identity string
	)
	if c.onKafka() {
		if topics, err = c.topics(); err != nil {
			return err
		}
		if c.In != "" {
			identity = topics.Identity()
		}
	}
	d := doctor.New(console.NewPage(os.Stdout))
	d.MySQL(ctx, doctor.MySQLOptions{
		Load:     feed.LoadOptions{DSN: c.MySQL, Rules: c.rulesetOptions(os.TempDir()), Judge: pipeline.Trial},
		ServerID: c.ServerID, HasMaskKey: c.MaskKey != "",
	})
	if c.onKafka() {
		d.Kafka(ctx, topics)
	} else {
		d.Skip("Kafka", "no --brokers")
	}
	if c.StateDir != "" {
		d.StateDir(c.StateDir, identity)
	} else {
		d.Skip("State directory", "no --state-dir")
	}
	return d.Finish()
}
