package condition

import (
	"maps"
	"math"
	"slices"
	"strings"

	"rulecast/internal/event"
	"rulecast/ruleset/condition/syntax"
)

// A call is an operator or function with its compiled arguments.
type call struct {
	*builder
	node *syntax.Node
	args []term
}

type operation struct {
	minArgs, maxArgs int
	usage            string // of a function: its arguments
	build            func(call) term
}

const (
	many           = math.MaxInt
	distanceSphere = "ST_DISTANCE_SPHERE"
)

// operator is for what the grammar gives the right number of operands.
func operator(build func(call) term) operation { return operation{1, many, "…", build} }

// operations is the whole language, but for fields, windows and lists.
var operations = map[string]operation{
	"AND": operator(and), "OR": operator(or), "XOR": operator(xor), syntax.Not: operator(not),
	syntax.IsNull: operator(isNull), syntax.IsTrue: operator(is(isTrue)), syntax.IsFalse: operator(is(isFalse)),

	"=": operator(comparison(equal)), "<>": operator(comparison(less | greater)), "<=>": operator(nullSafeEqual),
	"<": operator(comparison(less)), "<=": operator(comparison(less | equal)),
	">": operator(comparison(greater)), ">=": operator(comparison(greater | equal)),
	syntax.In: operator(in), syntax.Between: {3, 3, "…", between},
	syntax.Like: {2, 2, "…", like}, syntax.Regexp: {2, 2, "…", matches}, syntax.MemberOf: {2, 2, "…", memberOf},

	"+": operator(arithmetic(event.Add)), "-": operator(arithmetic(event.Sub)), syntax.Negate: operator(negate),
	"*": operator(arithmetic(event.Mul)), "/": operator(arithmetic(event.Div)),
	"DIV": operator(arithmetic(quotient)), "%": operator(arithmetic(remainder)),

	syntax.Case: operator(firstTrue), syntax.CaseOf: operator(firstEqual), syntax.Cast: operator(cast),
	"IF":       {3, 3, "test, then, else", firstTrue},
	"COALESCE": {1, many, "x, …", coalesce},
	"IFNULL":   {2, 2, "x, default", coalesce},
	"NULLIF":   {2, 2, "x, y", nullIf},

	"ABS":      {1, 1, "x", abs},
	"ROUND":    {1, 2, "x[, places]", round},
	"FLOOR":    {1, 1, "x", whole(event.Floor)},
	"CEIL":     {1, 1, "x", whole(event.Ceiling)},
	"GREATEST": {2, many, "x, y, …", extreme(1)},
	"LEAST":    {2, many, "x, y, …", extreme(-1)},

	"LOWER":           {1, 1, "text", recase(strings.ToLower)},
	"UPPER":           {1, 1, "text", recase(strings.ToUpper)},
	"TRIM":            {2, 2, "text", trim},
	"CONCAT":          {1, many, "text, …", concat},
	"REPLACE":         {3, 3, "text, from, to", strict(textual, "ttt", replace)},
	"REGEXP_REPLACE":  {3, 5, "text, pattern, replacement[, position[, occurrence]]", regexpReplace},
	"SUBSTRING":       {2, 3, "text, position[, length]", strict(textual, "tii", substring)},
	"SUBSTRING_INDEX": {3, 3, "text, delimiter, count", strict(textual, "tti", substringIndex)},
	"LEFT":            {2, 2, "text, length", strict(textual, "ti", left)},
	"RIGHT":           {2, 2, "text, length", strict(textual, "ti", right)},
	"CHAR_LENGTH":     {1, 1, "text", strict(numeric, "t", charLength)},
	"CRC32":           {1, 1, "text", strict(numeric, "t", checksum)},

	"JSON_LENGTH":  {1, 2, "x[, path]", jsonLength},
	"JSON_EXTRACT": {2, 2, "x, path", jsonExtract},
	"JSON_UNQUOTE": {1, 1, "x", jsonUnquote},

	"INET_ATON":    {1, 1, "address", strict(numeric, "t", inetAton)},
	"INET6_ATON":   {1, 1, "address", strict(textual, "t", inet6Aton)},
	distanceSphere: {2, 3, "POINT(longitude, latitude), POINT(longitude, latitude)[, radius]", distance},

	"HOUR":          {1, 1, "time", hour},
	"DAYOFWEEK":     {1, 1, "time", dayOfWeek},
	"DATE":          {1, 1, "time", dateOf},
	"TIMESTAMPDIFF": {2, 2, "unit, from, to", timestampDiff},
	"CONVERT_TZ":    {3, 3, "time, from_zone, to_zone", convertZone},
}

