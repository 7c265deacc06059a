package syntax

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/opcode"

	"rulecast/internal/event"
)

// maxBareParts is how many parts the grammar allows a name outside backticks.
const maxBareParts = 3

// A lowering turns the parser's tree into Nodes. It keeps the first error, and after one returns NULLs.
type lowering struct {
	*source
	depth    int
	inWindow bool
	queried  int // tokens up to the last SELECT that was read
	err      error
}

var operators = map[opcode.Op]string{
	opcode.LogicAnd: "AND", opcode.LogicOr: "OR", opcode.LogicXor: "XOR",
	opcode.EQ: "=", opcode.NE: "<>", opcode.LT: "<", opcode.LE: "<=", opcode.GT: ">", opcode.GE: ">=", opcode.NullEQ: "<=>",
	opcode.Plus: "+", opcode.Minus: "-", opcode.Mul: "*", opcode.Div: "/", opcode.Mod: "%", opcode.IntDiv: "DIV",
}

func (l *lowering) fail(offset int, problem, hint string) *Node {
	if l.err == nil {
		l.err = l.errorAt(max(offset, 0), problem, hint)
	}
	return &Node{Op: Literal}
}

func (l *lowering) node(e ast.ExprNode) *Node {
	if l.err == nil && l.depth > MaxDepth {
		l.err = l.tooDeep(max(offsetOf(e), 0))
	}
	if l.err != nil {
		return &Node{Op: Literal}
	}
	switch e := e.(type) {
	case *ast.ParenthesesExpr:
		return l.node(e.Expr)
	case ast.ValueExpr:
		return l.literal(l.index(offsetOf(e)))
	case *ast.ColumnNameExpr:
		return l.field(e)
	case *ast.BinaryOperationExpr:
		return l.binary(e)
	case *ast.UnaryOperationExpr:
		return l.unary(e)
	case *ast.CaseExpr:
		return l.choice(e)
	case *ast.FuncCallExpr:
		return l.call(e)
	case *ast.FuncCastExpr:
		return l.cast(e)
	case *ast.WindowFuncExpr:
		return l.window(e)
	case *ast.AggregateFuncExpr:
		return l.fail(offsetOf(e), strings.ToUpper(e.F)+" has no window", hintWindow)
	case *ast.SubqueryExpr, *ast.ExistsSubqueryExpr, *ast.CompareSubqueryExpr:
		return l.fail(offsetOf(e), "a condition cannot run a query", hintList)
	case *ast.RowExpr:
		return l.fail(offsetOf(e), "rows cannot be compared", "compare each field, and join the comparisons with AND")
	default:
		return l.predicate(e)
	}
}

func (l *lowering) predicate(e ast.ExprNode) *Node {
	switch e := e.(type) {
	case *ast.IsNullExpr:
		return negated(e.Not, l.apply(IsNull, e, e.Expr))
	case *ast.IsTruthExpr:
		if e.True == 0 {
			return negated(e.Not, l.apply(IsFalse, e, e.Expr))
		}
		return negated(e.Not, l.apply(IsTrue, e, e.Expr))
	case *ast.BetweenExpr:
		return negated(e.Not, l.apply(Between, e, e.Expr, e.Left, e.Right))
	case *ast.PatternRegexpExpr:
		return negated(e.Not, l.apply(Regexp, e, e.Expr, e.Pattern))
	case *ast.PatternLikeOrIlikeExpr:
		if !e.IsLike {
			return l.fail(offsetOf(e), "MySQL has no ILIKE", wordHints["ILIKE"])
		}
		n := l.apply(Like, e, e.Expr, e.Pattern)
		n.Detail = strings.Trim(string(rune(e.Escape)), "\x00")
		return negated(e.Not, n)
	case *ast.PatternInExpr:
		if e.Sel != nil {
			return negated(e.Not, l.inList(e))
		}
		return negated(e.Not, l.apply(In, e, append([]ast.ExprNode{e.Expr}, e.List...)...))
	default:
		return l.fail(offsetOf(e), "conditions do not have this part of SQL",
			"use fields, operators and functions; text always compares by code point, so use LOWER to ignore case")
	}
}

