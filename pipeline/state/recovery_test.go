package state

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"rulecast/pipeline/window"
	"rulecast/pipeline/window/windowtest"
)

var seeds = flag.Uint64("seeds", 4, "how many streams the recovery test tries")

// A trial counts the same events in a shard that suffers every fault, and in windows that suffer none
// and get each epoch as one pack. The window package holds the latter to a plain recount.
type trial struct {
	t       *testing.T
	stream  *windowtest.Stream
	options Options
	store   *Store
	shard   *Shard
	log     [][]byte
	start   int64 // of the changelog

	frozen   *Flush
	frozenAt int64
}

func TestFaultsChangeNoAnswer(t *testing.T) {
	var trimmed int64
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := &trial{t: t, stream: windowtest.NewStream(seed)}
			r.options = Options{Dir: t.TempDir(), Lateness: windowtest.Lateness, Memory: []int64{0, 2000, 40_000, 8000}[seed%4]}
			r.open()
			defer func() { require.NoError(t, r.store.Close()) }()
			r.run()
			trimmed += r.start
		})
	}
	require.Positive(t, trimmed, "no rebuild was from a trimmed changelog")
}

func (r *trial) run() {
	var plain [laneCount]*window.Shard
	for on := range plain {
		plain[on] = window.NewShard(window.Options{Lateness: windowtest.Lateness})
	}
	var asks window.Asks
	for range 10 {
		var epochs [laneCount]*windowtest.Epoch
		var want [laneCount]window.Answers
		events := 1 + r.stream.IntN(700)
		epochs[Windows] = r.stream.Next(events)
		epochs[Cooldowns] = epochs[Windows].AsCooldowns()
		for on := range epochs {
			epochs[on].Fill(&asks, epochs[on].Events)
			require.NoError(r.t, plain[on].Count(&asks, &want[on]))
		}
		for done := 0; done < events; {
			size := min(1+r.stream.IntN(200), events-done)
			for on := range laneCount {
				epochs[on].Fill(&asks, epochs[on].Events[done:done+size])
				for _, got := range r.count(on, &asks) {
					if got.Event += int32(done); got != want[on].Items[0] {
						r.t.Fatalf("lane %d: want %+v, got %+v", on, want[on].Items[0], got)
					}
					want[on].Items = want[on].Items[1:]
				}
				r.disturb(on, &asks)
			}
			done += size
		}
		require.Empty(r.t, slices.Concat(want[Windows].Items, want[Cooldowns].Items))
	}
}

func (r *trial) count(on Lane, asks *window.Asks) []window.Answer {
	var answers window.Answers
	record, err := r.shard.Count(on, asks, &answers)
	require.NoError(r.t, err)
	if record != nil {
		r.log = append(r.log, record)
	}
	return answers.Items
}

func (r *trial) disturb(on Lane, last *window.Asks) {
	switch n := r.stream.IntN(40); {
	case n < 16:
		r.stepFlush(int64(len(r.log)))
	case n < 19 && r.frozen != nil: // a crash amid the keys of a flush, or after them
		if r.stream.IntN(2) == 0 {
			require.NoError(r.t, r.frozen.writeSpills(r.store.disk))
		}
		share := r.stream.IntN(4)
		some := slices.DeleteFunc(r.frozen.keys.sorted(), func(spot) bool { return r.stream.IntN(3) >= share })
		require.NoError(r.t, r.frozen.keys.write(r.store.disk, some))
		r.frozen.Discard()
		r.recover()
	case n == 19 && r.frozen != nil:
		r.frozen.Discard()
		r.frozen = nil
	case n == 20: // an aborted commit
		_, err := r.shard.Count(on, last, &window.Answers{})
		require.NoError(r.t, err)
		r.recover()
	case n == 21: // a lost disk
		r.shard.Close()
		require.NoError(r.t, r.store.Wipe(7))
		r.recover()
	case n == 22 && r.stream.IntN(3) == 0:
		require.NoError(r.t, r.store.Close())
		r.open()
	}
}

// stepFlush freezes the shard or writes what it froze earlier, and then trims all that it may.
func (r *trial) stepFlush(offset int64) {
	if r.frozen == nil {
		r.frozen, r.frozenAt = r.shard.Freeze(), max(offset-r.stream.Int64N(3), r.start)
		return
	}
	require.NoError(r.t, r.frozen.Write(Checkpoint{Offset: r.frozenAt}))
	r.frozen, r.start = nil, max(r.start, r.shard.TrimOffset())
}

func (r *trial) open() {
	var err error
	r.store, err = Open(r.options)
	require.NoError(r.t, err)
	r.shard = nil
	r.recover()
}

func (r *trial) recover() {
	if r.frozen = nil; r.shard != nil {
		r.shard.Close()
	}
	var err error
	r.shard, err = r.store.Shard(7)
	require.NoError(r.t, err)
	for offset := max(r.shard.Checkpoint().Offset, r.start); offset < int64(len(r.log)); offset++ {
		require.NoError(r.t, r.shard.Replay(offset, r.log[offset]))
		if r.stream.IntN(20) == 0 {
			r.stepFlush(offset + 1)
		}
	}
}
