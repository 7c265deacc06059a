package index

import "rulecast/internal/event"

// A member is an entry on its way into a segment.
type member[T comparable] struct {
	item      T
	number    int32
	eventType *string
	need      need
}

// groups divide a segment's rules by event type.
type groups[T comparable] struct {
	anyType group[T]
	byType  map[string]*group[T]
}

func newGroups[T comparable](members []member[T]) groups[T] {
	var anyType []*member[T]
	byType := map[string][]*member[T]{}
	for i := range members {
		if m := &members[i]; m.eventType == nil {
			anyType = append(anyType, m)
		} else {
			byType[*m.eventType] = append(byType[*m.eventType], m)
		}
	}
	gs := groups[T]{anyType: *newGroup(anyType), byType: make(map[string]*group[T], len(byType))}
	for eventType, members := range byType {
		gs.byType[eventType] = newGroup(members)
	}
	return gs
}

// of returns the group of the rules that name an event's type, or nil.
func (gs *groups[T]) of(eventType event.Value) *group[T] {
	switch {
	case eventType.Kind() == event.Text:
		return gs.byType[eventType.String()]
	case eventType.IsNull():
		return nil
	}
	return gs.byType[string(eventType.AppendKey(make([]byte, 0, 32)))]
}

func (gs *groups[T]) search(s *search[T], eventType event.Value) {
	gs.anyType.search(s)
	if g := gs.of(eventType); g != nil {
		g.search(s)
	}
}

// A group holds each of its rules under the subjects of its plan.
type group[T comparable] struct {
	unguarded []posting[T]
	fields    []*field[T]
	large     []largeTable[T]
}

func newGroup[T comparable](members []*member[T]) *group[T] {
	g, fields, crowds := &group[T]{}, map[subject]*field[T]{}, countCrowds(members)
	for _, m := range members {
		ways := crowds.plan(m.need).ways
		p := posting[T]{screen: noScreen, item: m.item, number: m.number, repeats: len(ways) > 1}
		if ways == nil {
			g.unguarded = append(g.unguarded, p)
		}
		for _, w := range ways {
			f := fields[w.test.subject]
			if f == nil {
				f = &field[T]{slot: w.test.subject.slot, expr: w.test.expr}
				fields[w.test.subject], g.fields = f, append(g.fields, f)
			}
			p.screen = w.screen
			f.add(w.test, p)
		}
	}
	for _, f := range g.fields {
		f.seal()
		g.large = appendLargeTables(g.large, f)
	}
	return g
}

func (g *group[T]) search(s *search[T]) {
	s.take(g.unguarded)
	for _, f := range g.fields {
		f.search(s)
	}
}
