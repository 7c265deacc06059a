package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"rulecast/integration/servers"
)

// A result is one run of an engine over a workload, or the median of several.
type result struct {
	rate      float64 // events a second, warm
	wholeRate float64 // from the start of the process
	cpu       time.Duration
	peakRSS   int64
	hits      map[string]int // by rule
}

func (r result) String() string {
	return fmt.Sprintf("%s warm, %s with start-up, %.1f CPU s, %s", perSecond(r.rate), perSecond(r.wholeRate), r.cpu.Seconds(), mebibytes(float64(r.peakRSS)))
}

// An engine makes one run, with its files and processes in an empty workspace.
type engine struct {
	name string
	run  func(context.Context, *servers.Workspace) (result, error)
}

func (e engine) once(ctx context.Context, label string) (result, error) {
	r, err := inWorkspace(func(w *servers.Workspace) (result, error) { return e.run(ctx, w) })
	if err != nil {
		return result{}, fmt.Errorf("%s, %s: %w", label, e.name, err)
	}
	progress("%s, %s: %s", label, e.name, r)
	return r, nil
}

func inWorkspace[T any](work func(*servers.Workspace) (T, error)) (outcome T, err error) {
	w, err := servers.NewWorkspace("run")
	if err != nil {
		return outcome, err
	}
	outcome, err = work(w)
	return outcome, errors.Join(err, w.Close())
}

// race runs the engines in turn, several times over, and returns each one's medians. Every run has to
// give the same hits. A race that was run before is not run again.
func (b *bench) race(ctx context.Context, label string, runs int, engines ...engine) ([]result, error) {
	if medians, ok := b.medians[label]; ok {
		return medians, nil
	}
	results := make([][]result, len(engines))
	for range runs {
		for i, e := range engines {
			r, err := e.once(ctx, label)
			if err != nil {
				return nil, err
			}
			results[i] = append(results[i], r)
			if err := agree(results[0][0].hits, r.hits); err != nil {
				return nil, fmt.Errorf("%s, the first run of %s and this one of %s: %w", label, engines[0].name, e.name, err)
			}
		}
	}
	for _, all := range results {
		b.medians[label] = append(b.medians[label], result{
			rate:      median(all, func(r result) float64 { return r.rate }),
			wholeRate: median(all, func(r result) float64 { return r.wholeRate }),
			cpu:       median(all, func(r result) time.Duration { return r.cpu }),
			peakRSS:   median(all, func(r result) int64 { return r.peakRSS }),
			hits:      all[0].hits,
		})
	}
	return b.medians[label], nil
}

func agree(a, b map[string]int) error {
	for _, rule := range slices.Concat(slices.Sorted(maps.Keys(a)), slices.Sorted(maps.Keys(b))) {
		if a[rule] != b[rule] {
			return fmt.Errorf("rule %s hits %d and %d times", rule, a[rule], b[rule])
		}
	}
	return nil
}

type number interface{ ~int64 | ~float64 }

func median[T number](results []result, of func(result) T) T {
	values := make([]T, len(results))
	for i, r := range results {
		values[i] = of(r)
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// p99 is the smallest value that 99% do not exceed.
func p99[T cmp.Ordered](values []T) T {
	slices.Sort(values)
	return values[(len(values)*99+99)/100-1]
}

// A tally counts what an engine has really written.
type tally struct {
	events int
	hits   map[string]int
}

func newTally() *tally { return &tally{hits: map[string]int{}} }

func (t *tally) add(tagged []byte) error {
	t.events++
	for _, rest, found := bytes.Cut(tagged, ruleMember); found; _, rest, found = bytes.Cut(rest, ruleMember) {
		id, _, _ := bytes.Cut(rest, []byte(`"`))
		t.hits[string(id)]++
	}
	return nil
}

var ruleMember = []byte(`"rule":"`)
