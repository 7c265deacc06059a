package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"rulecast/integration/servers"
)

const (
	stateGauge = "rulecast_state_memory_bytes"
	// denseEvents span 50 minutes.
	denseEvents = 3_000_000
)

// bigState packs the events into less time than the longest window, and spreads them over 20 times
// the users. Flink keeps all its memory; rulecast gets a fifth of what its state would take.
func (b *bench) bigState(ctx context.Context) error {
	spec := b.usualSpec()
	spec.Dense, spec.Users, spec.Events = true, 20*spec.Users, min(spec.Events, denseEvents)
	f := b.fixture(spec)
	state, err := b.stateSize(ctx, f)
	if err != nil {
		return err
	}
	o := b.heapFlink()
	o.HeapMiB *= 2 // for a timer per key
	label := fmt.Sprintf("the same with %s of state, five times --memory", mebibytes(state))
	return b.rocksDBRace(ctx, label, f, o, "--memory", fmt.Sprintf("%.0f", state/5))
}

// stateSize is the most that rulecast reports during a run in which all state fits in memory.
func (b *bench) stateSize(ctx context.Context, f *fixture) (most float64, err error) {
	addr, err := servers.FreeAddr()
	if err != nil {
		return 0, err
	}
	whileRunning, ended := context.WithCancel(ctx)
	var group errgroup.Group
	group.Go(func() error {
		for ; whileRunning.Err() == nil; time.Sleep(100 * time.Millisecond) {
			most = max(most, gauge("http://"+addr.String()+"/metrics", stateGauge))
		}
		return nil
	})
	_, err = b.runOnKafka(f, "--memory", "16GiB", "--http", addr.String()).once(ctx, "all state in memory")
	ended()
	if err = errors.Join(err, group.Wait()); err == nil && most == 0 {
		err = errors.New("rulecast never reported " + stateGauge)
	}
	return most, err
}

// gauge is zero if it cannot be had.
func gauge(url, name string) (value float64) {
	response, err := (&http.Client{Timeout: time.Second}).Get(url)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body)
	_, rest, _ := strings.Cut(string(page), "\n"+name+" ")
	_, _ = fmt.Sscan(rest, &value)
	return value
}
