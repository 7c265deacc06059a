package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"rulecast/integration/servers"
)

const (
	// Samples thin out as a run goes on. Asking a broker every 10 ms takes a twentieth of two cores from the engine.
	sampleInterval = 10 * time.Millisecond
	samplesPerRun  = 200
	stallLimit     = 5 * time.Minute
)

// A meter watches an engine from outside, in the same way whichever it is.
type meter struct {
	process *servers.Process
	// progress grows evenly with the output: bytes in files, or offsets in a topic.
	progress func() (int64, error)

	curve   curve
	peakRSS int64
}

// watch samples until the process ends or its progress reaches total.
func (m *meter) watch(ctx context.Context, total int64) error {
	began := time.Now()
	m.curve = curve{{}}
	for moved, ended := began, false; ; {
		m.notePeak()
		done, err := m.progress()
		if err != nil {
			return err
		}
		if done > m.curve.last().done {
			moved = time.Now()
		}
		m.curve = append(m.curve, sample{time.Since(began), max(done, m.curve.last().done)})
		switch {
		case ended || done >= total:
			return nil
		case time.Since(moved) > stallLimit:
			return m.process.Explain(fmt.Errorf("no output for %s", stallLimit))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(max(sampleInterval, time.Since(began)/samplesPerRun)):
		case <-m.process.Done():
			if err := m.process.Wait(); err != nil {
				return m.process.Explain(err)
			}
			ended = true
		}
	}
}

// notePeak reads the kernel's high-water mark while the process lives. The one that wait returns
// would start from this program's own.
func (m *meter) notePeak() {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", m.process.Pid()))
	if _, rest, found := strings.Cut(string(status), "VmHWM:"); found {
		var kiB int64
		if _, err := fmt.Sscan(rest, &kiB); err == nil {
			m.peakRSS = kiB << 10
		}
	}
}

// result is for a process that has ended, and whose output is in tally.
func (m *meter) result(events int, tally *tally) (result, error) {
	if tally.events != events {
		return result{}, m.process.Explain(fmt.Errorf("%d events went in and %d came out", events, tally.events))
	}
	if m.peakRSS == 0 {
		return result{}, errors.New("cannot read peak memory from /proc")
	}
	return result{
		rate: m.curve.warmRate(events), wholeRate: float64(events) / m.curve[m.curve.firstAt(1)].at.Seconds(),
		cpu: m.process.CPU(), peakRSS: m.peakRSS, hits: tally.hits,
	}, nil
}

// A curve is progress over time. It starts at zero and never falls.
type curve []sample

type sample struct {
	at   time.Duration
	done int64
}

func (c curve) last() sample { return c[len(c)-1] }

// warmRate is in events a second over the second half of the output. That leaves out start-up and
// JIT compilation, and the last 1%, which may wait for a final checkpoint. It goes from one sample to
// another, since output comes in steps, between which a line would mislead.
func (c curve) warmRate(events int) float64 {
	last := c.firstAt(0.99)
	from, to := c[min(c.firstAt(0.5), last-1)], c[last]
	return float64(to.done-from.done) / float64(c.last().done) * float64(events) / (to.at - from.at).Seconds()
}

// firstAt returns the first sample that has a share of the final progress.
func (c curve) firstAt(share float64) int {
	return slices.IndexFunc(c, func(s sample) bool { return float64(s.done) >= share*float64(c.last().done) })
}
