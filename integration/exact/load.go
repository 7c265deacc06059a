// Package exact streams orders and rule changes whose right outcome is known
// whatever the timing, and checks a pipeline's topics against it.
package exact

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"rulecast/integration/harness"
)

const (
	users, devices = 400, 150
	// No window or cooldown ends during a test, so a key's counts are 1, 2, 3 and so on.
	rules = `INSERT INTO rules (id, expr, alert, cooldown_seconds, mode) VALUES
		('user', 'COUNT(*) OVER (PARTITION BY user_id RANGE INTERVAL 30 DAY PRECEDING) > 0', FALSE, 0, 'live'),
		('device', 'COUNT(*) OVER (PARTITION BY device_id RANGE INTERVAL 30 DAY PRECEDING) > 0', FALSE, 0, 'live'),
		('tenth', 'id % 10 = 0', TRUE, 0, 'live'),
		('once', 'TRUE', TRUE, 2592000, 'live'),
		('heads', 'TRUE', FALSE, 0, 'live'),
		('tails', 'COUNT(*) OVER (PARTITION BY user_id RANGE INTERVAL 20 DAY PRECEDING) > 0', FALSE, 0, 'off')`
	// flip also changes which windows are asked.
	flip = `UPDATE rules SET mode = IF(mode = 'live', 'off', 'live') WHERE id IN ('heads', 'tails')`
)

// An order is placed on a partition that has nothing to do with its keys.
type order struct {
	user, device int
	partition    int32
}

// A Load is the orders of one pipeline.
type Load struct {
	t        testing.TB
	site     *harness.Site
	pipeline *harness.Pipeline
	out      *harness.Reader
	// Partitions is how many the next orders are spread over.
	Partitions atomic.Int32

	mu     sync.Mutex
	random *rand.Rand
	orders []order // by id
}

// New commits the rules by which the orders are checked.
func New(t testing.TB, site *harness.Site, pipeline *harness.Pipeline, seed uint64) *Load {
	site.MustExec(rules)
	l := &Load{t: t, site: site, pipeline: pipeline, out: pipeline.Read(pipeline.Out), random: rand.New(rand.NewPCG(seed, 1))}
	l.Partitions.Store(int32(pipeline.Partitions))
	return l
}

// Send writes n more orders, a millisecond apart in event time.
func (l *Load) Send(n int) {
	l.t.Helper()
	require.NoError(l.t, l.send(n))
}

func (l *Load) send(n int) error {
	const start = 1_800_000_000_000
	records := make([]*kgo.Record, n)
	l.mu.Lock() // until they are written, so that ids rise along each partition
	defer l.mu.Unlock()
	for i := range records {
		o := order{l.random.IntN(users), l.random.IntN(devices), l.random.Int32N(l.Partitions.Load())}
		id := len(l.orders)
		l.orders = append(l.orders, o)
		records[i] = &kgo.Record{
			Partition: o.partition,
			Value:     fmt.Appendf(nil, `{"id":%d,"ts":%d,"user_id":"u%d","device_id":"d%d"}`, id, start+id, o.user, o.device),
		}
	}
	return l.pipeline.Send(l.t.Context(), records...)
}

// Sent returns the number of orders so far.
func (l *Load) Sent() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.orders)
}

// Stream sends orders at about the given rate, and flips two rules five times
// a second, until the returned function is called.
func (l *Load) Stream(perSecond int) (stop func()) {
	ctx, cancel := context.WithCancel(l.t.Context())
	var tasks errgroup.Group
	every := func(period time.Duration, do func() error) {
		tasks.Go(func() error {
			for ticks := time.Tick(period); ; {
				select {
				case <-ctx.Done():
					return nil
				case <-ticks:
				}
				if err := do(); err != nil {
					return err
				}
			}
		})
	}
	every(10*time.Millisecond, func() error { return l.send(perSecond / 100) })
	every(200*time.Millisecond, func() error {
		_, _ = l.site.ExecContext(ctx, flip) // MySQL may be away
		return nil
	})
	l.t.Cleanup(func() { _ = tasks.Wait() })
	return func() {
		l.t.Helper()
		cancel()
		require.NoError(l.t, tasks.Wait())
	}
}

// AwaitJudged waits until as many orders are in the output as have been sent.
func (l *Load) AwaitJudged() {
	l.t.Helper()
	l.out.Await(l.Sent())
}
