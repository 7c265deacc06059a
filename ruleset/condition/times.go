package condition

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"rulecast/internal/event"
	"rulecast/ruleset/condition/syntax"
)

// Like MySQL's DATETIME, a time here is a reading of the wall clock in the Compiler's zone. It is
// held as the time.Time that reads the same in UTC.

// wallTime reads any of an event's time formats.
func (e *Env) wallTime(v event.Value, zone *time.Location) (t time.Time, ok bool) {
	if v.IsNull() {
		return t, false
	}
	micros, err := event.ParseTime(v, time.UTC)
	if err != nil {
		e.fail(err)
		return t, false
	}
	if t = time.UnixMicro(micros).UTC(); zone != time.UTC && event.HasOffset(v) {
		t = wallClock(t, zone)
	}
	return t, true
}

func wallClock(instant time.Time, zone *time.Location) time.Time {
	_, offset := instant.In(zone).Zone()
	return instant.UTC().Add(time.Duration(offset) * time.Second)
}

// timeOfDay reads a bare 15:04 or 15:04:05 too.
func (e *Env) timeOfDay(v event.Value, zone *time.Location) (t time.Time, ok bool) {
	if v.Kind() == event.Text {
		if text := v.String(); strings.Contains(text[:min(len(text), len("15:"))], ":") {
			layout := time.TimeOnly
			if strings.Count(text, ":") == 1 {
				layout = "15:04"
			}
			if t, err := time.Parse(layout, text); err == nil {
				return t, true
			}
		}
	}
	return e.wallTime(v, zone)
}

// digitsOfDate matches the numbers that MySQL reads as a date, with or without a time of day.
var digitsOfDate = regexp.MustCompile(`^(19|20)\d\d[01]\d[0-3]\d(\d{6})?$`)

type timeReader func(*Env, event.Value, *time.Location) (time.Time, bool)

// ofTime builds a function of one time.
func (c call) ofTime(operand term, read timeReader, result class, f func(time.Time) event.Value) term {
	zone := c.zone
	if _, ok := read(new(Env), operand.constant, zone); !ok && !operand.constant.IsNull() {
		return c.fail(c.node.Offset, syntax.Excerpt(operand.constant.String())+" is used as a time, and is not one",
			"write '2027-01-02' or '2027-01-02 15:04:05', with every digit")
	}
	if v := operand.constant; v.Kind() == event.Number && digitsOfDate.MatchString(v.String()) {
		return c.fail(c.node.Offset, v.String()+" would be read as an epoch time", "write '2027-01-02' or '2027-01-02 15:04:05', in quotes")
	}
	return operand.then(result, func(e *Env, v event.Value) event.Value {
		if t, ok := read(e, v, zone); ok {
			return f(t)
		}
		return event.Value{}
	}).foldedIf(operand.isConstant)
}

func hour(c call) term {
	return c.ofTime(c.args[0], (*Env).timeOfDay, numeric, func(t time.Time) event.Value { return event.FromInt(int64(t.Hour())) })
}

func dayOfWeek(c call) term {
	return c.ofTime(c.args[0], (*Env).wallTime, numeric, func(t time.Time) event.Value { return event.FromInt(int64(t.Weekday()) + 1) })
}

func formatted(layout string) func(time.Time) event.Value {
	return func(t time.Time) event.Value { return event.FromText(t.Format(layout)) }
}

func dateOf(c call) term { return c.ofTime(c.args[0], (*Env).wallTime, date, formatted(time.DateOnly)) }

// withPlaces rounds to that many places of a second, and prints them all.
func withPlaces(layout string, places int) func(time.Time) event.Value {
	unit := time.Second
	for range places {
		unit /= 10
	}
	format := formatted(strings.TrimSuffix(layout+"."+strings.Repeat("0", places), "."))
	return func(t time.Time) event.Value { return format(t.Round(unit)) }
}

func (c call) asDatetime(operand term, places int) term {
	return c.ofTime(operand, (*Env).wallTime, datetime, withPlaces(time.DateTime, places))
}

func (c call) asClock(operand term, places int) term {
	return c.ofTime(operand, (*Env).timeOfDay, clock, withPlaces(time.TimeOnly, places))
}

// timeLayouts print times so that their order as text is their order in time.
var timeLayouts = map[class]string{date: time.DateOnly, datetime: time.DateTime + ".999999", clock: time.TimeOnly + ".999999"}

// timeClassOf returns the class in which operands compare if one of them is a time, else anything.
func timeClassOf(operands []term) class {
	has := func(c class) bool { return slices.ContainsFunc(operands, func(t term) bool { return t.class == c }) }
	switch {
	case has(clock):
		return clock
	case has(datetime), has(date) && slices.ContainsFunc(operands, func(t term) bool { return t.class != date }):
		return datetime
	case has(date):
		return date
	default:
		return anything
	}
}

func (c call) asTimes(operands []term, timeClass class) []term {
	read := (*Env).wallTime
	if timeClass == clock {
		read = (*Env).timeOfDay
	}
	times := make([]term, len(operands))
	for i, operand := range operands {
		times[i] = c.ofTime(operand, read, timeClass, formatted(timeLayouts[timeClass]))
	}
	return times
}

// comparable returns the operands of a comparison: if one is a time, all are read as times.
func (c call) comparable(operands []term) []term {
	if timeClass := timeClassOf(operands); timeClass == datetime || timeClass == clock {
		return c.asTimes(operands, timeClass)
	}
	return operands
}

var (
	unitMicros = map[string]int64{"MICROSECOND": 1, "SECOND": 1e6, "MINUTE": 60e6, "HOUR": 3600e6, "DAY": 86400e6, "WEEK": 7 * 86400e6}
	unitMonths = map[string]int64{"MONTH": 1, "QUARTER": 3, "YEAR": 12}
)

func timestampDiff(c call) term {
	start, end, zone := c.args[0].eval, c.args[1].eval, c.zone
	micros, months := unitMicros[c.node.Detail], unitMonths[c.node.Detail]
	if micros+months == 0 {
		return c.fail(c.node.Offset, "TIMESTAMPDIFF has no unit", "write TIMESTAMPDIFF(SECOND, from, to)")
	}
	return term{class: numeric, eval: func(e *Env) event.Value {
		from, hasFrom := e.wallTime(start(e), zone)
		to, hasTo := e.wallTime(end(e), zone)
		switch {
		case !hasFrom || !hasTo:
			return event.Value{}
		case micros > 0:
			return event.FromInt((to.UnixMicro() - from.UnixMicro()) / micros)
		default:
			return event.FromInt(wholeMonths(from, to) / months)
		}
	}}
}

func wholeMonths(from, to time.Time) int64 {
	if to.Before(from) {
		return -wholeMonths(to, from)
	}
	intoMonth := func(t time.Time) time.Duration { return t.Sub(time.Date(t.Year(), t.Month(), 1, 0, 0, 0, 0, time.UTC)) }
	months := int64(to.Year()-from.Year())*12 + int64(to.Month()-from.Month())
	if intoMonth(to) < intoMonth(from) {
		months--
	}
	return months
}
