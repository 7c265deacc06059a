package index

import "rulecast/internal/event"

// A member is an entry on its way into a segment.
type member struct {
	number    int32
	eventType *string
	tests     []test
}

// groups divide a segment's rules by event type.
type groups struct {
	anyType group
	byType  map[string]*group
}

func newGroups(members []member) groups {
	var anyType []*member
	byType := map[string][]*member{}
	for i := range members {
		if m := &members[i]; m.eventType == nil {
			anyType = append(anyType, m)
		} else {
			byType[*m.eventType] = append(byType[*m.eventType], m)
		}
	}
	gs := groups{anyType: *newGroup(anyType), byType: make(map[string]*group, len(byType))}
	for eventType, members := range byType {
		gs.byType[eventType] = newGroup(members)
	}
	return gs
}

func (gs *groups) search(s *search, eventType event.Value) {
	gs.anyType.search(s)
	var g *group
	if eventType.Kind() == event.Text {
		g = gs.byType[eventType.String()]
	} else if !eventType.IsNull() {
		g = gs.byType[string(eventType.AppendKey(make([]byte, 0, 32)))]
	}
	if g != nil {
		g.search(s)
	}
}

// A group holds each of its rules once: under the field of its most selective test, if it has any.
type group struct {
	unguarded []posting
	fields    []*field
}

func newGroup(members []*member) *group {
	g, fields, crowds := &group{}, map[int]*field{}, countCrowds(members)
	for _, m := range members {
		if len(m.tests) == 0 {
			g.unguarded = append(g.unguarded, posting{noScreen, m.number})
			continue
		}
		first, second := crowds.choose(m.tests)
		if fields[first.slot] == nil {
			fields[first.slot] = &field{slot: first.slot}
			g.fields = append(g.fields, fields[first.slot])
		}
		fields[first.slot].add(first, posting{screen: second, number: m.number})
	}
	for _, f := range g.fields {
		f.seal()
	}
	return g
}

func (g *group) search(s *search) {
	s.take(g.unguarded)
	for _, f := range g.fields {
		f.search(s)
	}
}
