package condition

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	resyntax "regexp/syntax"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"rulecast/internal/event"
	"rulecast/ruleset/condition/syntax"
)

// The size of a pattern is about the number of its instructions, once repetitions are written out.
const (
	maxPatternSize = 100_000 // of all the patterns in a condition
	maxCachedSize  = 1000
	maxCached      = 1024
	compileCost    = 256 // from the budget, per unit of size
)

var (
	errPattern     = errors.New("a value that is used as a regular expression is not one, or is too large")
	errReplacement = errors.New("REGEXP_REPLACE has a position outside the text, or names a group that the pattern lacks")
)

// A pattern is a compiled regular expression.
type pattern struct {
	*regexp.Regexp
	size   int
	prefix string   // that every matching text starts with
	parts  []string // of which it contains one, unless there are none
}

// compilePattern refuses a pattern above the given size before it takes the memory.
func compilePattern(source string, limit int) (*pattern, error) {
	if source == "" {
		return nil, errors.New("it is empty")
	}
	tree, err := resyntax.Parse(source, resyntax.Perl)
	if refused := new(resyntax.Error); errors.As(err, &refused) {
		return nil, fmt.Errorf("%s in %s", refused.Code, syntax.Excerpt(refused.Expr))
	}
	p := &pattern{size: sizeOf(tree), prefix: anchoredPrefix(tree), parts: requiredSubstrings(tree)}
	if p.size > limit {
		return nil, fmt.Errorf("the patterns are over the size limit of %d steps", maxPatternSize)
	}
	p.Regexp, err = regexp.Compile(source)
	return p, err
}

func sizeOf(tree *resyntax.Regexp) int {
	size := 1
	if tree.Op == resyntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		size += sizeOf(sub)
	}
	return size * max(1, tree.Min, tree.Max)
}

func anchoredPrefix(tree *resyntax.Regexp) string {
	if tree.Op != resyntax.OpConcat || len(tree.Sub) < 2 || tree.Sub[0].Op != resyntax.OpBeginText {
		return ""
	}
	if first := tree.Sub[1]; first.Op == resyntax.OpLiteral && first.Flags&resyntax.FoldCase == 0 {
		return string(first.Rune)
	}
	return ""
}

// mayMatch is far quicker than a search.
func (p *pattern) mayMatch(text string) bool {
	return strings.HasPrefix(text, p.prefix) &&
		(p.parts == nil || slices.ContainsFunc(p.parts, func(part string) bool { return strings.Contains(text, part) }))
}

// cost is what one search of text takes from the budget.
func (p *pattern) cost(text string) int { return (len(text) + 1) * (1 + p.size/4) }

// A patternCache holds small patterns that come from events or lookups.
type patternCache struct {
	mu       sync.Mutex
	patterns map[string]*pattern
}

