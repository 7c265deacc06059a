package heap

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestRoomFollowsWhatIsScanned(t *testing.T) {
	require.Equal(t, 100, percent(0, leastRoom))
	require.Equal(t, 100, percent(1<<30, 1<<30))
	require.Equal(t, 50, percent(1<<30, 512<<20))
	require.Equal(t, 10, percent(64<<30, 1<<20))
}

func TestRoomFollowsTheGarbage(t *testing.T) {
	room := nextRoom(0, 1<<30)
	require.EqualValues(t, mostRoom, room)
	require.EqualValues(t, 48<<20, nextRoom(room, 0), "one quiet moment")
	for range 10 {
		room = nextRoom(room, 0)
	}
	require.EqualValues(t, leastRoom, room)
}

func TestStateWithoutPointersGetsLittleRoom(t *testing.T) {
	t.Setenv("GOGC", "")
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	state := make([]byte, 512<<20)
	runtime.GC()

	ctx, stop := context.WithCancel(t.Context())
	var pacing sync.WaitGroup
	pacing.Go(func() { Pace(ctx) })
	defer pacing.Wait()
	defer stop()
	require.Eventually(t, func() bool {
		sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64() == leastPercent
	}, time.Minute, 10*time.Millisecond)
	runtime.KeepAlive(state)
}
