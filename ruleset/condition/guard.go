package condition

import "rulecast/internal/event"

// A Guard is what one of a condition's top-level conjuncts needs of one field. It has either Equals,
// or Prefixes, or a range. If the field is NULL, or event.Compare with each constant succeeds and
// misses, the condition does not hold and has no error, so an index may skip it.
type Guard struct {
	Slot     int
	Equals   []event.Value // the field equals one of these
	Min, Max event.Value   // it is within these, inclusive; NULL leaves that side open
	Prefixes []string      // its String starts with one of these
}

func comparisonGuard(slot int, r relation, constant event.Value) *Guard {
	switch {
	case constant.IsNull() || r == less|greater:
		return nil
	case r == equal:
		return &Guard{Slot: slot, Equals: []event.Value{constant}}
	case r&greater != 0:
		return &Guard{Slot: slot, Min: constant}
	default:
		return &Guard{Slot: slot, Max: constant}
	}
}

func rangeGuard(slot int, low, high event.Value) *Guard {
	if low.IsNull() || low.Kind() != high.Kind() {
		return nil
	}
	return &Guard{Slot: slot, Min: low, Max: high}
}

func prefixGuard(operand term, prefixes ...string) *Guard {
	if !operand.isField || len(prefixes) == 0 || prefixes[0] == "" {
		return nil
	}
	return &Guard{Slot: operand.slot, Prefixes: prefixes}
}

// eitherGuard returns a Guard that passes whatever one of the alternatives' does, or nil.
func eitherGuard(alternatives []term) *Guard {
	var union Guard
	equalities, prefixes := 0, 0
	for i, t := range alternatives {
		if t.guard == nil || i > 0 && t.guard.Slot != union.Slot {
			return nil
		}
		union.Slot = t.guard.Slot
		union.Equals = append(union.Equals, t.guard.Equals...)
		union.Prefixes = append(union.Prefixes, t.guard.Prefixes...)
		equalities += min(len(t.guard.Equals), 1)
		prefixes += min(len(t.guard.Prefixes), 1)
	}
	switch {
	case equalities == len(alternatives) || prefixes == len(alternatives):
		return &union
	case prefixes > 0:
		return nil
	default:
		return hull(alternatives)
	}
}

// hull returns the smallest range around ranges and values that are all numbers, or nil.
func hull(alternatives []term) *Guard {
	var ends []event.Value
	openBelow, openAbove := false, false
	for _, t := range alternatives {
		if ends = append(ends, t.guard.Equals...); t.guard.Equals == nil {
			ends = append(ends, t.guard.Min, t.guard.Max)
			openBelow, openAbove = openBelow || t.guard.Min.IsNull(), openAbove || t.guard.Max.IsNull()
		}
	}
	if openBelow && openAbove {
		return nil
	}
	g := &Guard{Slot: alternatives[0].guard.Slot}
	for _, end := range ends {
		if end.IsNull() {
			continue
		}
		if end.Kind() != event.Number {
			return nil
		}
		if order, _ := event.Compare(end, g.Min); !openBelow && (order < 0 || g.Min.IsNull()) {
			g.Min = end
		}
		if order, _ := event.Compare(end, g.Max); !openAbove && order > 0 {
			g.Max = end
		}
	}
	return g
}
