package statuspage

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"rulecast/ruleset"
)

const (
	sampleEvery = 5 * time.Second
	samples     = 60

	// Of the plot's viewBox in page.html, less room for the line's width.
	plotStep, plotHeight = 2, 22
)

// rates keeps the recent hits of this instance, for the rules that had any.
type rates struct {
	mu     sync.Mutex
	byRule map[*ruleset.Counters]*trace
}

type trace struct {
	sampled int64           // the rule's hits at the last sample
	hits    [samples]uint32 // between samples, oldest first
}

func (r *rates) sample(set *ruleset.Set) {
	if set == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	kept := make(map[*ruleset.Counters]*trace, len(r.byRule))
	for rule := range set.Rules() {
		total := rule.Counters.Hits.Load()
		if total == 0 {
			continue
		}
		t := r.byRule[rule.Counters]
		if t == nil {
			t = new(trace)
		}
		copy(t.hits[:], t.hits[1:])
		t.hits[samples-1], t.sampled = uint32(total-t.sampled), total
		kept[rule.Counters] = t
	}
	r.byRule = kept
}

// A plot is a rule's hit rate as a line, scaled to its peak.
type plot struct {
	Points string
	Peak   string // hits a second; empty without any
}

func (r *rates) plot(set *ruleset.Set, id string) plot {
	var hits [samples]uint32
	if set != nil && set.Rule(id) != nil {
		r.mu.Lock()
		if t := r.byRule[set.Rule(id).Counters]; t != nil {
			hits = t.hits
		}
		r.mu.Unlock()
	}
	peak := float64(slices.Max(hits[:]))
	var points strings.Builder
	for i, n := range hits {
		fmt.Fprintf(&points, "%d,%.1f ", i*plotStep, 1+plotHeight*(1-float64(n)/max(peak, 1)))
	}
	p := plot{Points: points.String()}
	if peak > 0 {
		p.Peak = humanize.CommafWithDigits(peak/sampleEvery.Seconds(), 1)
	}
	return p
}
