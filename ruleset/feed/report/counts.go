package report

import (
	"context"
	"slices"
	"strings"

	"rulecast/ruleset"
)

// counts has what has been written of each rule's Counters. A rule gets new ones when it is
// deleted and inserted again, or when the rules are loaded afresh; the old ones are kept until
// events still under way have stopped adding to them.
type counts map[*ruleset.Counters]*count

type count struct {
	rule         string
	hits, errors int64
	retired      bool // the Counters have left the Set
	idleRounds   int  // since they were retired, or grew
}

const roundsKept = 10

type increment struct {
	count        *count
	hits, errors int64
	lastHit      int64
}

// replace follows one rule's change. Either side may be nil.
func (c counts) replace(was, is *ruleset.Rule) {
	if was != nil {
		c[was.Counters].retired, c[was.Counters].idleRounds = true, 0
	}
	if is != nil {
		if c[is.Counters] == nil {
			c[is.Counters] = &count{rule: is.ID}
		}
		c[is.Counters].retired = false
	}
}

func (r *Reporter) writeCounts(ctx context.Context) error {
	var increments []increment
	for counters, c := range r.counts {
		next := increment{count: c, hits: counters.Hits.Load() - c.hits, errors: counters.Errors.Load() - c.errors}
		if next.hits > 0 {
			next.lastHit = counters.LastHit.Load()
		}
		if c.idleRounds++; next.hits > 0 || next.errors > 0 {
			increments, c.idleRounds = append(increments, next), 0
		} else if c.retired && c.idleRounds > roundsKept {
			delete(r.counts, counters)
		}
		r.pace.Step()
	}
	// Instances that lock rows in the same order cannot deadlock.
	slices.SortFunc(increments, func(a, b increment) int { return strings.Compare(a.count.rule, b.count.rule) })
	return upsert(ctx, r, "rule_stats (id, hits, errors, last_hit_at)",
		"hits = hits + VALUES(hits), errors = errors + VALUES(errors), last_hit_at = COALESCE(VALUES(last_hit_at), last_hit_at)",
		increments,
		func(i increment) []any { return []any{i.count.rule, i.hits, i.errors, timestamp(i.lastHit)} },
		func(i increment) { i.count.hits, i.count.errors = i.count.hits+i.hits, i.count.errors+i.errors })
}
