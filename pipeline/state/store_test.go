package state

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"rulecast/internal/aggregate"
	"rulecast/internal/event"
	"rulecast/pipeline/window"
)

var hourly = []window.Series{{ID: 1, Measures: []aggregate.Measure{{Func: aggregate.Count, Length: time.Hour}}}}

func open(t testing.TB, o Options) *Store {
	t.Helper()
	store, err := Open(o)
	require.NoError(t, err)
	return store
}

func openClosing(t testing.TB, o Options) *Store {
	t.Helper()
	store := open(t, o)
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	return store
}

func openShard(t testing.TB, store *Store, number int) *Shard {
	t.Helper()
	shard, err := store.Shard(number)
	require.NoError(t, err)
	return shard
}

// pack asks for each of the keys from..to once.
func pack(from, to int, at time.Duration) *window.Asks {
	var asks window.Asks
	var key []byte
	asks.Reset(1, at.Microseconds(), hourly)
	for i := from; i < to; i++ {
		key = strconv.AppendInt(append(key[:0], "key"...), int64(i), 10)
		asks.Add(i-from, 0, key, at.Microseconds(), event.FromInt(1))
	}
	return &asks
}

func count(t testing.TB, shard *Shard, asks *window.Asks) (first string, record []byte) {
	t.Helper()
	var answers window.Answers
	record, err := shard.Count(Windows, asks, &answers)
	require.NoError(t, err)
	return answers.Items[0].Value.String(), record
}

func TestDirectoryInUse(t *testing.T) {
	o := Options{Dir: t.TempDir()}
	openClosing(t, o)
	_, err := Open(o)
	require.ErrorIs(t, err, ErrInUse)
	require.ErrorIs(t, Destroy(o.Dir), ErrInUse)
}

func TestDirectoryOfAnotherPipeline(t *testing.T) {
	o := Options{Dir: t.TempDir()}
	store := open(t, o)
	require.NoError(t, store.Claim("orders"))
	require.NoError(t, store.Close())

	store = openClosing(t, o)
	require.ErrorIs(t, store.Claim("logins"), ErrOtherPipeline)
	require.NoError(t, store.Claim("orders"))
}

func TestDirectoryOfAnotherFormat(t *testing.T) {
	o := Options{Dir: t.TempDir()}
	store := open(t, o)
	require.NoError(t, store.disk.put([]byte(formatKey), []byte("99")))
	require.NoError(t, store.Close())
	_, err := Open(o)
	require.ErrorIs(t, err, ErrFormat)
}

func TestDamageIsFoundAtOpen(t *testing.T) {
	overwrite := func(share float64) func(string) error {
		return func(name string) error {
			data, _ := os.ReadFile(name)
			copy(data[int(float64(len(data)-16)*share):], bytes.Repeat([]byte{0x7f}, 16))
			return os.WriteFile(name, data, 0o600)
		}
	}
	for _, c := range []struct {
		name, files string
		harm        func(name string) error
	}{
		{"block", "*.sst", overwrite(0.5)},
		{"index", "*.sst", overwrite(1)},
		{"cut table", "*.sst", func(name string) error { return os.Truncate(name, 1000) }},
		{"empty table", "*.sst", func(name string) error { return os.Truncate(name, 0) }},
		{"missing table", "*.sst", os.Remove},
		{"manifest", "MANIFEST", overwrite(0)},
		{"key registry", "KEYREGISTRY", overwrite(1)},
	} {
		t.Run(c.name, func(t *testing.T) {
			o := Options{Dir: t.TempDir()}
			store := open(t, o)
			shard := openShard(t, store, 0)
			count(t, shard, pack(0, 1000, 0))
			require.NoError(t, shard.Freeze().Write(Checkpoint{Offset: 1}))
			require.NoError(t, store.Close())

			files, _ := filepath.Glob(filepath.Join(o.Dir, badgerFolder, c.files))
			require.NotEmpty(t, files)
			require.NoError(t, c.harm(files[0]))
			_, err := Open(o)
			require.ErrorIs(t, err, ErrDamaged)

			require.NoError(t, Destroy(o.Dir))
			assert.Zero(t, openShard(t, openClosing(t, o), 0).Checkpoint())
		})
	}
}

func TestDamagedValueLogIsFound(t *testing.T) {
	o := Options{Dir: t.TempDir()}
	store := open(t, o)
	require.NoError(t, store.Bucket("b").Put("big", make([]byte, 1<<20)))
	require.NoError(t, store.Close())
	require.NoError(t, open(t, o).Close()) // starts another log, so that the first is not taken for one that a crash cut short

	name := filepath.Join(o.Dir, badgerFolder, "000001.vlog")
	data, err := os.ReadFile(name)
	require.NoError(t, err)
	data[len(data)/2]++
	require.NoError(t, os.WriteFile(name, data, 0o600))
	_, err = openClosing(t, o).Bucket("b").Get("big")
	require.ErrorIs(t, err, ErrDamaged)
}

func TestGapInTheChangelogIsFound(t *testing.T) {
	store := openClosing(t, Options{})
	writer, reader := openShard(t, store, 0), openShard(t, store, 1)
	var log [3][]byte
	for i := range log {
		_, log[i] = count(t, writer, pack(0, 1, 0))
	}
	require.NoError(t, reader.Replay(0, log[0]))
	require.ErrorIs(t, reader.Replay(2, log[2]), ErrDamaged)
}

