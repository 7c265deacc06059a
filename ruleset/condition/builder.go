package condition

import (
	"cmp"
	"slices"

	"rulecast/internal/aggregate"
	"rulecast/internal/event"
	"rulecast/ruleset/condition/syntax"
)

// A builder compiles one condition. It keeps the first error, and after one returns NULLs.
type builder struct {
	*Compiler
	source     string
	fieldsOnly bool
	compiled   map[*syntax.Node]term // only kept for Explain

	slots       []int
	windows     []Window
	lists       []string
	patternSize int
	err         error
}

var null = constantTerm(event.Value{}, anything)

func (b *builder) fail(offset int, problem, hint string) term {
	if b.err == nil {
		b.err = syntax.NewError(b.source, offset, problem, hint)
	}
	return null
}

func (b *builder) all(nodes []*syntax.Node) []term {
	terms := make([]term, len(nodes))
	for i, n := range nodes {
		terms[i] = b.term(n)
	}
	return terms
}

func (b *builder) term(n *syntax.Node) (t term) {
	switch n.Op {
	case syntax.Literal:
		t = literal(n.Value)
	case syntax.Field:
		t = b.field(n)
	case syntax.Over:
		t = b.window(n)
	case syntax.InList:
		t = b.inList(n)
	default:
		windows := len(b.windows)
		// Guards on predicates would make a chain such as a = 1 = 1 = … quadratic to compile.
		if t = b.operation(n); len(b.windows) == windows && !t.isConstant && t.test == nil {
			t.node = n
		}
	}
	if b.compiled != nil {
		b.compiled[n] = t
	}
	return t
}

func literal(v event.Value) term {
	switch v.Kind() {
	case event.Number:
		return constantTerm(v, numeric)
	case event.Text:
		return constantTerm(v, textual)
	default:
		return null
	}
}

func (b *builder) field(n *syntax.Node) term {
	slot := b.fields.Slot(n.Path)
	b.slots = append(b.slots, slot)
	return term{isField: true, slot: slot, eval: func(e *Env) event.Value { return e.read(e.Row[slot]) }}
}

func (b *builder) operation(n *syntax.Node) term {
	op, known := operations[n.Op]
	if !known {
		return b.unknownFunction(n)
	}
	if len(n.Args) < op.minArgs || len(n.Args) > op.maxArgs {
		return b.fail(n.Offset, n.Op+" has the wrong number of arguments", "write "+n.Op+"("+op.usage+")")
	}
	operands := n.Args
	if n.Op == distanceSphere {
		operands = b.coordinates(n)
	}
	args := b.all(operands)
	if b.err != nil {
		return null
	}
	b.orderAsText(call{b, n, args})
	return op.build(call{b, n, args}).foldedIf(allConstant(args))
}

var (
	comparisons = []string{"=", "<>", "<=>", "<", "<=", ">", ">=", syntax.In, syntax.Between, syntax.Like, syntax.Regexp}
	textOrder   = map[aggregate.Func]aggregate.Func{aggregate.Min: aggregate.MinText, aggregate.Max: aggregate.MaxText}
)

// orderAsText has a MIN or MAX that is compared with a quoted text order its texts as text, as that comparison does.
func (b *builder) orderAsText(c call) {
	quoted := func(t term) bool { return t.isConstant && t.class == textual }
	if !slices.Contains(comparisons, c.node.Op) || !slices.ContainsFunc(c.args, quoted) {
		return
	}
	for i, operand := range c.node.Args {
		if operand.Op == syntax.Over {
			w := &b.windows[c.args[i].window]
			w.Func = cmp.Or(textOrder[w.Func], w.Func)
		}
	}
}

// expr compiles n to be evaluated on its own.
func (b *builder) expr(n *syntax.Node) (*Expr, class) {
	before := len(b.slots)
	t := b.term(n)
	return &Expr{Text: n.String(), Slots: sortedSet(b.slots[before:]), eval: t.eval, bare: t.isField}, t.class
}

func (b *builder) window(n *syntax.Node) term {
	if b.fieldsOnly {
		return b.fail(n.Offset, "a window cannot be used here", "use only the event's fields")
	}
	if by := n.Window.OrderBy; by != nil && b.TimeField != nil && by.Path.String() != "ts" && !slices.Equal(by.Path, b.TimeField) {
		return b.fail(by.Offset, "a window is always in the order of event time", "write ORDER BY ts, or leave it out")
	}
	w := Window{Source: n.Window.Source, Func: n.Window.Func, Length: n.Window.Length}
	arg, argClass := b.expr(n.Args[0])
	if w.Func != aggregate.Count || n.Args[0].Value.IsNull() {
		w.Arg = arg
	}
	for _, node := range n.Args[1:] {
		key, _ := b.expr(node)
		w.Keys = append(w.Keys, key)
	}
	index := len(b.windows)
	b.windows = append(b.windows, w)
	t := term{class: numeric, window: index, eval: func(e *Env) event.Value {
		if slices.Contains(e.FailedWindows, index) {
			e.fail(errWindow)
		}
		return e.read(e.Windows[index])
	}}
	if w.Func == aggregate.Min || w.Func == aggregate.Max || w.Func == aggregate.Lag {
		t.class = argClass
	}
	return t
}

func (b *builder) inList(n *syntax.Node) term {
	if b.fieldsOnly {
		return b.fail(n.Offset, "a list cannot be used here", "use only the event's fields")
	}
	value, list := b.term(n.Args[0]).eval, n.Detail
	b.lists = append(b.lists, list)
	return predicate(func(e *Env) truth {
		v := value(e)
		if v.IsNull() {
			return isUnknown
		}
		return truthOf(e.Lists != nil && e.Lists.Contains(list, v.KeyIn(&e.key), e.Time))
	})
}
