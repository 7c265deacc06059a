package feed

import (
	"context"
	"log/slog"
	"math"
	"time"

	"golang.org/x/sync/errgroup"

	"rulecast/cdc"
	"rulecast/internal/pause"
	"rulecast/ruleset/feed/mirror"
	"rulecast/ruleset/history"
	"rulecast/ruleset/ledger"
)

const (
	// restFactor keeps each chore that grows with the tables to a fiftieth of one core.
	restFactor = 50
	// longestRulesRest leaves the rest of a minute for finding and recording a difference.
	longestRulesRest = 30 * time.Second
	// longestPacing bounds how much longer a survey takes for going gently.
	longestPacing = 5 * time.Second
	// mendAttempts bounds how often a snapshot may lose to other instances before the stream goes on.
	mendAttempts = 5
)

// An audit finds the changes that the binlog does not show, with no lock and no pause in the stream.
//
// A survey digests the table as of some moment. If all is well, the follower's own digest was the
// same at some point between the start of the survey and the position at which it ended.
type audit struct {
	digest      func() uint64
	survey      func(context.Context) (digest uint64, upTo cdc.Position, err error)
	mend        func(context.Context) error
	longestRest time.Duration

	due     time.Time
	passed  map[uint64]bool // the follower's digests since the survey began; nil between surveys
	results chan surveyed
	result  *surveyed
	suspect bool // the last survey differed
}

type surveyed struct {
	digest uint64
	upTo   cdc.Position
	err    error
	took   time.Duration
	ended  time.Time
}

func (f *follower) audit(ctx context.Context, group *errgroup.Group) error {
	c := &f.chores
	if c.rules == nil {
		c.rules = &audit{
			digest: func() uint64 { return f.ledger.Digest() }, survey: f.surveyRules, mend: f.mendRules,
			longestRest: longestRulesRest, due: time.Now().Add(f.options.CompareEvery / 3),
		}
	}
	lookups := map[*mirror.Mirror]*audit{}
	for _, m := range f.mirrors.Live() {
		if lookups[m] = c.lookups[m]; lookups[m] == nil {
			lookups[m] = &audit{
				digest: m.Digest, survey: m.Survey, longestRest: math.MaxInt64, due: time.Now().Add(f.options.CompareEvery),
				mend: func(ctx context.Context) error {
					f.unpublished = true
					return f.mirrors.Reload(ctx, m)
				},
			}
		}
		if m.Locked() {
			lookups[m].due = time.Time{}
		}
	}
	c.lookups = lookups
	for _, a := range lookups {
		if err := f.advance(ctx, group, a); err != nil {
			return err
		}
	}
	return f.advance(ctx, group, c.rules)
}

// advance takes an audit's next step, if it is time.
func (f *follower) advance(ctx context.Context, group *errgroup.Group, a *audit) error {
	if a.passed == nil {
		if time.Now().After(a.due) {
			a.begin(ctx, group)
		}
		return nil
	}
	if a.result == nil {
		select {
		case result := <-a.results:
			a.result = &result
		default:
			return nil
		}
	}
	r := a.result
	agrees := r.err != nil || a.passed[r.digest]
	// A stream that is down for good must not keep the tables from being read.
	silent := min(time.Since(f.heardAt), time.Since(r.ended)) > 10*time.Second
	if !agrees && !f.position.Covers(r.upTo) && !silent {
		return nil
	}
	a.passed, a.result = nil, nil
	if r.err != nil {
		slog.Debug("cannot compare with the tables; retrying", "error", r.err.Error())
		return nil
	}
	// Where the follower has itself skipped ahead by reading the table, one survey can differ for nothing.
	if a.suspect = !agrees && !a.suspect; a.suspect {
		a.begin(ctx, group)
		return nil
	}
	if !agrees {
		if err := a.mend(ctx); err != nil {
			return err
		}
	}
	a.due = time.Now().Add(max(f.options.CompareEvery, min(restFactor*r.took, a.longestRest)))
	return nil
}

func (a *audit) begin(ctx context.Context, group *errgroup.Group) {
	results := make(chan surveyed, 1)
	a.passed, a.results = map[uint64]bool{a.digest(): true}, results
	group.Go(func() error {
		started := time.Now()
		digest, upTo, err := a.survey(ctx)
		results <- surveyed{digest, upTo, err, time.Since(started), time.Now()}
		return nil
	})
}

func (a *audit) note() {
	if a != nil && a.passed != nil {
		a.passed[a.digest()] = true
	}
}

// noteDigests must follow every change to the Ledger or a mirror.
func (f *follower) noteDigests() {
	f.chores.rules.note()
	for _, a := range f.chores.lookups {
		a.note()
	}
}

// surveyRules runs beside the follower, and so touches none of its state.
func (f *follower) surveyRules(ctx context.Context) (digest uint64, upTo cdc.Position, err error) {
	pacing, cancel := context.WithTimeout(ctx, longestPacing)
	defer cancel()
	pacer := pause.NewPacer(pacing)
	span, err := f.source.Scan(ctx, f.rules.all(), f.rules.each(func(row ledger.Change) {
		digest += row.Row.Hash()
		pacer.Step()
	}))
	return digest, span.To, err
}

func (f *follower) mendRules(ctx context.Context) error {
	if err := f.adoptAll(ctx); err != nil {
		return err
	}
	attempts := 0
	origin := history.Origin{Gap: true, Reason: "a gap: the tables have changes that the binlog does not show"}
	return f.reread(ctx, origin, func() bool {
		attempts++
		return attempts > mendAttempts
	})
}