func TestNearlyFullDiskLeavesTheCheckpoint(t *testing.T) {
	store := openClosing(t, Options{Dir: t.TempDir()})
	shard := openShard(t, store, 0)
	count(t, shard, pack(0, 10, 0))
	first := Checkpoint{Offset: 1, Incarnation: "topic"}
	require.NoError(t, shard.Freeze().Write(first))

	store.disk.freeSpace = func(string) (uint64, error) { return spareSpace + 1000, nil }
	count(t, shard, pack(0, 1000, 0))
	require.ErrorIs(t, shard.Freeze().Write(Checkpoint{Offset: 2}), ErrDiskFull)
	shard.Close()
	shard = openShard(t, store, 0)
	assert.Equal(t, first, shard.Checkpoint())
	answer, _ := count(t, shard, pack(0, 1, 0))
	assert.Equal(t, "2", answer)
}

func TestWipeSparesOtherShardsAndBuckets(t *testing.T) {
	store := openClosing(t, Options{Dir: t.TempDir()})
	require.NoError(t, store.Bucket("rules").Put("set", []byte("kept")))
	for number := range 2 {
		shard := openShard(t, store, number)
		count(t, shard, pack(0, 1, 0))
		require.NoError(t, shard.Freeze().Write(Checkpoint{}))
		shard.Close()
	}
	assert.Zero(t, store.Usage().Memory)
	require.NoError(t, store.Wipe(0))
	for number, want := range []string{"1", "2"} {
		answer, _ := count(t, openShard(t, store, number), pack(0, 1, 0))
		assert.Equal(t, want, answer)
	}
	value, err := store.Bucket("rules").Get("set")
	require.NoError(t, err)
	assert.Equal(t, "kept", string(value))
}

func TestBucket(t *testing.T) {
	store := openClosing(t, Options{Dir: t.TempDir()})
	bucket := store.Bucket("a")
	require.NoError(t, store.Bucket("ab").Put("row/9", []byte("foreign")))
	for _, key := range []string{"row/2", "row/1", "row/3", "set"} {
		require.NoError(t, bucket.Put(key, []byte(key[3:])))
	}
	require.NoError(t, bucket.Delete("row/3"))

	var seen []string
	require.NoError(t, bucket.Each("row/", func(key string, value []byte) error {
		seen = append(seen, key+"="+string(value))
		return nil
	}))
	assert.Equal(t, []string{"row/1=/1", "row/2=/2"}, seen)
	for key, want := range map[string][]byte{"set": {}, "row/3": nil} {
		value, err := bucket.Get(key)
		require.NoError(t, err)
		assert.Equal(t, want, value)
	}
}

func TestCoveredSinceIsThatOfTheLastShard(t *testing.T) {
	store := openClosing(t, Options{})
	_, ok := store.CoveredSince(1)
	assert.False(t, ok)
	for number, at := range []time.Duration{time.Minute, time.Hour, time.Second} {
		count(t, openShard(t, store, number), pack(0, 1, at))
	}
	since, _ := store.CoveredSince(1)
	assert.Equal(t, time.Hour.Microseconds(), since)
}

func TestFlushIsDueOnlyAfterAChange(t *testing.T) {
	shard := openShard(t, openClosing(t, Options{Dir: t.TempDir(), FlushEvery: time.Nanosecond}), 0)
	assert.False(t, shard.FlushDue())
	count(t, shard, pack(0, 1, 0))
	assert.True(t, shard.FlushDue())
	flush := shard.Freeze()
	assert.False(t, shard.FlushDue())
	require.NoError(t, flush.Write(Checkpoint{}))
	assert.False(t, shard.FlushDue())
}

func TestCostlyFlushesAreRare(t *testing.T) {
	store := openClosing(t, Options{})
	openShard(t, store, 0)
	assert.True(t, store.hasRested(minFlushInterval, time.Millisecond))
	assert.False(t, store.hasRested(30*time.Second, time.Second))
	assert.True(t, store.hasRested(time.Minute, time.Second))
}

func TestLocalKeepsCountsOverARestart(t *testing.T) {
	o := Options{Dir: t.TempDir()}
	for run := range 3 {
		store := open(t, o)
		local, err := store.Local()
		require.NoError(t, err)
		var answers window.Answers
		require.NoError(t, local.Count(Windows, pack(0, 1, 0), &answers))
		assert.Equal(t, fmt.Sprint(run+1), answers.Items[0].Value.String())
		require.NoError(t, local.Save())
		require.NoError(t, store.Close())
	}
}

func FuzzReplay(f *testing.F) {
	store := openClosing(f, Options{})
	shard := openShard(f, store, 0)
	for range 2 {
		_, record := count(f, shard, pack(0, 20, 0))
		f.Add(record)
	}
	shard.Close()
	f.Fuzz(func(t *testing.T, record []byte) {
		shard := openShard(t, store, 0)
		defer shard.Close()
		if shard.Replay(0, record) == nil {
			count(t, shard, pack(0, 500, 0))
		}
	})
}
