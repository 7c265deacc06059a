package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"

	"github.com/IBM/sarama"

	"rulecast/integration/bench/flink"
	"rulecast/integration/bench/workload"
	"rulecast/integration/servers"
)

// A bench holds what the measures share. Kafka and Flink are set up when first needed.
type bench struct {
	options
	report report

	workspace *servers.Workspace
	mysql     *servers.MySQL
	kafka     *servers.Kafka
	admin     sarama.Client
	flink     *flink.Job

	brokerIsWarm bool

	fixtures map[workload.Spec]*fixture
	medians  map[string][]result // by race
	serial   int
	started  []io.Closer
}

func (b *bench) start(ctx context.Context) (err error) {
	if b.workspace, err = servers.NewWorkspaceIn(b.RAMDir, "bench"); err != nil {
		return err
	}
	b.started = append(b.started, b.workspace)
	if b.mysql, err = servers.StartMySQL(ctx, servers.MySQLOptions{}); err != nil {
		return err
	}
	b.started = append(b.started, b.mysql)
	return nil
}

func (b *bench) needKafka(ctx context.Context) error {
	if b.admin != nil {
		return nil
	}
	// Records carry their events' times, which retention would find too old.
	properties := []string{"log.retention.ms=-1", "log.segment.delete.delay.ms=1000", "log.dirs=" + b.workspace.Path("kafka")}
	cluster, err := servers.StartKafka(ctx, servers.KafkaOptions{Tuned: true, Properties: properties})
	if err != nil {
		return err
	}
	b.kafka, b.started = cluster, append(b.started, cluster)
	if b.admin, err = sarama.NewClient(cluster.Addrs(servers.Plain), servers.ClientConfig()); err != nil {
		return err
	}
	b.started = append(b.started, b.admin)
	return nil
}

func (b *bench) close() (err error) {
	for _, part := range slices.Backward(b.started) {
		err = errors.Join(err, part.Close())
	}
	return err
}

// name makes up a name for a file, database or topic.
func (b *bench) name(prefix string) string {
	b.serial++
	return fmt.Sprintf("%s_%d", prefix, b.serial)
}

// A database is migrated and holds a workload's tables.
type database struct {
	*sql.DB
	name, dsn string
}

func (b *bench) newDatabase(ctx context.Context, tables workload.Tables) (*database, error) {
	name := b.name("shop")
	if err := b.mysql.Exec(ctx, "CREATE DATABASE "+name); err != nil {
		return nil, err
	}
	pool, err := b.mysql.Open(name)
	if err != nil {
		return nil, err
	}
	b.started = append(b.started, pool)
	db := &database{DB: pool, name: name, dsn: b.mysql.DSN(name)}
	if _, err := servers.Output(b.command(db, "migrate")); err != nil {
		return nil, err
	}
	return db, tables.Load(ctx, pool)
}

func (b *bench) command(db *database, args ...string) *exec.Cmd {
	cmd := exec.Command(b.Rulecast, args...)
	cmd.Env = append(cmd.Environ(), "RULECAST_MYSQL="+db.dsn, "RULECAST_MASK_KEY=so-that-masks-really-hash")
	return cmd
}

// runCommand is `rulecast run` with its state in w.
func (b *bench) runCommand(db *database, w *servers.Workspace, flags ...string) *exec.Cmd {
	b.serial++
	return b.command(db, append([]string{"run", "--server-id", fmt.Sprint(b.serial), "--state-dir", w.Path("state"), "--http="}, flags...)...)
}

// startFlink completes o from the flags and the fixture.
func (b *bench) startFlink(ctx context.Context, w *servers.Workspace, f *fixture, o flink.Options) (_ *servers.Process, err error) {
	if b.flink == nil {
		if b.flink, err = flink.Build(ctx, b.workspace.Path(b.name("flink"))); err != nil {
			b.flink = nil
			return nil, err
		}
	}
	o.Rules = w.Path("rules.jsonl")
	if err := writeFile(o.Rules, f.tables.WriteJSON); err != nil {
		return nil, err
	}
	o.Parallelism, o.Compression, o.Overrides = b.FlinkParallelism, b.Compression, b.FlinkSet
	return w.Start("flink", b.flink.Command(w.Dir, o))
}

// heapFlink is Flink at its fastest.
func (b *bench) heapFlink() flink.Options {
	return flink.Options{HeapMiB: 1024, Checkpoints: b.FlinkCheckpoints}
}
