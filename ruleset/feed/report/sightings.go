package report

import (
	"cmp"
	"context"
	"slices"

	"rulecast/ruleset"
)

// A subject is a field or a type that rules expect events to have.
type subject struct {
	Kind string `db:"kind"`
	Name string `db:"name"`
}

const (
	fieldKind = "field"
	typeKind  = "type"
)

func field(set *ruleset.Set, slot int) subject {
	const columnSize = 720
	name := []rune(set.Path(slot).String())
	return subject{fieldKind, string(name[:min(len(name), columnSize)])}
}

type sighting struct {
	subject
	Seen bool `db:"seen"`
}

// sightings go through MySQL, so that an instance does not warn of what only others get to see.
type sightings struct {
	known map[subject]bool // as in rule_sightings: absent if nobody has looked yet
	// since has the number of events that had passed before a field was looked for.
	since  map[subject]int64
	events int64 // at the last report
}

func (s *sightings) missing(of subject) bool {
	seen, looked := s.known[of]
	return looked && !seen
}

func (r *Reporter) shareSightings(ctx context.Context, set *ruleset.Set) error {
	traffic, s := r.options.Traffic, &r.sightings
	if traffic == nil {
		return nil
	}
	events, unsettled := traffic.Events(), false
	var news []sighting
	look := func(at subject, seen bool, since int64) {
		if s.known[at] {
			return
		}
		unsettled = true
		if seen || !s.missing(at) && events > since {
			news = append(news, sighting{at, seen})
		}
	}
	for _, f := range set.Fields() {
		at := field(set, f.Slot)
		if _, watched := s.since[at]; !watched {
			s.since[at] = s.events
		}
		look(at, traffic.SawField(f.Path.String()), s.since[at])
	}
	for name := range r.census.types {
		look(subject{typeKind, name}, traffic.SawType(name), 0)
	}
	if s.events = events; !unsettled {
		return nil
	}

	slices.SortFunc(news, func(a, b sighting) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name)) })
	err := upsert(ctx, r, "rule_sightings (kind, name, seen)", "seen = seen OR VALUES(seen)", news,
		func(n sighting) []any { return []any{n.Kind, n.Name, n.Seen} }, func(sighting) {})
	if err != nil {
		return err
	}
	var all []sighting
	if err := r.db.SelectContext(ctx, &all, "SELECT kind, name, seen FROM rule_sightings"); err != nil {
		return err
	}
	for _, one := range all {
		s.known[one.subject] = one.Seen
	}
	return nil
}
