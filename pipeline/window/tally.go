package window

import (
	"math"

	"github.com/cockroachdb/apd/v3"

	"rulecast/internal/aggregate"
	"rulecast/internal/event"
)

// Which way entries cross the edge of a frame.
const (
	enter = 1
	leave = -1
)

// A tally is one function of the entries in a frame, kept up as they enter and leave.
type tally struct {
	fn           aggregate.Func
	count        int64
	sum, squares total
	distinct     distinct
	extremes     extremes
}

func (t *tally) reset(fn aggregate.Func) {
	t.fn, t.count, t.sum = fn, 0, total{}
	switch fn {
	case aggregate.StddevPop:
		t.squares = total{}
	case aggregate.CountDistinct:
		t.distinct.reset()
	case aggregate.Min, aggregate.Max, aggregate.MinText, aggregate.MaxText:
		t.extremes.reset(fn)
	}
}

// isExtreme reports whether entries can leave only from the old end.
func (t *tally) isExtreme() bool {
	return t.fn == aggregate.Min || t.fn == aggregate.Max || t.fn == aggregate.MinText || t.fn == aggregate.MaxText
}

func (t *tally) apply(r run, way int64) {
	switch t.fn {
	case aggregate.Count:
		for _, e := range r.entries {
			if !e.value.isNull() {
				t.count += way
			}
		}
	case aggregate.Sum, aggregate.Avg, aggregate.StddevPop:
		t.applyNumbers(r, way)
	case aggregate.CountDistinct:
		t.distinct.apply(r, way)
	case aggregate.Min, aggregate.Max, aggregate.MinText, aggregate.MaxText:
		t.extremes.apply(r, way)
	}
}

func (t *tally) applyNumbers(r run, way int64) {
	for _, e := range r.entries {
		coef, scale, ok := e.value.number()
		if !ok {
			number, _ := e.value.load(r.text).Number() // what is no number counts as NULL
			if number.IsNull() {
				continue
			}
			if coef, scale, ok = number.Scaled(); !ok || coef == math.MinInt64 {
				t.applyWide(number, way)
				continue
			}
		}
		if t.fn == aggregate.StddevPop {
			square, fits := multiply(coef, coef)
			if !fits {
				t.applyWide(event.FromScaled(coef, scale), way)
				continue
			}
			t.squares.add(way*square, 2*scale)
		}
		t.sum.add(way*coef, scale)
		t.count += way
	}
}

func (t *tally) applyWide(number event.Value, way int64) {
	var plain, signed apd.Decimal
	_, _, _ = plain.SetString(number.String()) // a Value prints as a plain decimal
	if signed.Set(&plain); way == leave {
		signed.Neg(&plain)
	}
	t.sum.addWide(&signed)
	if t.fn == aggregate.StddevPop {
		_, _ = unrounded.Mul(&signed, &signed, &plain)
		t.squares.addWide(&signed)
	}
	t.count += way
}

func (t *tally) canMerge(way int64) bool {
	return t.fn != aggregate.CountDistinct && (way == enter || !t.isExtreme())
}

// merge lets all that another tally of the same function holds enter or leave.
func (t *tally) merge(other *tally, way int64) {
	t.count += way * other.count
	t.sum.merge(&other.sum, way)
	t.squares.merge(&other.squares, way)
	for _, c := range other.extremes.candidates {
		t.extremes.add(c)
	}
}

func (t *tally) result() (event.Value, error) {
	switch {
	case t.fn == aggregate.Count:
		return event.FromInt(t.count), nil
	case t.fn == aggregate.CountDistinct:
		return event.FromInt(int64(t.distinct.len())), nil
	case t.isExtreme():
		return t.extremes.best().Clone(), nil
	case t.count == 0:
		return event.Value{}, nil
	case t.fn == aggregate.StddevPop:
		return deviation(t.count, &t.sum, &t.squares), nil
	}
	sum, err := t.sum.value()
	if t.fn == aggregate.Sum || err != nil {
		return sum, err
	}
	return event.Div(sum, event.FromInt(t.count))
}

// size returns the bytes that the tally points to.
func (t *tally) size() int { return t.distinct.size() + t.extremes.size() }

func needsNumbers(fn aggregate.Func) bool {
	return fn == aggregate.Sum || fn == aggregate.Avg || fn == aggregate.StddevPop
}