// apply returns the Node of op, which is e, one level above args.
func (l *lowering) apply(op string, e ast.ExprNode, args ...ast.ExprNode) *Node {
	n := &Node{Op: op, Offset: max(offsetOf(e), 0), Args: make([]*Node, len(args))}
	l.depth++
	for i, arg := range args {
		n.Args[i] = l.node(arg)
	}
	l.depth--
	return n
}

func negated(not bool, n *Node) *Node {
	if not {
		return &Node{Op: Not, Offset: n.Offset, Args: []*Node{n}}
	}
	return n
}

// literal returns the Node of token i.
func (l *lowering) literal(i int) *Node {
	t := l.at(i)
	v, err := t.value()
	if err != nil {
		return l.fail(t.offset, "unexpected "+Excerpt(t.text), "write a plain number, or a text in quotes")
	}
	return &Node{Op: Literal, Offset: t.offset, Value: v, Raw: t.text}
}

func (l *lowering) field(e *ast.ColumnNameExpr) *Node {
	parts := slices.DeleteFunc([]string{e.Name.Schema.O, e.Name.Table.O, e.Name.Name.O}, func(s string) bool { return s == "" })
	path := event.ParsePath(strings.Join(parts, "."))
	switch {
	case slices.Contains(path, ""):
		return l.fail(offsetOf(e), "a part of the field's name is empty", hintField)
	case len(path) > event.MaxDepth:
		return l.fail(offsetOf(e), fmt.Sprintf("the field is over the depth limit of %d levels", event.MaxDepth), hintField)
	}
	return &Node{Op: Field, Offset: offsetOf(e), Path: path}
}

// binary counts a chain such as a + b + c as one level, as it reads.
func (l *lowering) binary(e *ast.BinaryOperationExpr) *Node {
	op := operators[e.Op]
	left := l.node(e.L)
	n := l.apply(op, e, e.R)
	if op != "AND" && op != "OR" {
		n.Args = []*Node{left, n.Args[0]}
		return n
	}
	n.Args = append(operandsOf(op, left), operandsOf(op, n.Args[0])...)
	return n
}

func operandsOf(op string, n *Node) []*Node {
	if n.Op == op {
		return n.Args
	}
	return []*Node{n}
}

func (l *lowering) unary(e *ast.UnaryOperationExpr) *Node {
	switch e.Op {
	case opcode.Plus:
		return l.apply("+", e, e.V).Args[0]
	case opcode.Minus:
		return l.apply(Negate, e, e.V)
	default:
		return l.apply(Not, e, e.V)
	}
}

func (l *lowering) choice(e *ast.CaseExpr) *Node {
	op, args := Case, []ast.ExprNode{}
	if e.Value != nil {
		op, args = CaseOf, append(args, e.Value)
	}
	for _, when := range e.WhenClauses {
		args = append(args, when.Expr, when.Result)
	}
	if e.ElseClause != nil {
		return l.apply(op, e, append(args, e.ElseClause)...)
	}
	n := l.apply(op, e, args...)
	n.Args = append(n.Args, &Node{Op: Literal})
	return n
}

// inList admits the one query that conditions have, by its tokens, so that no clause can go unnoticed.
func (l *lowering) inList(e *ast.PatternInExpr) *Node {
	n := l.apply(InList, e, e.Expr)
	i := l.nextQuery()
	for want := range strings.FieldsSeq("SELECT value FROM lists WHERE list = ? )") {
		switch t := l.at(i); {
		case want == "?" && t.kind == tokenString:
			n.Detail = unquote(t.text)
		case !strings.EqualFold(strings.Trim(t.text, "`"), want):
			return l.fail(t.offset, "a condition cannot run this query", hintList)
		}
		i++
	}
	return n
}

// nextQuery finds a query, for which the parser has no position. Nodes are lowered from left to right.
func (l *lowering) nextQuery() int {
	for l.queried < len(l.tokens) {
		if l.queried++; l.at(l.queried-1).text == "(" && l.at(l.queried).is("SELECT") {
			break
		}
	}
	return l.queried
}
