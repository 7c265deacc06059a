package event

import (
	"errors"
	"strings"
	"time"
)

// ErrNotTime says that a value is in none of the formats that ParseTime reads.
var ErrNotTime = errors.New("a time is neither epoch seconds, milliseconds or microseconds, " +
	"nor RFC 3339, nor like 2027-01-02 15:04:05")

// An epoch time's size tells its unit. Each unit reaches the year 5138, and the next starts in 1973.
var epochUnits = [...]struct{ below, micros int64 }{{1e11, 1e6}, {1e14, 1e3}, {1e17, 1}}

// ParseTime returns v as microseconds since the epoch. It reads epoch seconds, milliseconds and
// microseconds, also as text; RFC 3339; and a date with or without a time of day, which is in zone.
func ParseTime(v Value, zone *time.Location) (micros int64, err error) {
	if isCalendar(v) {
		t, err := parseCalendar(v.text, zone)
		if err != nil {
			return 0, ErrNotTime
		}
		return t.UnixMicro(), nil
	}
	whole := floor(v)
	for _, unit := range epochUnits {
		if !whole.isCompact() || whole.coef >= unit.below || whole.coef <= -unit.below {
			continue
		}
		if v == whole {
			return whole.coef * unit.micros, nil
		}
		scaled, _ := Mul(v, FromInt(unit.micros))
		return floor(scaled).coef, nil
	}
	return 0, ErrNotTime
}

// floor is NULL for what is no number.
func floor(v Value) Value {
	switch v, _ = v.Number(); {
	case !v.isCompact():
		v, _ = Round(v, 0, Floor)
	case v.scale > 0:
		v, _ = fromCompact(v.compact().Floor(0)) // many times faster than Round
	}
	return v
}

// HasOffset reports whether a time that ParseTime reads is the same instant in every zone.
func HasOffset(v Value) bool { return !isCalendar(v) || offsetOf(v.text) != "" }

func isCalendar(v Value) bool {
	return v.kind == Text && len(v.text) >= len(time.DateOnly) && v.text[4] == '-'
}

func offsetOf(calendar string) string {
	for i := len(time.DateOnly); i < len(calendar); i++ {
		if c := calendar[i]; c == 'Z' || c == 'z' || c == '+' || c == '-' {
			return calendar[i:]
		}
	}
	return ""
}

// layouts has the formats with a T and those with a space, by the length of their offset.
var layouts = [2][7]string{
	{0: "2006-01-02T15:04:05", 1: time.RFC3339, 3: "2006-01-02T15:04:05Z07", 5: "2006-01-02T15:04:05Z0700", 6: time.RFC3339},
	{0: time.DateTime, 1: time.DateTime + "Z07", 3: time.DateTime + "Z07", 5: time.DateTime + "Z0700", 6: time.DateTime + "Z07:00"},
}

func parseCalendar(s string, zone *time.Location) (time.Time, error) {
	if len(s) == len(time.DateOnly) {
		return time.ParseInLocation(time.DateOnly, s, zone)
	}
	byOffset := &layouts[0]
	if s[len(time.DateOnly)] == ' ' {
		byOffset = &layouts[1]
	}
	return time.ParseInLocation(byOffset[min(len(offsetOf(s)), len(byOffset)-1)], strings.ToUpper(s), zone)
}
