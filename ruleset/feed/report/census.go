package report

import "rulecast/ruleset"

// A census counts the rules that name each event type and each list.
// It follows the changes, so that a round need not read every rule.
type census struct {
	set          *ruleset.Set // that has been counted
	types, lists map[string]int
}

// add counts a rule, which may be nil, once more or once less.
func (c *census) add(rule *ruleset.Rule, n int) {
	if rule == nil {
		return
	}
	if rule.EventType != nil {
		addTo(c.types, *rule.EventType, n)
	}
	if rule.Mode != ruleset.Off {
		for _, list := range rule.Condition.Lists {
			addTo(c.lists, list, n)
		}
	}
}

func addTo(names map[string]int, name string, n int) {
	if names[name] += n; names[name] == 0 {
		delete(names, name)
	}
}

// follow brings the census and the counts to a Set.
func (r *Reporter) follow(set *ruleset.Set) {
	for was, is := range ruleset.DiffRules(r.census.set, set) {
		r.census.add(was, -1)
		r.census.add(is, 1)
		r.counts.replace(was, is)
		r.pace.Step()
	}
	r.census.set = set
}
