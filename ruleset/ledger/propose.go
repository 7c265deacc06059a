package ledger

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"

	"rulecast/ruleset"
)

// ErrBadMask means that going on would let events out with no mask where the tables ask for one.
var ErrBadMask = errors.New("a mask rule is bad, and events would go out unmasked: mend it, or set its mode to 'off'")

// A proposal is the verdict on one batch, while it is being reached.
type proposal struct {
	ledger  *Ledger
	checks  Checks
	id      int64
	changes *Changes
	// Of the changes that leave a row other than it was:
	changed    int
	stopsRules bool         // all delete rules or turn them off, which nothing may delay
	touched    map[Key]bool // the held rows among them

	live *ruleset.Set // with all that has been let through so far
	// joined names the groups whose rows share the fate of the changes, oldest first.
	joined []string
	// groupOf names the group that holds one of those rows from now on, if any.
	groupOf func(Key) string
	faults  faults
	// others are the new verdicts on rows of the other groups.
	others map[Key]Entry
}

// Propose gives the verdict on a transaction, as the next batch.
// It returns nil if no row is changed and no held group has become good.
// The batch's Entries can be read until the next Apply has returned.
func (l *Ledger) Propose(changes *Changes, checks Checks) (*RuleBatch, error) {
	if l.set.Batch == 0 {
		return l.ProposeApart(changes, checks)
	}
	p := l.newProposal(changes, checks)
	if p.stopsRules {
		p.joined = nil
	}
	t, err := p.try(p.rows())
	if err != nil {
		return nil, err
	}
	if len(t.faults) == 0 {
		return p.applied(t.set)
	}
	name := strconv.FormatInt(p.id, 10)
	if len(p.joined) > 0 {
		name = p.joined[0]
	}
	p.faults, p.groupOf = t.faults, func(Key) string { return name }
	return p.batch(Rejected), nil
}

// ProposeApart is Propose for changes that are not known to belong together, such as the tables
// at the first start: each bad row is held alone, and the rest go live.
func (l *Ledger) ProposeApart(changes *Changes, checks Checks) (*RuleBatch, error) {
	p := l.newProposal(changes, checks)
	names := map[Key]string{}
	p.groupOf = func(key Key) string { return names[key] }
	// Taking a row out can make others bad.
	for {
		t, err := p.try(func(yield func(Entry) bool) {
			for e := range p.rows() {
				if names[e.Key] == "" && !yield(e) {
					return
				}
			}
		})
		if err != nil {
			return nil, err
		}
		if len(t.faults) == 0 {
			return p.applied(t.set)
		}
		for _, e := range t.rows {
			if fault := t.faults[e.Key]; fault != "" && asksForMask(e) && !checks.NoEvents && !hasMask(p.live.Rule(e.Name)) {
				return nil, fmt.Errorf("%s: %w", faults{e.Key: fault}, ErrBadMask)
			}
		}
		for _, key := range slices.SortedFunc(maps.Keys(t.faults), compareKeys) {
			names[key], p.faults[key] = fmt.Sprintf("%d.%d", p.id, len(names)+1), t.faults[key]
		}
	}
}

func asksForMask(e Entry) bool {
	row, _ := decodeRule(e.After) // as far as it can be read
	return e.Table == Rules && row.Mask != ""
}

func hasMask(rule *ruleset.Rule) bool {
	return rule != nil && rule.Mode == ruleset.Live && len(rule.Masks) > 0
}

func (l *Ledger) newProposal(changes *Changes, checks Checks) *proposal {
	l.compiled = nil
	p := &proposal{
		ledger: l, checks: checks, id: l.set.Batch + 1, changes: changes, stopsRules: true, touched: map[Key]bool{}, live: l.set,
		groupOf: func(Key) string { return "" }, faults: faults{}, others: map[Key]Entry{},
	}
	joined := map[string]bool{}
	for e := range p.changedRows() {
		p.changed++
		p.stopsRules = p.stopsRules && stopsRule(e)
		if was := l.entries[e.Key]; was.Outcome == Held {
			p.touched[e.Key], joined[was.Group] = true, true
		}
	}
	p.joined = slices.SortedFunc(maps.Keys(joined), olderGroup)
	return p
}

func stopsRule(e Entry) bool {
	if e.Table != Rules || e.After == "" {
		return e.Table == Rules
	}
	row, err := decodeRule(e.After)
	return err == nil && row.Mode == ruleset.Off
}

// changedRows yields the rows that the transaction leaves other than they were, as yet without a verdict.
func (p *proposal) changedRows() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for change := range p.changes.All() {
			if was := p.ledger.entry(change.Key); change.Row != was.After && !yield(was.changed(change.Row, p.id)) {
				return
			}
		}
	}
}

// rows yields the changed rows and those of the groups they join, as yet without a verdict.
func (p *proposal) rows() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for e := range p.changedRows() {
			if !yield(e) {
				return
			}
		}
		for _, name := range p.joined {
			for _, e := range p.untouched(name) {
				if !yield(e) {
					return
				}
			}
		}
	}
}

// awaited reports whether a row is held, and this transaction does not settle it.
func (p *proposal) awaited(key Key) bool {
	e := p.ledger.entries[key]
	return p.faults[key] != "" || e.Outcome == Held && e.After != "" && !p.touched[key]
}

// applied lets the changes through, and with them every group that has become good.
func (p *proposal) applied(live *ruleset.Set) (*RuleBatch, error) {
	p.live = live
	released, err := p.recheckGroups()
	if err != nil || p.changed == 0 && !released && p.id > 1 {
		return nil, err
	}
	batch := p.batch(Applied)
	batch.tried = p.live
	return batch, nil
}

func (p *proposal) batch(status Status) *RuleBatch {
	others := slices.SortedFunc(maps.Values(p.others), func(a, b Entry) int { return compareKeys(a.Key, b.Key) })
	entries := func(visit func(Entry) error) error {
		news := func(e Entry) error {
			if was := p.ledger.entries[e.Key]; e.Op == "" && e.Outcome == Held && e.Group == was.Group && e.Error == was.Error {
				return nil
			}
			return visit(e)
		}
		for e := range p.rows() {
			if group := p.groupOf(e.Key); group != "" {
				e = e.held(group, p.faults[e.Key])
			} else {
				e = e.released()
			}
			if err := news(e); err != nil {
				return err
			}
		}
		for _, e := range others {
			if err := news(e); err != nil {
				return err
			}
		}
		return p.changes.err
	}
	return &RuleBatch{ID: p.id, Status: status, Error: p.faults.String(), Entries: entries}
}
