package condition

import (
	"errors"

	"rulecast/internal/event"
)

// An Env is what a condition sees of one event. Each worker has its own.
type Env struct {
	Row     []event.Value // by slot
	Windows []event.Value // by Condition.Windows
	// FailedWindows are those of Windows whose key or argument had an error. Reading one is an error too.
	FailedWindows []int
	Lists         Lists
	Time          int64 // of the event, for the expiry of list rows
	// Err is the first reason why a part was NULL for want of a proper value. It holds no event
	// data. The caller clears it.
	Err error

	spent int
	key   []byte
}

// Lists are the block and allow lists.
type Lists interface {
	// Contains reports whether the list has key at the given event time. It must not keep key.
	Contains(list, key string, at int64) bool
}

// One evaluation may read and build this many bytes, and no value may be larger than an event. That
// bounds its time and memory, and unlike a clock it gives the same result on every machine.
const (
	budget       = 128 << 20
	maxValueSize = event.MaxSize
	jsonCost     = 4 // per byte, as whatever reads JSON parses it again
)

var (
	errBudget   = errors.New("the condition is over the work limit of 128 MiB for one event")
	errWindow   = errors.New("a window's key or argument could not be worked out")
	errTooLarge = errors.New("a function's result is over the size limit of 16 MiB")
)

// Key is v.Key without allocation. The result is valid until e is used again.
func (e *Env) Key(v event.Value) string { return v.KeyIn(&e.key) }

// fail notes an error, and returns the NULL that stands in for the part that had it.
func (e *Env) fail(err error) event.Value {
	if e.Err == nil {
		e.Err = err
	}
	return event.Value{}
}

// result returns v, or NULL if there is an error.
func (e *Env) result(v event.Value, err error) event.Value {
	if err != nil {
		return e.fail(err)
	}
	return v
}

// afford spends from the budget, or fails.
func (e *Env) afford(cost int) bool {
	if e.spent += cost; e.spent > budget {
		e.fail(errBudget)
		return false
	}
	return true
}

// canBuild is asked before a text of that size is built.
func (e *Env) canBuild(size int) bool {
	if size > maxValueSize {
		e.fail(errTooLarge)
		return false
	}
	return e.afford(size)
}

// read pays in advance for one pass over v.
func (e *Env) read(v event.Value) event.Value {
	size := v.Size()
	if v.Kind() == event.JSON {
		size *= jsonCost
	}
	if size > 0 && !e.afford(size) {
		return event.Value{}
	}
	return v
}
