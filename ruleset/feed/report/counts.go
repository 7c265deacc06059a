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
	idleRounds   int // since the Counters were last in the Set, or grew
}

const roundsKept = 10

type increment struct {
	count        *count
	hits, errors int64
	lastHit      int64
}

func (c counts) watch(set *ruleset.Set) {
	for rule := range set.Rules() {
		if c[rule.Counters] == nil {
			c[rule.Counters] = &count{rule: rule.ID}
		}
		c[rule.Counters].idleRounds = 0
	}
}

func (r *Reporter) writeCounts(ctx context.Context, set *ruleset.Set) error {
	r.counts.watch(set)
	var increments []increment
	for counters, c := range r.counts {
		next := increment{count: c, hits: counters.Hits.Load() - c.hits, errors: counters.Errors.Load() - c.errors}
		if next.hits > 0 {
			next.lastHit = counters.LastHit.Load()
		}
		if c.idleRounds++; next.hits > 0 || next.errors > 0 {
			increments, c.idleRounds = append(increments, next), 0
		} else if c.idleRounds > roundsKept {
			delete(r.counts, counters)
		}
	}
	// Instances that lock rows in the same order cannot deadlock.
	slices.SortFunc(increments, func(a, b increment) int { return strings.Compare(a.count.rule, b.count.rule) })
	return upsert(ctx, r.db, "rule_stats (id, hits, errors, last_hit_at)",
		"hits = hits + VALUES(hits), errors = errors + VALUES(errors), last_hit_at = COALESCE(VALUES(last_hit_at), last_hit_at)",
		increments,
		func(i increment) []any { return []any{i.count.rule, i.hits, i.errors, timestamp(i.lastHit)} },
		func(i increment) { i.count.hits, i.count.errors = i.count.hits+i.hits, i.count.errors+i.errors })
}
