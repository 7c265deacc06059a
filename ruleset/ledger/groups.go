package ledger

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
)

// A group is held rows that go live together or not at all.
type group struct {
	keys map[Key]struct{}
	// hopeless remembers that a row is bad whatever else is live, until the group changes.
	hopeless bool
}

// olderGroup orders names, which start with the number of the batch that made the group.
func olderGroup(a, b string) int {
	x, _ := strconv.ParseFloat(a, 64)
	y, _ := strconv.ParseFloat(b, 64)
	return cmp.Or(cmp.Compare(x, y), cmp.Compare(a, b))
}

// untouched returns the rows of a group that the transaction leaves as they are, as yet without a verdict.
func (p *proposal) untouched(group string) []Entry {
	var rows []Entry
	for _, key := range slices.SortedFunc(maps.Keys(p.ledger.groups[group].keys), compareKeys) {
		if !p.touched[key] {
			rows = append(rows, p.ledger.entries[key].reopened())
		}
	}
	return rows
}

// recheckGroups goes on for as long as groups go live, because one may be what another waits for.
func (p *proposal) recheckGroups() (released bool, err error) {
	touched := map[string]bool{}
	for key := range p.touched {
		touched[p.ledger.entries[key].Group] = true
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
			switch {
			case good:
				p.live, released, again = t.set, true, true
			case !t.hopeless:
				left = append(left, name)
			case !touched[name]:
				p.ledger.groups[name].hopeless = true
			}
		}
		waiting = left
	}
	return released, nil
}
