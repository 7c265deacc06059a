package condition

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // so that CONVERT_TZ works on a machine without zone files

	"rulecast/internal/event"
	"rulecast/ruleset/condition/syntax"
)

var (
	errZone = errors.New("a value that is used as a time zone is not one")

	zoneOffset = regexp.MustCompile(`^([+-])(\d\d?):([0-5]?\d)$`)
	zoneName   = regexp.MustCompile(`^[A-Z][\w+-]{1,30}(/[A-Z][\w+-]{1,30}){0,2}$`)
	// knownZones holds only names that exist, of which there are few.
	knownZones sync.Map
)

const hintZone = "write a name such as Europe/Berlin, or an offset such as +08:00"

// LoadZone returns the zone of a name or offset, as CONVERT_TZ reads them.
func LoadZone(name string) (*time.Location, error) {
	if zone := findZone(name, nil); zone != nil {
		return zone, nil
	}
	return nil, fmt.Errorf("unknown time zone %q: %s", name, hintZone)
}

// findZone returns the zone of a name such as Europe/Berlin, an offset such as +08:00, or SYSTEM; else nil.
func findZone(name string, system *time.Location) *time.Location {
	if known, ok := knownZones.Load(name); ok {
		zone, _ := known.(*time.Location)
		return zone
	}
	var zone *time.Location
	switch offset := zoneOffset.FindStringSubmatch(name); {
	case strings.EqualFold(name, "SYSTEM"):
		return system
	case strings.EqualFold(name, "UTC"):
		zone = time.UTC
	case offset != nil:
		hours, _ := strconv.Atoi(offset[1] + offset[2])
		minutes, _ := strconv.Atoi(offset[1] + offset[3])
		if minutes += 60 * hours; minutes > -14*60 && minutes <= 14*60 {
			zone = time.FixedZone("", minutes*60)
		}
	case name != "Local" && zoneName.MatchString(name):
		zone, _ = time.LoadLocation(strings.Clone(name))
	}
	if zone != nil {
		knownZones.Store(strings.Clone(name), zone)
	}
	return zone
}

// zoneArg compiles argument i. The function returns nil for NULL.
func (c call) zoneArg(i int) func(*Env) *time.Location {
	name, system := c.args[i].asText(), c.zone
	if name.isConstant && !name.constant.IsNull() {
		zone := findZone(name.constant.String(), system)
		if zone == nil {
			c.fail(c.node.Args[i].Offset, "unknown time zone "+syntax.Excerpt(name.constant.String()), hintZone)
		}
		return func(*Env) *time.Location { return zone }
	}
	value := name.eval
	return func(e *Env) *time.Location {
		v := value(e)
		if v.IsNull() {
			return nil
		}
		zone := findZone(v.String(), system)
		if zone == nil {
			e.fail(errZone)
		}
		return zone
	}
}

func convertZone(c call) term {
	value, source, target, zone := c.args[0].eval, c.zoneArg(1), c.zoneArg(2), c.zone
	format := formatted(timeLayouts[datetime])
	return term{class: datetime, eval: func(e *Env) event.Value {
		t, ok := e.wallTime(value(e), zone)
		from, to := source(e), target(e)
		if !ok || from == nil || to == nil {
			return event.Value{}
		}
		return format(wallClock(instantOf(t, from), to))
	}}
}

// instantOf returns when the clocks of zone read wall. Where Go promises nothing it follows MySQL: of a
// repeated reading it takes the first, and of a skipped one the moment of the jump.
func instantOf(wall time.Time, zone *time.Location) time.Time {
	for period := wall.Add(-24 * time.Hour).In(zone); ; {
		_, offset := period.Zone()
		start, end := period.ZoneBounds()
		switch instant := wall.Add(-time.Duration(offset) * time.Second); {
		case !start.IsZero() && instant.Before(start):
			return start.Add(time.Duration(wall.Nanosecond()))
		case !end.After(period) || instant.Before(end):
			return instant
		}
		period = end
	}
}
