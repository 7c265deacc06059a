package pause

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAWaitTellsWhetherItsContextLasted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	woken := make(chan struct{})
	close(woken)
	assert.True(t, For(ctx, 0))
	assert.True(t, Until(ctx, woken, time.Hour))
	cancel()
	assert.False(t, For(ctx, time.Hour))
}

// The clock is synctest's, so nothing really waits.
func TestAPacerRestsAfterEachSliceUntilItsContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		pacer, began := NewPacer(ctx), time.Now()
		work := func(slices int) {
			for range 2 * slices {
				For(t.Context(), slice/2)
				pacer.Step()
			}
		}
		work(3)
		cancel()
		work(4)
		assert.Equal(t, 7*slice, pacer.Worked())
		assert.Equal(t, 7*slice+3*rest, time.Since(began))
	})
}