func (c *patternCache) get(source string) (*pattern, error) {
	c.mu.Lock()
	p := c.patterns[source]
	c.mu.Unlock()
	if p != nil {
		return p, nil
	}
	source = strings.Clone(source)
	p, err := compilePattern(source, maxPatternSize)
	if err != nil || max(p.size, len(source)) > maxCachedSize {
		return p, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.patterns == nil || len(c.patterns) == maxCached {
		c.patterns = map[string]*pattern{}
	}
	c.patterns[source] = p
	return p, nil
}

// patternArg compiles argument i. It returns the pattern too if that is constant. The function returns nil for NULL.
func (c call) patternArg(i int) (func(*Env) *pattern, *pattern) {
	c.checkEscapes(c.node.Args[i])
	source, cache := c.args[i].asText(), &c.patterns
	if source.isConstant && !source.constant.IsNull() {
		p, err := compilePattern(source.constant.String(), maxPatternSize-c.patternSize)
		if err != nil {
			c.fail(c.node.Args[i].Offset, "bad regular expression: "+err.Error(), "patterns are RE2, which has no look-around or back-references")
			return func(*Env) *pattern { return nil }, nil
		}
		c.patternSize += p.size
		return func(*Env) *pattern { return p }, p
	}
	value := source.eval
	return func(e *Env) *pattern {
		v := value(e)
		if v.IsNull() || !e.afford(v.Size()*compileCost*8) {
			return nil
		}
		p, err := cache.get(v.String())
		if err != nil {
			e.fail(errPattern)
			return nil
		}
		if !e.afford(p.size * compileCost) {
			return nil
		}
		return p
	}, nil
}

var escapeHints = map[string]string{`\d`: "[0-9]", `\D`: "[^0-9]", `\w`: "[A-Za-z0-9_]", `\s`: "[[:space:]]", `\.`: "[.]"}

// checkEscapes looks at the literals of a pattern, also where CONCAT puts it together.
func (b *builder) checkEscapes(n *syntax.Node) {
	if n.Op == "CONCAT" {
		for _, arg := range n.Args {
			b.checkEscapes(arg)
		}
	}
	if escape, offset := n.LostEscape(); escape != "" {
		hint := "double the backslash"
		if class, ok := escapeHints[escape]; ok {
			hint = "write " + class + ", or " + hint
		}
		b.fail(offset, "MySQL would take the backslash of "+strings.Replace(syntax.Excerpt(escape), `\\`, `\`, 1)+" for its own", hint)
	}
}

func matches(c call) term {
	patternOf, constant := c.patternArg(1)
	t := textTest(c.args[0], func(e *Env, text string) truth {
		p := patternOf(e)
		switch {
		case p == nil:
			return isUnknown
		case !p.mayMatch(text):
			return isFalse
		case !e.afford(p.cost(text)):
			return isUnknown
		default:
			return truthOf(p.MatchString(text))
		}
	})
	if constant != nil {
		t.guard = patternGuard(c.args[0], constant.prefix, constant.parts)
	}
	return t
}

func regexpReplace(c call) term {
	patternOf, _ := c.patternArg(1)
	c.args = slices.Delete(slices.Clone(c.args), 1, 2)
	return strict(textual, "ttii", func(e *Env, a arguments) event.Value {
		p, text, position, occurrence := patternOf(e), a.texts[0], a.ints[0], a.ints[1]
		if position == math.MaxInt {
			position = 1
		}
		switch {
		case p == nil:
			return event.Value{}
		case position < 1 || position > utf8.RuneCountInString(text)+1:
			return e.fail(errReplacement)
		case text == "":
			return event.FromText("")
		case occurrence == math.MaxInt:
			occurrence = 0
		case occurrence < 0:
			occurrence = 1
		}
		return p.replace(e, text, len(firstRunes(text, position-1)), a.texts[1], occurrence)
	})(c)
}

// replace replaces one occurrence after start, or with 0 all. The search for each may read the rest of
// the text, so each is paid for.
func (p *pattern) replace(e *Env, text string, start int, replacement string, occurrence int) event.Value {
	head, text := text[:start], text[start:]
	cost := p.cost(text) + len(replacement) + 16*(1+p.NumSubexp())
	found := p.FindAllStringSubmatchIndex(text, max(budget-e.spent, 0)/cost)
	if !e.afford((len(found) + 1) * cost) {
		return event.Value{}
	}
	result, copied := []byte(head), 0
	for i, match := range found {
		if occurrence != 0 && i+1 != occurrence {
			continue
		}
		result, copied = append(result, text[copied:match[0]]...), match[1]
		var err error
		if result, err = expand(result, replacement, text, match); err != nil {
			return e.fail(err)
		}
	}
	if !e.canBuild(len(result) + len(text) - copied) {
		return event.Value{}
	}
	return event.FromText(string(result) + text[copied:])
}

// expand appends replacement in MySQL's notation, not Go's: $1x is group 1 and an x, and a backslash quotes.
func expand(dst []byte, replacement, text string, match []int) ([]byte, error) {
	for i := 0; i < len(replacement); i++ {
		switch replacement[i] {
		case '\\':
			i++
			dst = append(dst, replacement[i:min(i+1, len(replacement))]...)
		case '$':
			group := -1
			for ; i+1 < len(replacement) && replacement[i+1]-'0' <= 9; i++ {
				longer := max(group, 0)*10 + int(replacement[i+1]-'0')
				if longer >= len(match)/2 {
					break
				}
				group = longer
			}
			if group < 0 {
				return nil, errReplacement
			}
			if match[2*group] >= 0 {
				dst = append(dst, text[match[2*group]:match[2*group+1]]...)
			}
		default:
			dst = append(dst, replacement[i])
		}
		if len(dst) > maxValueSize {
			return nil, errTooLarge
		}
	}
	return dst, nil
}
