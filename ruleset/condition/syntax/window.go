package syntax

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"rulecast/internal/aggregate"
	"rulecast/internal/event"
)

var windowFuncs = map[string]aggregate.Func{
	"COUNT": aggregate.Count, "SUM": aggregate.Sum, "AVG": aggregate.Avg, "MIN": aggregate.Min, "MAX": aggregate.Max,
	"STDDEV_POP": aggregate.StddevPop, "LAG": aggregate.Lag,
}

const day = 24 * time.Hour

var windowUnits = map[ast.TimeUnitType]time.Duration{
	ast.TimeUnitSecond: time.Second, ast.TimeUnitMinute: time.Minute, ast.TimeUnitHour: time.Hour,
	ast.TimeUnitDay: day, ast.TimeUnitWeek: 7 * day,
}

func (l *lowering) window(e *ast.WindowFuncExpr) *Node {
	offset, name := offsetOf(e), strings.ToUpper(e.Name)
	w := &Window{Func: windowFuncs[name]}
	switch {
	case l.inWindow:
		return l.fail(offset, "a window cannot be inside another", "use them side by side, joined with AND")
	case w.Func == 0:
		return l.fail(offset, "there is no window function "+name, "there are COUNT, SUM, AVG, MIN, MAX, STDDEV_POP and LAG")
	case e.Distinct:
		return l.fail(offset, name+" cannot take DISTINCT", "only COUNT can")
	case len(e.Args) > 1 || e.IgnoreNull:
		return l.fail(offset, "LAG takes only its one argument", "it is the previous event's; for a default write IFNULL(LAG(x) OVER (…), 0)")
	case e.Spec.Name.O != "" || e.Spec.Ref.O != "":
		return l.fail(offset, "windows have no names", hintWindow)
	}
	first := l.index(offset)
	if l.countsDistinct(first) {
		w.Func = aggregate.CountDistinct
	}
	over := l.closing(first+1) + 1
	for over < len(l.tokens) && !l.at(over).is("OVER") {
		over++
	}
	w.Source = l.text[offset:l.at(l.closing(over+1)).end()]

	l.inWindow = true
	defer func() { l.inWindow = false }()
	n := &Node{Op: Over, Offset: offset, Window: w, Args: []*Node{{Op: Literal, Value: event.FromInt(1)}}}
	if !isKeyword(e.Args[0]) {
		n.Args = l.apply(Over, e, e.Args[0]).Args
	}
	n.Args = append(n.Args, l.keys(e, l.at(over).offset)...)
	w.OrderBy = l.order(e.Spec.OrderBy, l.at(over).offset)
	w.Length = l.length(e.Spec.Frame, l.at(over).offset)
	return n
}

// closing returns the token that closes the parenthesis at token i.
func (s *source) closing(i int) int {
	for depth := 0; i < len(s.tokens); i++ {
		switch s.at(i).text {
		case "(":
			depth++
		case ")":
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return i
}

func (l *lowering) keys(e *ast.WindowFuncExpr, over int) []*Node {
	if e.Spec.PartitionBy == nil {
		return nil
	}
	var keys []ast.ExprNode
	for _, item := range e.Spec.PartitionBy.Items {
		switch item.Expr.(type) {
		case ast.ValueExpr, *ast.PositionExpr:
			l.fail(over, "PARTITION BY has a constant", "name a field without quotes, or leave PARTITION BY out to count all events")
		}
		keys = append(keys, item.Expr)
	}
	return l.apply(Over, e, keys...).Args
}

func (l *lowering) order(by *ast.OrderByClause, over int) *Node {
	if by == nil {
		return nil
	}
	column, ok := by.Items[0].Expr.(*ast.ColumnNameExpr)
	if !ok || len(by.Items) > 1 || by.Items[0].Desc {
		return l.fail(over, "a window is always in the order of event time", "write ORDER BY ts, or leave it out")
	}
	return l.field(column)
}

func (l *lowering) length(frame *ast.FrameClause, over int) time.Duration {
	if frame == nil || frame.Type != ast.Ranges || frame.Extent.Start.Type != ast.Preceding ||
		frame.Extent.Start.Unit == ast.TimeUnitInvalid || frame.Extent.End.Type != ast.CurrentRow {
		l.fail(over, "a window needs a length of time, up to this event", hintWindow)
		return 0
	}
	start := frame.Extent.Start
	amount, unit := l.node(start.Expr), windowUnits[start.Unit]
	// A number past the range of uint64 is read as the largest, which is over the limit.
	n, _ := strconv.ParseUint(amount.Value.Key(), 10, 64)
	switch {
	case unit == 0:
		l.fail(amount.Offset, "a window cannot be measured in "+start.Unit.String(), "use SECOND, MINUTE, HOUR, DAY or WEEK")
	case n == 0:
		l.fail(amount.Offset, "a window's length is a whole number above zero", "use a smaller unit: 90 MINUTE for 1.5 HOUR")
	case n > uint64(MaxWindow/unit):
		l.fail(amount.Offset, fmt.Sprintf("the window is over the limit of %d days", MaxWindow/day), "shorten it")
	}
	return time.Duration(n) * unit
}
