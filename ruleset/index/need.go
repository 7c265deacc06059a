package index

import (
	"slices"

	"rulecast/ruleset/condition"
)

// A need is a Guard with its tests prepared. One that has nothing never misses.
type need struct {
	test     *test
	all, any []need
}

// needOf joins ranges on one subject, so that `a > 1 AND a < 5` is as selective as BETWEEN.
func needOf(guard *condition.Guard) (n need) {
	if guard == nil {
		return n
	}
	if guard.All == nil && guard.Any == nil {
		return need{test: newTest(guard)}
	}
	for _, g := range guard.Any {
		n.any = append(n.any, needOf(g))
	}
	for _, g := range guard.All {
		part := needOf(g)
		if at := slices.IndexFunc(n.all, part.joins); at >= 0 {
			n.all[at].test.narrow(part.test)
		} else {
			n.all = append(n.all, part)
		}
	}
	return n
}

func (n need) joins(other need) bool {
	a, b := n.test, other.test
	return a != nil && b != nil && a.subject == b.subject && a.class == b.class && a.class != prefixes && !a.hasKeys() && !b.hasKeys()
}

func (n need) eachTest(visit func(*test)) {
	if n.test != nil {
		visit(n.test)
	}
	for _, part := range slices.Concat(n.all, n.any) {
		part.eachTest(visit)
	}
}
