// Package flink builds and starts the peer of the benchmarks: a Flink job, in java/, that runs the
// workload's rules with every tuning that was found to help it.
package flink

import (
	"context"
	"embed"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rulecast/integration/servers"
)

const version, connectorVersion = "2.2.0", "5.0.0-2.2"

//go:embed java/*.java
var sources embed.FS

// A Job is compiled and ready to start.
type Job struct{ java, classPath string }

// Build installs Flink if need be, and compiles the job into dir.
func Build(ctx context.Context, dir string) (*Job, error) {
	javac, err := servers.FindJDKTool("javac")
	if err != nil {
		return nil, err
	}
	prefix, err := servers.FromConda(ctx, "flink-"+version, "--no-deps", "apache-flink-libraries="+version)
	if err != nil {
		return nil, err
	}
	connector, err := servers.FromMaven(ctx, "flink-kafka-"+connectorVersion, "org.apache.flink:flink-connector-kafka:"+connectorVersion)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, jar := range []string{"flink-dist-*", "flink-connector-files-*", "log4j-*"} {
		found, _ := filepath.Glob(filepath.Join(prefix, "pyflink", "lib", jar))
		paths = append(paths, found...)
	}
	job := &Job{java: filepath.Join(filepath.Dir(javac), "java"), classPath: strings.Join(append(paths, connector, dir), ":")}

	if err := os.CopyFS(dir, sources); err != nil {
		return nil, err
	}
	files, _ := filepath.Glob(filepath.Join(dir, "java", "*.java"))
	_, err = servers.Output(exec.CommandContext(ctx, javac, append([]string{"-proc:none", "-cp", job.classPath, "-d", dir}, files...)...))
	return job, err
}

// Options are those of one run.
type Options struct {
	Rules           string // a file of workload.Tables
	In, Out, Alerts string // topics if there are Brokers, else paths

	Brokers, Compression string
	// Live follows the input and tunes for latency. Otherwise the job ends with what the input now holds.
	Live bool

	Parallelism int
	RocksDB     bool
	HeapMiB     int
	Checkpoints time.Duration
	Overrides   map[string]string // any of the job's properties
}

// Command prepares a JVM that is the whole cluster, with its state and checkpoints in dir.
func (j *Job) Command(dir string, o Options) *exec.Cmd {
	args := []string{
		"-XX:+UseParallelGC", "-XX:+UseTransparentHugePages", "-XX:+AlwaysPreTouch", "-XX:+ExitOnOutOfMemoryError",
		fmt.Sprintf("-Xms%dm", o.HeapMiB), fmt.Sprintf("-Xmx%dm", o.HeapMiB), fmt.Sprintf("-Xmn%dm", youngMiB(o.HeapMiB)),
	}
	properties := o.properties(dir)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		args = append(args, "-D"+name+"="+properties[name])
	}
	return exec.Command(j.java, append(args, "-cp", j.classPath, "Job")...)
}

// youngMiB gives most of a roomy heap to garbage, and most of a small one to state.
func youngMiB(heapMiB int) int {
	if heapMiB >= 512 && heapMiB <= 1024 {
		return heapMiB * 3 / 5
	}
	return heapMiB / 3
}

func (o Options) properties(dir string) map[string]string {
	p := map[string]string{
		"rules": o.Rules, "in": o.In, "out": o.Out, "alerts": o.Alerts, "parallelism": fmt.Sprint(o.Parallelism),
		"java.io.tmpdir": dir, "java.net.preferIPv4Stack": "true",

		"flink.rest.bind-port":                   "0",
		"flink.restart-strategy.type":            "none",
		"flink.state.backend.type":               "hashmap",
		"flink.execution.checkpointing.dir":      "file://" + filepath.Join(dir, "checkpoints"),
		"flink.execution.checkpointing.interval": fmt.Sprintf("%dms", o.Checkpoints.Milliseconds()),
		"flink.pipeline.object-reuse":            "true",
		"flink.pipeline.generic-types":           "false",
		"flink.pipeline.max-parallelism":         fmt.Sprint(2 * o.Parallelism),
		"flink.taskmanager.memory.segment-size":  "256kb",
		"flink.taskmanager.memory.network.min":   fmt.Sprintf("%dm", 64*o.Parallelism),
		"flink.taskmanager.memory.network.max":   fmt.Sprintf("%dm", 64*o.Parallelism),
	}
	for _, host := range []string{
		"rest.address", "rest.bind-address", "jobmanager.rpc.address", "jobmanager.bind-host", "taskmanager.host", "taskmanager.bind-host",
	} {
		p["flink."+host] = "127.0.0.1"
	}
	if o.RocksDB {
		maps.Copy(p, rocksDB)
	}
	if o.Brokers != "" {
		maps.Copy(p, kafka)
		p["brokers"], p["producer.compression.type"], p["bounded"] = o.Brokers, o.Compression, fmt.Sprint(!o.Live)
	}
	if o.Live {
		maps.Copy(p, live)
		p["flink.state.changelog.dstl.dfs.base-path"] = "file://" + filepath.Join(dir, "changelog")
	}
	maps.Copy(p, o.Overrides)
	return p
}

var rocksDB = map[string]string{
	"flink.state.backend.type":                          "rocksdb",
	"flink.execution.checkpointing.incremental":         "true",
	"flink.taskmanager.memory.managed.size":             "1g",
	"flink.state.backend.rocksdb.timer-service.factory": "HEAP",
	"flink.state.backend.rocksdb.use-bloom-filter":      "true",
}

var kafka = map[string]string{
	"consumer.isolation.level":           "read_committed",
	"consumer.max.poll.records":          "10000",
	"consumer.receive.buffer.bytes":      "-1",
	"consumer.register.consumer.metrics": "false",
	"producer.batch.size":                "524288",
	"producer.linger.ms":                 "50",
	"producer.send.buffer.bytes":         "-1",
	"producer.register.producer.metrics": "false",
	"producer.transaction.timeout.ms":    "600000",
}

// live keeps checkpoints short: they write only what has changed, and records are sent on before one forces them out.
var live = map[string]string{
	"flink.state.changelog.enabled":           "true",
	"flink.state.changelog.storage":           "filesystem",
	"flink.execution.buffer-timeout.interval": "10ms",
	"producer.linger.ms":                      "10",
}
