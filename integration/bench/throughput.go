package main

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"

	"rulecast/integration/bench/flink"
)

var (
	againstHeap    = target{floor: 2, goal: 3}
	againstRocksDB = target{floor: 4, goal: 8}
)

func (b *bench) fileToFile(ctx context.Context) error {
	for _, rules := range b.Rules {
		label, medians, err := b.fileRace(ctx, rules)
		if err != nil {
			return err
		}
		b.report.addRace(label, medians, againstHeap)
	}
	return nil
}

func (b *bench) fileRace(ctx context.Context, rules int) (label string, medians []result, err error) {
	f := b.fixture(b.usualSpec()).withRules(rules)
	label = fmt.Sprintf("file to file, %s rules, against Flink heap", humanize.Comma(int64(len(f.tables.Rules))))
	medians, err = b.race(ctx, label, b.Runs, b.replay(f), b.flinkOnFiles(f, b.heapFlink()))
	return label, medians, err
}

const kafkaLabel = "Kafka to Kafka, against Flink heap"

func (b *bench) kafkaToKafka(ctx context.Context) error {
	medians, err := b.kafkaRace(ctx)
	if err == nil {
		b.report.addRace(kafkaLabel, medians, againstHeap)
	}
	return err
}

func (b *bench) kafkaRace(ctx context.Context) ([]result, error) {
	if err := b.warmBroker(ctx); err != nil {
		return nil, err
	}
	f := b.fixture(b.usualSpec())
	return b.race(ctx, kafkaLabel, b.Runs, b.runOnKafka(f), b.flinkOnKafka(f, b.heapFlink()))
}

func (b *bench) againstRocksDB(ctx context.Context) error {
	return b.rocksDBRace(ctx, "Kafka to Kafka, against Flink RocksDB", b.fixture(b.usualSpec()), b.heapFlink())
}

// rocksDBRace makes fewer runs, as each is long enough to even out much of the noise.
func (b *bench) rocksDBRace(ctx context.Context, label string, f *fixture, o flink.Options, flags ...string) error {
	if err := b.warmBroker(ctx); err != nil {
		return err
	}
	o.RocksDB = true
	medians, err := b.race(ctx, label, max(1, b.Runs-2), b.runOnKafka(f, flags...), b.flinkOnKafka(f, o))
	if err == nil {
		b.report.addRace(label, medians, againstRocksDB)
	}
	return err
}
