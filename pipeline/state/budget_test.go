package state

import (
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"rulecast/internal/event"
	"rulecast/pipeline/window"
)

func TestLocalSpillsToATemporaryDirectory(t *testing.T) {
	const keys, budget = 40_000, 800_000
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	store := open(t, Options{Memory: budget})
	local, err := store.Local()
	require.NoError(t, err)
	var answers window.Answers
	var peak int64
	for round := range 2 {
		for _, i := range rand.New(rand.NewPCG(1, uint64(round))).Perm(keys / 100) {
			require.NoError(t, local.Count(Windows, pack(100*i, 100*i+100, 0), &answers))
			for _, a := range answers.Items {
				require.Equal(t, event.FromInt(int64(round+1)), a.Value)
			}
			peak = max(peak, store.memory.Load())
		}
	}
	assert.Less(t, peak, int64(budget*3/2))
	assert.Positive(t, store.Usage().Disk, "the spill's index alone would outgrow its share")
	assert.Less(t, store.Usage().Keys, int64(keys/3))
	require.NoError(t, local.Save())
	require.NoError(t, store.Close())
	left, _ := os.ReadDir(temporary)
	assert.Empty(t, left)
}

func TestNewKeysSeldomCostARead(t *testing.T) {
	const keys = 8000
	full := window.NewShard(window.Options{})
	require.NoError(t, full.Count(pack(0, keys, 0), &window.Answers{}))
	var disk countingDisk
	cold := window.NewShard(window.Options{Disk: &disk})
	cold.Restore(full.Summary())
	full.Save(func(name, value []byte) { require.NoError(t, cold.Load(name, value, false)) })

	require.NoError(t, cold.Count(pack(keys, 2*keys, 0), &window.Answers{}))
	assert.Less(t, disk.reads, keys/20)
	disk.reads = 0
	require.NoError(t, cold.Count(pack(0, keys, 0), &window.Answers{}))
	assert.Equal(t, keys, disk.reads)
}

type countingDisk struct {
	window.Disk
	reads int
}

func (d *countingDisk) Read([]byte, func([]byte) error) error {
	d.reads++
	return nil
}

func TestLaneThatLostItsSpillAnswersNoMore(t *testing.T) {
	shard := openShard(t, openClosing(t, Options{Dir: t.TempDir(), Memory: 200_000}), 0)
	count(t, shard, pack(0, 5000, 0))
	require.NoError(t, shard.lanes[Windows].spill.file.Close())
	flush := shard.Freeze()
	_, err := shard.Count(Windows, pack(0, 1, 0), &window.Answers{})
	require.ErrorIs(t, err, os.ErrClosed)
	require.ErrorIs(t, flush.Write(Checkpoint{Offset: 1}), os.ErrClosed)
	assert.Zero(t, shard.Checkpoint())
}
