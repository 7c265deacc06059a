package syntax

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/mysql"

	"rulecast/internal/event"
)

const hintCast = "CAST makes SIGNED, UNSIGNED, DECIMAL(m,d), DOUBLE, CHAR, DATE, DATETIME, TIME or JSON"

var synonyms = map[string]string{
	"CEILING": "CEIL", "SUBSTR": "SUBSTRING", "MID": "SUBSTRING", "LCASE": "LOWER", "UCASE": "UPPER",
	"CHARACTER_LENGTH": "CHAR_LENGTH", "JSON_MEMBEROF": MemberOf,
}

var castTypes = map[byte]string{
	mysql.TypeLonglong: "SIGNED", mysql.TypeNewDecimal: "DECIMAL", mysql.TypeDouble: "DOUBLE", mysql.TypeFloat: "DOUBLE",
	mysql.TypeVarString: "CHAR", mysql.TypeDate: "DATE", mysql.TypeDatetime: "DATETIME", mysql.TypeDuration: "TIME",
	mysql.TypeJSON: "JSON",
}

// maxTimePlaces is how many places of a second MySQL keeps.
const maxTimePlaces = 6

// call handles what has a syntax of its own. Whether any other function exists is for the compiler to say.
func (l *lowering) call(e *ast.FuncCallExpr) *Node {
	name, first := strings.ToUpper(e.FnName.O), l.index(offsetOf(e))
	switch {
	case e.Schema.O != "":
		return l.fail(offsetOf(e), "fields have no methods", "write LOWER(x), x LIKE 'start%' or 'a' MEMBER OF (x)")
	case e.FnName.L == ast.DateLiteral:
		return l.timeLiteral(first, Type{"DATE", -1, -1})
	case e.FnName.L == ast.TimeLiteral:
		return l.timeLiteral(first, Type{"TIME", -1, maxTimePlaces})
	case e.FnName.L == ast.TimestampLiteral:
		return l.timeLiteral(first, Type{"DATETIME", -1, maxTimePlaces})
	case name == "JSON_EXTRACT" && len(e.Args) == 2 && offsetOf(e.Args[1]) < 0:
		n := l.apply(name, e.Args[0], e.Args[0])
		arrow := l.index(n.Offset)
		arrow += slices.IndexFunc(l.tokens[arrow:], func(t token) bool { return strings.HasPrefix(t.text, "->") })
		n.Args = append(n.Args, l.literal(arrow+1))
		return n
	case name == "TRIM":
		return l.trim(e)
	case name == "TIMESTAMPDIFF" && len(e.Args) == 3:
		if unit, ok := e.Args[0].(*ast.TimeUnitExpr); ok {
			n := l.apply(name, e, e.Args[1:]...)
			n.Detail = unit.Unit.String()
			return n
		}
	}
	if slices.ContainsFunc(e.Args, isKeyword) {
		return &Node{Op: name, Offset: offsetOf(e)} // none of the other functions with such arguments exists
	}
	return l.apply(cmp.Or(synonyms[name], name), e, e.Args...)
}

// isKeyword reports whether an argument is syntax, such as a unit, rather than an expression.
func isKeyword(arg ast.ExprNode) bool {
	_, isCall := arg.(*ast.FuncCallExpr)
	return offsetOf(arg) < 0 && !isCall
}

func (l *lowering) timeLiteral(i int, t Type) *Node {
	return &Node{Op: Cast, Offset: l.at(i).offset, Type: &t, Args: []*Node{l.literal(i + 1)}}
}

// trim gives every form of TRIM a side and two arguments.
func (l *lowering) trim(e *ast.FuncCallExpr) *Node {
	args, side := e.Args, "BOTH"
	if len(args) == 3 {
		if direction, ok := args[2].(*ast.TrimDirectionExpr); ok {
			args, side = args[:2], direction.Direction.String()
		}
	}
	if len(args) == 2 && isKeyword(args[1]) {
		args = args[:1]
	}
	if len(args) == 0 || len(args) > 2 {
		return l.fail(offsetOf(e), "TRIM has the wrong arguments", "write TRIM(x) or TRIM(LEADING '0' FROM x)")
	}
	n := l.apply("TRIM", e, args...)
	if n.Detail = side; len(args) == 1 {
		n.Args = append(n.Args, &Node{Op: Literal, Value: event.FromText(" ")})
	}
	return n
}

func (l *lowering) cast(e *ast.FuncCastExpr) *Node {
	t := Type{Name: castTypes[e.Tp.GetType()], Length: -1, Places: -1}
	valid := t.Name != "" && !e.Tp.IsArray()
	switch t.Name {
	case "SIGNED":
		if mysql.HasUnsignedFlag(e.Tp.GetFlag()) {
			t.Name = "UNSIGNED"
		}
	case "DECIMAL":
		t.Length, t.Places = cmp.Or(e.Tp.GetFlen(), 10), e.Tp.GetDecimal()
		if t.Length < 0 || t.Length > event.MaxDigits || t.Places < 0 || t.Places > min(t.Length, event.MaxPlaces) {
			return l.fail(offsetOf(e), t.String()+" is out of range", "a DECIMAL has up to 65 digits, of which up to 30 are places")
		}
	case "CHAR":
		t.Length = e.Tp.GetFlen()
		valid = valid && e.Tp.GetCharset() == mysql.DefaultCharset
	case "DATETIME", "TIME":
		t.Places = e.Tp.GetDecimal()
		valid = valid && t.Places >= 0 && t.Places <= maxTimePlaces
	}
	if !valid {
		return l.fail(offsetOf(e), "conditions do not have this type", hintCast)
	}
	n := l.apply(Cast, e, e.Expr)
	n.Type = &t
	return n
}
