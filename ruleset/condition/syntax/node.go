// Package syntax turns the text of a condition into a small tree, or into an Error that has a
// position and a hint.
//
// The grammar is that of the MySQL parser which canal brings. This package admits only the part of it
// that conditions have, and bounds the size and depth of what it returns.
package syntax

import (
	"fmt"
	"strings"
	"time"

	"rulecast/internal/aggregate"
	"rulecast/internal/event"
)

// The limits of a condition.
const (
	MaxSize   = 64 << 10
	MaxDepth  = 200
	MaxWindow = 400 * 24 * time.Hour
)

// A Node is one part of a condition. NOT IN, IS NOT NULL and their like are a NOT around the
// plain form, and a chain of ANDs or of ORs is one Node.
type Node struct {
	Op     string // one of the constants below, an operator such as "<=", or a function's name in capitals
	Args   []*Node
	Offset int // of its first byte in the condition

	Value  event.Value // of a Literal
	Raw    string      // of a Literal: as written
	Path   event.Path  // of a Field
	Detail string      // the list of InList, the escape of Like, the side of TRIM, the unit of TIMESTAMPDIFF
	Type   *Type       // of a Cast
	Window *Window     // of an Over
}

// The Ops that are neither a binary operator nor a function.
const (
	Literal  = "literal"
	Field    = "field"
	Negate   = "negate"
	Not      = "NOT"
	IsNull   = "IS NULL"
	IsTrue   = "IS TRUE"
	IsFalse  = "IS FALSE"
	In       = "IN"
	InList   = "in list"
	Between  = "BETWEEN"
	Like     = "LIKE"
	Regexp   = "REGEXP"
	MemberOf = "MEMBER OF"
	Case     = "CASE"    // the Args are WHEN, THEN, …, ELSE
	CaseOf   = "case of" // the same after the value to compare
	Cast     = "CAST"
	Over     = "OVER" // the Args are the argument and the keys
)

// A Type is what CAST makes.
type Type struct {
	Name           string // SIGNED, UNSIGNED, DECIMAL, DOUBLE, CHAR, DATE, DATETIME, TIME or JSON
	Length, Places int    // -1 where they do not apply
}

func (t Type) String() string {
	switch {
	case t.Name == "DECIMAL":
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Length, t.Places)
	case max(t.Length, t.Places) >= 0:
		return fmt.Sprintf("%s(%d)", t.Name, max(t.Length, t.Places))
	default:
		return t.Name
	}
}

// A Window is what an Over node has besides its argument and keys. COUNT(*) has the argument 1.
type Window struct {
	Source  string // as written
	Func    aggregate.Func
	Length  time.Duration
	OrderBy *Node // a Field, or nil
}

// String returns n in one spelling, whatever the case, spacing, comments and parentheses of its source.
// Stored window state is named after this text, so it must stay the same from release to release.
func (n *Node) String() string {
	var p printer
	p.node(n)
	return p.String()
}

type printer struct{ strings.Builder }

var literalEscapes = strings.NewReplacer(`\`, `\\`, `'`, `''`, "\n", `\n`, "\r", `\r`, "\t", `\t`, "\x00", `\0`)

func quote(s string) string { return "'" + literalEscapes.Replace(s) + "'" }

// format writes layout, with the next of args in place of each "?".
func (p *printer) format(layout string, args ...*Node) {
	for _, arg := range args {
		var before string
		before, layout, _ = strings.Cut(layout, "?")
		p.WriteString(before)
		p.operand(arg)
	}
	p.WriteString(layout)
}

func (p *printer) operand(n *Node) {
	if _, isOperator := layouts[n.Op]; isOperator {
		p.WriteByte('(')
		defer p.WriteByte(')')
	}
	p.node(n)
}

func (p *printer) list(open string, args []*Node, end string) {
	p.WriteString(open)
	for i, arg := range args {
		if i > 0 {
			p.WriteString(", ")
		}
		p.node(arg)
	}
	p.WriteString(end)
}

// layouts has every operator. Those with an empty layout are written by code of their own.
var layouts = map[string]string{
	"=": "? = ?", "<>": "? <> ?", "<": "? < ?", "<=": "? <= ?", ">": "? > ?", ">=": "? >= ?", "<=>": "? <=> ?",
	"+": "? + ?", "-": "? - ?", "*": "? * ?", "/": "? / ?", "%": "? % ?", "DIV": "? DIV ?", "XOR": "? XOR ?",
	Negate: "-?", Not: "NOT ?", IsNull: "? IS NULL", IsTrue: "? IS TRUE", IsFalse: "? IS FALSE",
	Between: "? BETWEEN ? AND ?", Regexp: "? REGEXP ?", MemberOf: "? MEMBER OF (?)",
	"AND": "", "OR": "", In: "", InList: "", Like: "",
}

func (p *printer) node(n *Node) {
	if layout := layouts[n.Op]; layout != "" {
		p.format(layout, n.Args...)
		return
	}
	switch n.Op {
	case Literal:
		if n.Value.Kind() == event.Text {
			p.WriteString(quote(n.Value.String()))
		} else {
			p.WriteString(n.Value.String())
		}
	case Field:
		p.field(n.Path)
	case "AND", "OR":
		p.format("?"+strings.Repeat(" "+n.Op+" ?", len(n.Args)-1), n.Args...)
	case In:
		p.operand(n.Args[0])
		p.list(" IN (", n.Args[1:], ")")
	case InList:
		p.operand(n.Args[0])
		p.WriteString(" IN (SELECT value FROM lists WHERE list = " + quote(n.Detail) + ")")
	case Like:
		p.format("? LIKE ?", n.Args...)
		if n.Detail != `\` {
			p.WriteString(" ESCAPE " + quote(n.Detail))
		}
	case Case:
		p.format("CASE"+strings.Repeat(" WHEN ? THEN ?", len(n.Args)/2)+" ELSE ? END", n.Args...)
	case CaseOf:
		p.format("CASE ?"+strings.Repeat(" WHEN ? THEN ?", len(n.Args)/2-1)+" ELSE ? END", n.Args...)
	case Cast:
		p.list("CAST(", n.Args, " AS "+n.Type.String()+")")
	case Over:
		p.WriteString(n.Window.Source)
	case "TRIM":
		p.format("TRIM("+n.Detail+" ? FROM ?)", n.Args[1], n.Args[0])
	case "TIMESTAMPDIFF":
		p.list("TIMESTAMPDIFF("+n.Detail+", ", n.Args, ")")
	default:
		p.list(n.Op+"(", n.Args, ")")
	}
}

func (p *printer) field(path event.Path) {
	name := path.String()
	if len(path) <= maxBareParts && plainName.MatchString(name) {
		p.WriteString(name)
		return
	}
	p.WriteString("`" + strings.ReplaceAll(name, "`", "``") + "`")
}
