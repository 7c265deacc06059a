package syntax

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/pingcap/tidb/pkg/parser"
)

const (
	hintElement = `read an array's element as items->>'$[0].sku', and put other odd names in backticks`
	hintBits    = `conditions have no bit operators; logic is AND, OR, XOR and NOT`
	hintEqual   = `in SQL, equality is "="`
	hintField   = `name a field plainly: amount, user.country`
	hintList    = `a list is read as x IN (SELECT value FROM lists WHERE list = 'name')`
	hintWindow  = `write OVER (PARTITION BY user_id RANGE INTERVAL 5 MINUTE PRECEDING)`
	hintOneOnly = `a condition is one bare expression, such as amount > 100 AND country = 'US'`
)

// symbolHints has the symbols of other languages, and of the parts of MySQL that conditions leave out.
var symbolHints = map[string]string{
	"==": hintEqual, "===": hintEqual, "!==": `in SQL, inequality is "<>"`,
	"=>": `write ">="`, "=<": `write "<="`, "=~": "write x REGEXP 'pattern'", "!~": "write x NOT REGEXP 'pattern'",
	"&": hintBits, "|": hintBits, "^": hintBits, "~": hintBits, "<<": hintBits, ">>": hintBits,
	"**": "there are no powers; multiply instead", "//": `divide with DIV, and start a comment with "-- "`,
	"[": `read an array's element as items->>'$[0].sku', and write a set of values as IN ('a', 'b')`,
	"{": "write a set of values as IN ('a', 'b')",
	"?": "write a choice as IF(test, a, b), and a default as IFNULL(x, 0)",
	":": "write a conversion as CAST(x AS SIGNED), and put times in quotes",
	";": "a condition is one expression, without a semicolon",
	"$": hintField, "@": hintField + "; text goes in quotes",
}

// wordHints has the words of other languages, for when the parser stumbles over one.
var wordHints = map[string]string{
	"CONTAINS":   "write x LIKE '%part%', or for an array 'a' MEMBER OF (x)",
	"STARTSWITH": "write x LIKE 'start%'", "ENDSWITH": "write x LIKE '%end'",
	"MATCHES": "write x REGEXP 'pattern'", "SIMILAR": "write x REGEXP 'pattern'",
	"ILIKE": "write LOWER(x) LIKE 'pattern'",
	"NONE":  "write IS NULL", "NIL": "write IS NULL", "UNDEFINED": "write IS NULL",
	"SELECT": hintOneOnly, "WHERE": hintOneOnly, "FROM": hintOneOnly, "UNION": hintOneOnly,
	"FILTER": "count a subset as SUM(status = 'failed') OVER (…)",
	"OVER":   "windows are COUNT, SUM, AVG, MIN, MAX, STDDEV_POP and LAG, with no space before their parenthesis",
}

// hintsAfter says what must follow a word.
var hintsAfter = map[string]string{
	"IN":   "write IN ('a', 'b'), or for an array 'a' MEMBER OF (x); " + hintList,
	"IS":   `IS takes NULL, TRUE or FALSE; compare other values with "=" or "<=>"`,
	"OVER": hintWindow,
	"->":   "write a JSON path in quotes: items->'$[0].sku'",
	"->>":  "write a JSON path in quotes: items->>'$[0].sku'",
}

func characterHint(r rune) string {
	switch {
	case unicode.In(r, unicode.Pi, unicode.Pf, unicode.Quotation_Mark):
		return "a word processor has changed the quote; retype it as '"
	case unicode.IsSpace(r) || !unicode.IsGraphic(r):
		return "delete this invisible character, or retype it as a plain space"
	default:
		return "operators are plain ASCII, text goes in quotes, and an odd name in backticks"
	}
}

// unexpected explains why the parser stopped at token i.
func (s *source) unexpected(i int) error {
	t, previous := s.at(i), s.at(i-1)
	for _, at := range []int{i, i - 1} {
		if s.isReservedField(at) {
			word := s.at(at)
			return s.errorAt(word.offset, Excerpt(word.text)+" is a reserved word",
				fmt.Sprintf("as a field's name it goes in backticks: `%s`", word.text))
		}
	}
	hint := "check the operators, commas and parentheses up to here"
	switch call := s.enclosingCall(i); {
	case wordHints[strings.ToUpper(t.text)] != "":
		hint = wordHints[strings.ToUpper(t.text)]
	case hintsAfter[strings.ToUpper(previous.text)] != "":
		hint = hintsAfter[strings.ToUpper(previous.text)]
	case t.kind == tokenEnd:
		hint = "finish the expression, and close each parenthesis and CASE"
	case t.text == "(" && previous.kind == tokenWord && previous.end() < t.offset:
		hint = "a function's name has no space before its parenthesis"
	case call == "OVER":
		hint = hintWindow + ", with SECOND, MINUTE, HOUR, DAY or WEEK"
	case call == "CAST":
		hint = hintCast
	case call == "COUNT":
		hint = "write COUNT(*), COUNT(x) or COUNT(DISTINCT x), with no space before the parenthesis"
	case t.text == ".":
		return s.tooManyParts(t.offset)
	}
	if t.kind == tokenEnd {
		return s.errorAt(previous.end(), "the condition ends too early", hint)
	}
	return s.errorAt(t.offset, "unexpected "+Excerpt(t.text), hint)
}

func (s *source) tooManyParts(offset int) error {
	return s.errorAt(offset, `unexpected "."`, "a deeper name goes in backticks, as a whole: `a.b.c.d`")
}

// isReservedField reports whether token i is a reserved word that stands where only a value can.
func (s *source) isReservedField(i int) bool {
	word, next := strings.ToUpper(s.at(i).text), s.at(i+1)
	reserved := slices.ContainsFunc(parser.Keywords, func(k parser.KeywordsType) bool { return k.Reserved && k.Word == word })
	if !reserved || slices.Contains(valueWords, word) || slices.Contains(operatorWords, word) {
		return false
	}
	previous := s.at(i - 1)
	startsValue := i == 0 || previous.kind == tokenSymbol && previous.text != ")" ||
		slices.Contains(operatorWords, strings.ToUpper(previous.text))
	endsValue := next.kind == tokenEnd || next.kind == tokenSymbol && next.text != "(" ||
		slices.Contains(operatorWords, strings.ToUpper(next.text))
	return startsValue && endsValue
}

var (
	valueWords    = strings.Fields("NULL TRUE FALSE SELECT DISTINCT")
	operatorWords = strings.Fields("AND OR XOR NOT IS IN LIKE REGEXP BETWEEN WHEN THEN ELSE BY RANGE MEMBER DIV")
)

// enclosingCall returns the word before the parenthesis that is open at token i.
func (s *source) enclosingCall(i int) string {
	for depth := 0; i > 0; {
		i--
		switch s.at(i).text {
		case ")":
			depth++
		case "(":
			if depth--; depth < 0 {
				return strings.ToUpper(s.at(i - 1).text)
			}
		}
	}
	return ""
}
