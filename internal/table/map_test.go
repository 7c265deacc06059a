package table

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/require"
)

type model map[string][]byte

func (want model) anyEven(folded string) bool {
	for padding := range 3 {
		if value, ok := want[folded+strings.Repeat(" ", padding)]; ok && evenLength(value) {
			return true
		}
	}
	return false
}

func evenLength(value []byte) bool { return len(value)%2 == 0 }

func (want model) changesTo(next model) map[string]Change {
	changes := map[string]Change{}
	for _, side := range []model{want, next} {
		for key := range side {
			if was, is := want[key], next[key]; (was == nil) != (is == nil) || !bytes.Equal(was, is) {
				changes[key] = Change{key, was, is}
			}
		}
	}
	return changes
}

func TestEveryVersionAgreesWithAGoMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	randomKey := func() string { return strconv.Itoa(random.IntN(700)) + strings.Repeat(" ", random.IntN(3)) }
	tables, models := []*Map{New(Options{Fold: strings.TrimSpace})}, []model{{}}
	for step := range 200 {
		builder, want := tables[step].Edit(), maps.Clone(models[step])
		changes := 1 + random.IntN(4)
		if step%100 == 0 {
			changes = 3000
		}
		for range changes {
			if key := randomKey(); random.IntN(4) == 0 {
				builder.Delete(key)
				delete(want, key)
			} else {
				want[key] = bytes.Repeat([]byte{byte(step)}, random.IntN(4))
				builder.Put(key, want[key])
			}
		}
		next, err := builder.Build()
		require.NoError(t, err)
		tables, models = append(tables, next), append(models, want)
	}

	for version, m := range tables {
		want := models[version]
		require.Equal(t, len(want), m.Len())
		require.True(t, maps.EqualFunc(want, maps.Collect(m.All()), bytes.Equal), "version %d", version)
		for range 100 {
			key := randomKey()
			value, ok := m.Get(key)
			require.Equal(t, want[key], value)
			require.Equal(t, want[key] != nil, ok)
			folded := strings.TrimSpace(key)
			require.Equal(t, want.anyEven(folded), m.Any(folded, evenLength))
		}
		other := max(0, version-random.IntN(10))
		changes := map[string]Change{}
		for change := range Diff(tables[other], m) {
			require.Zero(t, changes[change.Key])
			changes[change.Key] = change
		}
		require.Equal(t, models[other].changesTo(want), changes)
	}
}

func load(t testing.TB, options Options, rows int) *Map {
	builder := New(options).Edit()
	for i := range rows {
		builder.Put(rowKey(i), []byte(strconv.Itoa(i)))
	}
	m, err := builder.Build()
	require.NoError(t, err)
	return m
}

func rowKey(i int) string { return "device-" + strconv.Itoa(i) }

func put(t testing.TB, m *Map, key string) *Map {
	builder := m.Edit()
	builder.Put(key, nil)
	next, err := builder.Build()
	require.NoError(t, err)
	return next
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestLargeMapLivesOffTheHeapAndLeavesNoFile(t *testing.T) {
	const rows = regionRecords + 1000 // two regions
	dir, before := t.TempDir(), liveHeap()
	m := load(t, Options{SpillDir: dir}, rows)
	require.Less(t, liveHeap()-before, 1<<20)
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, files)

	require.Equal(t, rows, m.Len())
	for i := 0; i < rows+1000; i += 97 {
		value, ok := m.Get(rowKey(i))
		require.Equal(t, i < rows, ok)
		require.True(t, !ok || string(value) == strconv.Itoa(i))
	}
}

func TestEditsShareTheBaseUntilTheLastMapIsDropped(t *testing.T) {
	m := load(t, Options{SpillDir: t.TempDir()}, 200_000)
	base := weak.Make(m.layers[0])
	for i := range 2000 {
		m = put(t, m, fmt.Sprint("new-", i))
		require.LessOrEqual(t, len(m.layers), 5)
	}
	runtime.GC()
	require.Same(t, base.Value(), m.layers[len(m.layers)-1])
	value, _ := m.Get(rowKey(7))
	require.Equal(t, "7", string(value))
	runtime.KeepAlive(m)

	require.Eventually(t, func() bool { runtime.GC(); return base.Value() == nil }, time.Minute, time.Millisecond)
}

func TestUnwritableSpillDirIsAnError(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "missing")
	builder := New(Options{SpillDir: dir}).Edit()
	builder.Put("big", make([]byte, spillSize))
	_, err := builder.Build()
	require.ErrorIs(t, err, os.ErrNotExist)
	require.ErrorContains(t, err, dir)
}

func BenchmarkMap(b *testing.B) {
	for _, rows := range []int{10_000, 1_000_000, 10_000_000} {
		options := Options{SpillDir: b.TempDir()}
		b.Run(fmt.Sprint("rows=", rows), func(b *testing.B) {
			start := time.Now()
			m := load(b, options, rows)
			loading := time.Since(start)
			b.Run("get", func(b *testing.B) {
				keys := make([]string, 1<<16)
				for i := range keys {
					keys[i] = rowKey(rand.IntN(2 * rows))
				}
				for i := 0; b.Loop(); i++ {
					m.Get(keys[i%len(keys)])
				}
				b.ReportMetric(float64(loading.Nanoseconds())/float64(rows), "ns/loaded-row")
			})
			b.Run("change-one-row", func(b *testing.B) {
				for b.Loop() {
					m = put(b, m, rowKey(rand.IntN(rows)))
				}
			})
		})
	}
}
