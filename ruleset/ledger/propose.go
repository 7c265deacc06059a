package ledger

import (
	"cmp"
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
	changes []Change // net, and so sorted

	live *ruleset.Set // with all that has been let through so far
	// joined names the groups whose rows share the fate of the changes, oldest first.
	joined []string
	// groupOf names the group that holds one of those rows from now on, if any.
	groupOf func(Key) string
	faults  faults
	// others are the new verdicts on rows of the other groups.
	others map[Key]Entry
}

// Propose gives the verdict on a transaction, as the next batch. It takes over changes, which are in
// the order they were made. It returns nil if no row is changed and no held group has become good.
// The batch's Entries can be read until the next Apply has returned.
func (l *Ledger) Propose(changes []Change, checks Checks) (*RuleBatch, error) {
	if l.set.Batch == 0 {
		return l.ProposeApart(changes, checks)
	}
	p := l.newProposal(changes, checks)
	if p.onlyStopsRules() {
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
func (l *Ledger) ProposeApart(changes []Change, checks Checks) (*RuleBatch, error) {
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
			if fault := t.faults[e.Key]; fault != "" && asksForMask(e) && !hasMask(p.live.Rule(e.Name)) {
				return nil, fmt.Errorf("%s: %w", faults{e.Key: fault}, ErrBadMask)
			}
		}
		for _, key := range slices.SortedFunc(maps.Keys(t.faults), compareKeys) {
			names[key], p.faults[key] = fmt.Sprintf("%d.%d", p.id, len(names)+1), t.faults[key]
		}
	}
}

func asksForMask(e Entry) bool {
	row, _ := decode[ruleset.RuleRow](e.After) // as far as it can be read
	return e.Table == Rules && row.Mask != ""
}

func hasMask(rule *ruleset.Rule) bool {
	return rule != nil && rule.Mode == ruleset.Live && len(rule.Masks) > 0
}

func (l *Ledger) newProposal(changes []Change, checks Checks) *proposal {
	l.compiled = nil
	p := &proposal{
		ledger: l, checks: checks, id: l.set.Batch + 1, changes: l.net(changes), live: l.set,
		groupOf: func(Key) string { return "" }, faults: faults{}, others: map[Key]Entry{},
	}
	joined := map[string]bool{}
	for _, change := range p.changes {
		if e := l.entries[change.Key]; e.Outcome == Held {
			joined[e.Group] = true
		}
	}
	p.joined = slices.SortedFunc(maps.Keys(joined), olderGroup)
	return p
}

// olderGroup orders names, which start with the number of the batch that made the group.
func olderGroup(a, b string) int {
	x, _ := strconv.ParseFloat(a, 64)
	y, _ := strconv.ParseFloat(b, 64)
	return cmp.Or(cmp.Compare(x, y), cmp.Compare(a, b))
}

// onlyStopsRules reports whether the transaction is one that nothing may delay.
func (p *proposal) onlyStopsRules() bool {
	return !slices.ContainsFunc(p.changes, func(change Change) bool {
		if change.Key.Table != Rules || change.Row == "" {
			return change.Key.Table != Rules
		}
		row, err := decode[ruleset.RuleRow](change.Row)
		return err != nil || row.Mode != ruleset.Off
	})
}

// rows yields the changed rows and those of the groups they join, as yet without a verdict.
func (p *proposal) rows() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for _, change := range p.changes {
			if !yield(p.ledger.entry(change.Key).changed(change.Row, p.id)) {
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

// untouched returns the rows of a group that the transaction leaves as they are, as yet without a verdict.
func (p *proposal) untouched(group string) []Entry {
	var rows []Entry
	for _, key := range slices.SortedFunc(maps.Keys(p.ledger.groups[group].keys), compareKeys) {
		if !p.touches(key) {
			rows = append(rows, p.ledger.entries[key].reopened())
		}
	}
	return rows
}

func (p *proposal) touches(key Key) bool {
	_, found := slices.BinarySearchFunc(p.changes, key, func(c Change, key Key) int { return compareKeys(c.Key, key) })
	return found
}

// awaited reports whether a row is held, and this transaction does not settle it.
func (p *proposal) awaited(key Key) bool {
	e := p.ledger.entries[key]
	return p.faults[key] != "" || e.Outcome == Held && e.After != "" && !p.touches(key)
}

// applied lets the changes through, and with them every group that has become good.
func (p *proposal) applied(live *ruleset.Set) (*RuleBatch, error) {
	p.live = live
	released, err := p.recheckGroups()
	if err != nil || len(p.changes) == 0 && !released && p.id > 1 {
		return nil, err
	}
	return p.batch(Applied), nil
}

// recheckGroups goes on for as long as groups go live, because one may be what another waits for.
func (p *proposal) recheckGroups() (released bool, err error) {
	touched := map[string]bool{}
	for _, change := range p.changes {
		touched[p.ledger.entries[change.Key].Group] = true
	}
	var waiting []string
	for name, g := range p.ledger.groups {
		if touched[name] && len(p.joined) == 0 || !touched[name] && !g.hopeless {
			waiting = append(waiting, name)
		}
	}
	slices.SortFunc(waiting, olderGroup)

	for again := true; again; {
		again = false
		var left []string
		for _, name := range waiting {
			rows := p.untouched(name)
			t, err := p.try(slices.Values(rows))
			if err != nil {
				return false, err
			}
			good := len(t.faults) == 0
			for _, e := range rows {
				if p.others[e.Key] = e.held(name, t.faults[e.Key]); good {
					p.others[e.Key] = e.released()
				}
			}
			if good {
				p.live, released, again = t.set, true, true
			} else if !t.hopeless {
				left = append(left, name)
			} else if !touched[name] {
				p.ledger.groups[name].hopeless = true
			}
		}
		waiting = left
	}
	return released, nil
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
		return nil
	}
	return &RuleBatch{ID: p.id, Status: status, Error: p.faults.String(), Entries: entries}
}
