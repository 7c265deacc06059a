// Package condition compiles the conditions of rules, which are MySQL expressions over an event's
// fields, to closures.
//
// What compiles cannot panic, and works within a fixed budget per event. A part that fails is NULL,
// and is reported in Env.Err. Compiled conditions are immutable, so workers share them.
package condition

import (
	"slices"
	"time"

	"rulecast/internal/aggregate"
	"rulecast/internal/event"
	"rulecast/ruleset/condition/syntax"
)

// An Error says where a condition is wrong, and what to write instead.
type Error = syntax.Error

// A Condition says whether a rule hits an event.
type Condition struct {
	Slots   []int    // of the fields it reads, in windows too; sorted
	Windows []Window // from left to right
	Lists   []string // that it reads, in windows too; sorted
	Guard   *Guard
	test    test
}

// Holds reports whether the condition is TRUE.
//
// In an AND that has only ANDs and ORs above it, an operand that is FALSE or NULL without an error of
// its own drops the errors of the others, since they made no difference. So skipping a rule by its
// Guard changes no error count.
func (c *Condition) Holds(env *Env) bool {
	env.spent = 0
	return c.test(env) == isTrue
}

// A Window is an aggregate over a key's recent events, whose value the caller puts in Env.Windows.
type Window struct {
	Source string // as written
	Func   aggregate.Func
	Arg    *Expr // nil for COUNT(*)
	Keys   []*Expr
	Length time.Duration
}

// An Expr is an expression without windows.
type Expr struct {
	Text  string // in one spelling, which stays the same from release to release: it names stored state
	Slots []int  // of the fields it reads; sorted
	eval  eval
	bare  bool
}

// IsField reports whether the expression is a field and nothing more.
func (x *Expr) IsField() bool { return x.bare }

// Eval returns the expression's value, which may alias the row's.
func (x *Expr) Eval(env *Env) event.Value {
	env.spent = 0
	return x.eval(env)
}

// A Compiler compiles conditions against one registry of fields. It is safe for concurrent use.
type Compiler struct {
	// TimeField, if it is set before the first use, is the only field besides ts that a window may
	// name in ORDER BY.
	TimeField event.Path

	fields   *event.Fields
	zone     *time.Location
	patterns patternCache
}

// NewCompiler returns a Compiler whose time functions work in zone. A nil zone is UTC.
func NewCompiler(fields *event.Fields, zone *time.Location) *Compiler {
	if zone == nil {
		zone = time.UTC
	}
	return &Compiler{fields: fields, zone: zone}
}

// Compile compiles a rule's condition. Its error is an *Error.
func (c *Compiler) Compile(text string) (*Condition, error) {
	root, err := syntax.Parse(text)
	if err != nil {
		return nil, err
	}
	b := &builder{Compiler: c, source: text}
	return b.condition(root)
}

func (b *builder) condition(root *syntax.Node) (*Condition, error) {
	t := b.term(root)
	if b.err != nil {
		return nil, b.err
	}
	return &Condition{Slots: sortedSet(b.slots), Windows: b.windows, Lists: sortedSet(b.lists), Guard: t.guard, test: holdsOf(t)[0]}, nil
}

// CompileExpr compiles an expression that has neither windows nor lists. Its error is an *Error.
func (c *Compiler) CompileExpr(text string) (*Expr, error) {
	root, err := syntax.Parse(text)
	if err != nil {
		return nil, err
	}
	b := &builder{Compiler: c, source: text, fieldsOnly: true}
	x, _ := b.expr(root)
	if b.err != nil {
		return nil, b.err
	}
	return x, nil
}

func sortedSet[T int | string](items []T) []T {
	return slices.Clip(slices.Compact(slices.Sorted(slices.Values(items))))
}
