package main

import (
	"context"
	"fmt"
	"sort"
	"time"
)

// keptSpeed is the share of its rate at which Flink still counts as keeping it. The margin is for
// noise, and favours Flink: it lets a smaller heap pass.
const keptSpeed = 0.85

var heapsMiB = []int{64, 96, 128, 192, 256, 384, 512, 768}

// memory compares whole processes. Flink's is on files, where it needs the least.
func (b *bench) memory(ctx context.Context) error {
	_, onFiles, err := b.fileRace(ctx, b.usualSpec().Rules)
	if err != nil {
		return err
	}
	onKafka, err := b.kafkaRace(ctx)
	if err != nil {
		return err
	}
	heapMiB, smallest := b.smallestHeap(ctx, onFiles[1])
	for _, ours := range []struct {
		command string
		result
	}{{"replay", onFiles[0]}, {"run on Kafka", onKafka[0]}} {
		b.report.add(row{
			label: fmt.Sprintf("peak RSS of %s, against Flink's with its smallest good heap, %d MiB", ours.command, heapMiB),
			ours:  float64(ours.peakRSS), theirs: float64(smallest.peakRSS), unit: mebibytes, target: target{floor: 0.5, goal: 0.25},
		})
	}
	return ctx.Err()
}

// smallestHeap bisects. A run that fails, as it does when the heap is full, has not kept the speed.
func (b *bench) smallestHeap(ctx context.Context, roomy result) (heapMiB int, smallest result) {
	f := b.fixture(b.usualSpec())
	heapMiB, smallest = b.heapFlink().HeapMiB, roomy
	limit := time.Duration(2 * float64(f.spec.Events) / roomy.wholeRate * float64(time.Second))
	sort.Search(len(heapsMiB), func(i int) bool {
		o := b.heapFlink()
		o.HeapMiB = heapsMiB[i]
		ctx, cancel := context.WithTimeout(ctx, limit+5*time.Second)
		defer cancel()
		r, err := b.flinkOnFiles(f, o).once(ctx, fmt.Sprintf("a heap of %d MiB", o.HeapMiB))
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
	return heapMiB, smallest
}
