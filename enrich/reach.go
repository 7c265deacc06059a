package enrich

import (
	"strings"

	"rulecast/internal/event"
	"rulecast/ruleset"
	"rulecast/ruleset/condition"
)

// everyMember is the field of a mask that covers all members of an object. No rule's mask can have it.
const everyMember = "*"

// narrow returns how the member of that name is masked as a whole (0: not at all), and the masks of what
// is inside it. It goes by dotted names, so "card.number" also covers a member that is spelled so.
func narrow(masks []ruleset.Mask, name string) (whole ruleset.MaskMethod, inside []ruleset.Mask) {
	for _, mask := range masks {
		if mask.Field == name || mask.Field == everyMember {
			whole = max(whole, mask.Method)
		} else if isInside(mask.Field, name) {
			inside = append(inside, ruleset.Mask{Field: mask.Field[len(name)+1:], Method: mask.Method})
		}
	}
	return whole, inside
}

func isInside(field, outer string) bool {
	return len(field) > len(outer) && field[len(outer)] == '.' && strings.HasPrefix(field, outer)
}

// maskOf returns how an expression's value must be masked, or 0. Only a bare field keeps its mask's
// method: the last four characters of something made from a field could be any four of it.
func maskOf(set *ruleset.Set, expr *condition.Expr, masks []ruleset.Mask) ruleset.MaskMethod {
	if len(masks) == 0 {
		return 0
	}
	for _, slot := range expr.Slots {
		if method := maskOfPath(set, set.Path(slot), expr, masks); method != 0 {
			if expr.IsField() {
				return method
			}
			return ruleset.Redact
		}
	}
	return 0
}

// maskOfPath also knows that a lookup's key column repeats what its row was found by.
func maskOfPath(set *ruleset.Set, path event.Path, reader *condition.Expr, masks []ruleset.Mask) ruleset.MaskMethod {
	method := maskOfField(path.String(), masks)
	lookup := set.Lookup(path[0])
	if lookup == nil || lookup.Key == reader { // under its own name, a lookup's key reads the event
		return method
	}
	for _, column := range lookup.Columns {
		if lookup.IsKey(column) && (len(path) == 1 || path[1] == column) {
			method = max(method, maskOf(set, lookup.Key, masks))
		}
	}
	return method
}

// maskOfField returns how a field's value must be masked where it stands outside its event, or 0.
func maskOfField(field string, masks []ruleset.Mask) ruleset.MaskMethod {
	var method ruleset.MaskMethod
	for _, mask := range masks {
		switch {
		case mask.Field == field:
			method = max(method, mask.Method)
		case field == "" || isInside(mask.Field, field) || isInside(field, mask.Field):
			method = max(method, ruleset.Redact)
		}
	}
	return method
}
