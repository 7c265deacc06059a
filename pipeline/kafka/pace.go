package kafka

import (
	"context"
	"math"
	"slices"
	"time"

	"rulecast/pipeline/kafka/cluster"
	"rulecast/pipeline/kafka/group"
	"rulecast/pipeline/kafka/outbox"
	"rulecast/ruleset"
)

const (
	// pacePoll is how often an instance that is ahead looks whether the others have come closer.
	pacePoll = 4 * time.Millisecond
	// A record is backlog once it has waited this long. Live partitions always
	// have some that are newer, and must not wait for each other's clocks.
	backlogAge = time.Second
	// minSkew lets a backlog be read many times faster than it was written: each skew takes a commit.
	minSkew = time.Second
	// probation is how many events show that an input is keyed by the only window key.
	probation = 1000

	unlimited = math.MaxInt64
)

// A pace keeps an instance from reading a backlog far ahead of the others in
// event time. It learns how far they are from the group's offsets. The one
// that is furthest behind never waits, so all move on.
type pace struct {
	*session
	others []cluster.Partition
	read   int

	backlog cluster.Offsets // where the others' partitions ended at noted
	noted   time.Time
	slowest int64 // the event time of those that are not yet there

	set  *ruleset.Set
	skew int64
}

func newPace(s *session) *pace {
	others := slices.DeleteFunc(s.topics.in.Partitions()[:s.Total], func(p cluster.Partition) bool { return slices.Contains(s.Partitions, p.Index) })
	return &pace{session: s, others: others, slowest: unlimited}
}

// limit returns the event time up to which records may be read, given that of the next.
func (p *pace) limit(ctx context.Context, next int64) (int64, error) {
	set := p.options.Rules.Current()
	if len(p.others) == 0 || !p.shuffled.Load() && (len(set.Series) == 0 || p.read >= probation) {
		return unlimited, nil
	}
	if set != p.set {
		p.set, p.skew = set, p.skewOf(set).Microseconds()
	}
	if p.slowest < next-p.skew {
		if err := p.look(ctx); err != nil {
			return 0, err
		}
	}
	if p.slowest == unlimited && time.Since(p.noted) >= backlogAge {
		var err error
		if p.backlog, err = p.client.StableEnds(ctx, p.others); err != nil {
			return 0, err
		}
		p.noted = time.Now()
		if err := p.look(ctx); err != nil {
			return 0, err
		}
	}
	return min(p.slowest, unlimited-p.skew) + p.skew, nil
}

func (p *pace) skewOf(set *ruleset.Set) time.Duration {
	if p.options.MaxSkew > 0 {
		return p.options.MaxSkew
	}
	skew := p.options.Lateness / 2
	for _, series := range set.Series {
		for _, measure := range series.Measures {
			skew = min(skew, measure.Length/10)
		}
	}
	return max(skew, minSkew)
}

func (p *pace) look(ctx context.Context) error {
	commits, err := group.Latest(ctx, p.client, p.Group, p.others)
	if err != nil {
		return err
	}
	p.slowest = unlimited
	for _, partition := range p.others {
		position, err := outbox.ParsePosition(commits[partition])
		if err != nil {
			return err
		}
		if slices.ContainsFunc(position.Pending, func(span outbox.Span) bool { return span.Remote }) {
			p.unsettled.Store(settleAfter) // they are before position.Time, and may not be counted yet
		}
		if position.Asked() < p.backlog[partition] {
			p.slowest = min(p.slowest, position.Time)
		}
	}
	return nil
}
