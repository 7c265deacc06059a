package main

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"time"

	"rulecast/integration/bench/flink"
)

// keptSpeed is the share of its rate at which Flink still counts as keeping it. The margin is for
// noise, and favours Flink: it lets a smaller heap pass.
const keptSpeed = 0.85

// memory compares whole processes, on files and on Kafka.
func (b *bench) memory(ctx context.Context) error {
	_, onFiles, err := b.fileRace(ctx, b.usualSpec().Rules)
	if err != nil {
		return err
	}
	onKafka, err := b.kafkaRace(ctx)
	if err != nil {
		return err
	}
	heapsMiB := []int{64, 96, 128, 192, 256, 384, 512, 768}
	forFiles := b.comparePeaks(ctx, "file to file", onFiles, b.flinkOnFiles, heapsMiB)
	// Kafka's clients only add to what Flink needs.
	b.comparePeaks(ctx, "Kafka to Kafka", onKafka, b.flinkOnKafka, slices.DeleteFunc(heapsMiB, func(heap int) bool { return heap < forFiles }))
	return ctx.Err()
}

// comparePeaks bisects the heaps, and returns the smallest good one. A run that fails or drags on, as
// it does when the heap is full, has not kept the speed.
func (b *bench) comparePeaks(ctx context.Context, label string, medians []result, flinkOn func(*fixture, flink.Options) engine, heapsMiB []int) int {
	f, ours, roomy := b.fixture(b.usualSpec()), medians[0], medians[1]
	heapMiB, smallest := b.heapFlink().HeapMiB, roomy
	limit := time.Duration(2 * float64(f.spec.Events) / roomy.wholeRate * float64(time.Second))
	sort.Search(len(heapsMiB), func(i int) bool {
		o := b.heapFlink()
		o.HeapMiB = heapsMiB[i]
		ctx, cancel := context.WithTimeout(ctx, limit+5*time.Second)
		defer cancel()
		r, err := flinkOn(f, o).once(ctx, fmt.Sprintf("%s, a heap of %d MiB", label, o.HeapMiB))
		if err != nil {
			progress("%.200s", err)
			return false
		}
		if r.rate < keptSpeed*roomy.rate {
			return false
		}
		heapMiB, smallest = o.HeapMiB, r
		return true
	})
	b.report.add(row{
		label: fmt.Sprintf("peak RSS, %s, against Flink with its smallest good heap, %d MiB", label, heapMiB),
		ours:  float64(ours.peakRSS), theirs: float64(smallest.peakRSS), unit: mebibytes, target: target{floor: 0.5, goal: 0.25},
	})
	b.report.add(row{
		label: "the same against that heap alone",
		ours:  float64(ours.peakRSS), theirs: float64(heapMiB << 20), unit: mebibytes, target: target{floor: 0.5, goal: 0.25},
	})
	return heapMiB
}
