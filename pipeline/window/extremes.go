package window

import (
	"slices"
	"sort"
	"unsafe"

	"rulecast/internal/aggregate"
	"rulecast/internal/event"
)

// extremes holds, oldest first, the entries of a frame that no later one equals or beats. The first
// is the frame's MIN or MAX, and each of the others will be once those before it have left.
//
// Text that is a number is ordered as that number, unless asText. Other text is greater than every number.
type extremes struct {
	better     int // 1 for MAX, -1 for MIN
	asText     bool
	candidates []candidate
	gone       int // candidates at the start that have left
}

type candidate struct {
	at    int64
	value event.Value
}

func (x *extremes) reset(fn aggregate.Func) {
	x.candidates, x.gone, x.better = x.candidates[:0], 0, 1
	x.asText = fn == aggregate.MinText || fn == aggregate.MaxText
	if fn == aggregate.Min || fn == aggregate.MinText {
		x.better = -1
	}
}

func (x *extremes) best() event.Value {
	if x.gone == len(x.candidates) {
		return event.Value{}
	}
	return x.candidates[x.gone].value
}

func (x *extremes) apply(r run, way int64) {
	if way == leave {
		x.dropUpTo(r.newest())
		return
	}
	for _, e := range r.entries {
		if e.value.isNull() {
			continue
		}
		value := e.value.load(r.text)
		if number, err := value.Number(); err == nil && !x.asText && !isCode(value) {
			value = number
		}
		x.add(candidate{e.at, value})
	}
}

// isCode reports whether v is a text such as "00501" or "+4930123", whose start a number would lose.
func isCode(v event.Value) bool {
	if v.Kind() != event.Text {
		return false
	}
	text := v.String()
	return len(text) > 1 && (text[0] == '+' || text[0] == '0' && text[1]-'0' <= 9)
}

// rank returns what a candidate's value is ordered by.
func rank(v event.Value) event.Value {
	if isCode(v) {
		if number, err := v.Number(); err == nil {
			return number
		}
	}
	return v
}

func (x *extremes) add(c candidate) {
	end := len(x.candidates)
	if end > x.gone && x.candidates[end-1].at > c.at {
		end = x.gone + sort.Search(end-x.gone, func(i int) bool { return x.candidates[x.gone+i].at > c.at })
		if !x.beats(c.value, x.candidates[end].value) {
			return
		}
	}
	start := end
	for start > x.gone && !x.beats(x.candidates[start-1].value, c.value) {
		start--
	}
	if end == len(x.candidates) {
		x.candidates = append(x.candidates[:start], c)
	} else {
		x.candidates = slices.Replace(x.candidates, start, end, c)
	}
}

func (x *extremes) dropUpTo(at int64) {
	for x.gone < len(x.candidates) && x.candidates[x.gone].at <= at {
		x.gone++
	}
	if x.gone > len(x.candidates)/2 {
		x.candidates, x.gone = slices.Delete(x.candidates, 0, x.gone), 0
	}
}

func (x *extremes) beats(a, b event.Value) bool {
	if !x.asText && (a.Kind() == event.Text || b.Kind() == event.Text) {
		a, b = rank(a), rank(b)
	}
	if aIsText := a.Kind() != event.Number; aIsText != (b.Kind() != event.Number) {
		return aIsText == (x.better > 0)
	}
	order, _ := event.Compare(a, b) // fails only between a number and text
	return order == x.better
}

func (x *extremes) size() int { return cap(x.candidates) * int(unsafe.Sizeof(candidate{})) }
