package merge_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"

	"rulecast/pipeline/kafka/fetch"
	"rulecast/pipeline/kafka/merge"
)

// A partition hands out records with the given times, in chunks of random size and after random delays.
type partition struct {
	times  []int64
	next   int
	random *rand.Rand
}

func (p *partition) Take() *fetch.Chunk {
	if p.random.IntN(3) > 0 {
		return nil
	}
	var chunk fetch.Chunk
	for end := min(len(p.times), p.next+p.random.IntN(1+p.random.IntN(200))); p.next < end; p.next++ {
		chunk.Records = append(chunk.Records, fetch.Record{Offset: int64(p.next), Millis: p.times[p.next], Record: new(sarama.Record)})
	}
	chunk.Next, chunk.More = int64(p.next), p.next < len(p.times)
	return &chunk
}

// read merges the partitions up to offset end, checks each one's order, and returns the times in merged order.
func read(t *testing.T, random *rand.Rand, end int64, partitions ...[]int64) (times []int64) {
	merger := merge.New(func(r fetch.Record) (int64, bool) { return r.Millis, r.Millis >= 0 })
	for i, times := range partitions {
		merger.Add(int32(i), &partition{times: times, random: random}, 0, end)
	}
	next := make([]int64, len(partitions))
	for !merger.Drained() {
		if _, ok := merger.Peek(); !ok {
			merger.Refill()
			continue
		}
		index, record := merger.Pop()
		require.Equal(t, next[index], record.Offset)
		next[index]++
		require.Equal(t, next[index], merger.Lanes()[index].Offset())
		times = append(times, record.Millis)
	}
	return times
}

// deal spreads the times 1000..1999 unevenly over three partitions, and leaves a fourth idle.
func deal(random *rand.Rand) (partitions [][]int64, all []int64) {
	partitions = make([][]int64, 4)
	for time := int64(1000); time < 2000; time++ {
		i := min(random.IntN(6), 2)
		partitions[i], all = append(partitions[i], time), append(all, time)
	}
	return partitions, all
}

func TestABacklogComesInTimeOrder(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		partitions, want := deal(random)
		require.Equal(t, want, read(t, random, merge.NoEnd, partitions...), "seed %d", seed)
	}
}

func TestWildTimesDisturbNoOtherRecord(t *testing.T) {
	const future = 1 << 50
	for name, wild := range map[string][]int64{
		"future": {future}, "past": {1}, "a run in the future": {future, future, future, future}, "no time": {-1},
	} {
		for seed := range uint64(50) {
			random := rand.New(rand.NewPCG(seed, 0))
			partitions, want := deal(random)
			partitions[1] = slices.Insert(partitions[1], random.IntN(100), wild...)
			got := slices.DeleteFunc(read(t, random, merge.NoEnd, partitions...), func(time int64) bool { return time == wild[0] })
			require.Equal(t, want, got, "%s, seed %d", name, seed)
		}
	}
}

func TestReadingStopsAtTheEnd(t *testing.T) {
	got := read(t, rand.New(rand.NewPCG(1, 0)), 2, []int64{1, 3, 5}, []int64{2, 4, 6})
	require.Equal(t, []int64{1, 2, 3, 4}, got)
}
