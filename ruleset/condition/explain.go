package condition

import (
	"rulecast/internal/event"
	"rulecast/ruleset/condition/syntax"
)

// An Explanation is a Condition that can also tell the value of each of its parts.
type Explanation struct {
	*Condition
	root     *syntax.Node
	compiled map[*syntax.Node]term
}

// A Part is a piece of a condition, with its value for one event.
type Part struct {
	Text   string
	Depth  int // 0 for the whole condition
	Value  event.Value
	IsTest bool  // it is a comparison or the like, so 1 and 0 mean TRUE and FALSE
	Err    error // of this part or of one inside it
}

// maxExplained is the depth down to which parts are listed. Each repeats the text and the work of all below it.
const maxExplained = 24

// Explain compiles a condition as Compile does, and keeps its parts.
func (c *Compiler) Explain(text string) (*Explanation, error) {
	root, err := syntax.Parse(text)
	if err != nil {
		return nil, err
	}
	b := &builder{Compiler: c, source: text, compiled: map[*syntax.Node]term{}}
	condition, err := b.condition(root)
	if err != nil {
		return nil, err
	}
	return &Explanation{condition, root, b.compiled}, nil
}

// Parts evaluates the condition and all in it but literals, each part before those inside it. That
// includes parts which Holds would pass over.
func (x *Explanation) Parts(env Env) []Part {
	var parts []Part
	var visit func(n *syntax.Node, depth int)
	visit = func(n *syntax.Node, depth int) {
		if t, ok := x.compiled[n]; ok { // a POINT is not a term of its own
			env.Err, env.spent = nil, 0
			v := t.eval(&env)
			parts = append(parts, Part{Text: n.String(), Depth: depth, Value: v, IsTest: t.test != nil, Err: env.Err})
			depth++
		}
		for _, arg := range n.Args {
			if depth <= maxExplained && arg.Op != syntax.Literal {
				visit(arg, depth)
			}
		}
	}
	visit(x.root, 0)
	return parts
}