// insteadOf says, for functions that people reach for, what conditions have in their place.
var insteadOf = []struct{ names, hint string }{
	{"NOW CURRENT_TIMESTAMP CURRENT_DATE CURRENT_TIME CURDATE CURTIME SYSDATE UTC_TIMESTAMP UTC_DATE UNIX_TIMESTAMP",
		"a condition must judge an event the same at any time, so use the event's time field"},
	{"RAND UUID", "a condition must judge an event the same every time; for a sample, set rollout_percent"},
	{"LENGTH LEN SIZE", "use CHAR_LENGTH for text, and JSON_LENGTH for arrays"},
	{"DATE_ADD DATE_SUB ADDDATE SUBDATE TIMESTAMPADD DATEDIFF TIMEDIFF", "compare TIMESTAMPDIFF(DAY, from, to) with a number"},
	{"FROM_UNIXTIME STR_TO_DATE", "time functions take epoch times and RFC 3339 as they are"},
	{"REGEXP_LIKE", "write x REGEXP 'pattern', and start the pattern with (?i) to ignore case"},
	{"CONTAINS INSTR LOCATE POSITION STARTSWITH ENDSWITH", "write x LIKE '%part%'"},
	{"JSON_CONTAINS FIND_IN_SET", "write x MEMBER OF (array), or x IN ('a', 'b')"},
	{"ISNULL", "write x IS NULL"},
	{"POINT", "a POINT can only be an argument of ST_Distance_Sphere"},
}

func (b *builder) unknownFunction(n *syntax.Node) term {
	problem := "unknown function " + syntax.Excerpt(n.Op)
	for _, instead := range insteadOf {
		if slices.Contains(strings.Fields(instead.names), n.Op) {
			return b.fail(n.Offset, problem, instead.hint)
		}
	}
	functions := slices.DeleteFunc(slices.Sorted(maps.Keys(operations)), func(name string) bool { return operations[name].usage == "…" })
	return b.fail(n.Offset, problem, "there are "+strings.Join(functions, ", "))
}

// arguments are the values of a strict function's arguments. They are passed by value to stay off the heap.
type arguments struct {
	texts [3]string
	ints  [2]int // math.MaxInt where an optional one is left out
}

// strict builds a function that is NULL if an argument is. Each letter of signature makes an argument
// the next of the texts (t) or of the whole numbers (i).
func strict(result class, signature string, f func(*Env, arguments) event.Value) func(call) term {
	return func(c call) term {
		var texts, ints []eval
		for i, arg := range c.args {
			if signature[i] == 't' {
				texts = append(texts, arg.asText().eval)
			} else {
				ints = append(ints, arg.eval)
			}
		}
		return term{class: result, eval: func(e *Env) event.Value {
			args := arguments{ints: [2]int{math.MaxInt, math.MaxInt}}
			for i, text := range texts {
				v := e.read(text(e))
				if v.IsNull() {
					return v
				}
				args.texts[i] = v.String()
			}
			for i, number := range ints {
				var ok bool
				if args.ints[i], ok = e.integer(number(e)); !ok {
					return event.Value{}
				}
			}
			return f(e, args)
		}}
	}
}

// integer rounds v to a position or count. Beyond 32 bits all mean the same: past any text.
func (e *Env) integer(v event.Value) (n int, ok bool) {
	v = e.result(event.Round(v, 0, event.HalfAwayFromZero))
	if coef, _, fits := v.Scaled(); fits {
		return int(min(max(coef, -math.MaxInt32), math.MaxInt32)), true
	}
	return v.Sign() * math.MaxInt32, !v.IsNull()
}
