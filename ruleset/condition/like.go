package condition

import (
	"slices"
	"strings"
	"unicode/utf8"

	"rulecast/internal/event"
)

// A likePattern is a LIKE pattern with its wildcards as bytes that no UTF-8 has, and without escapes.
type likePattern string

const (
	anyText      = "\xff"
	anyCharacter = "\xfe"
)

func newLikePattern(pattern, escape string) likePattern {
	var p strings.Builder
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i : i+1]; {
		case c == escape && i+1 < len(pattern):
			i++
			p.WriteByte(pattern[i])
		case c == "%":
			p.WriteString(anyText)
		case c == "_":
			p.WriteString(anyCharacter)
		default:
			p.WriteString(c)
		}
	}
	return likePattern(p.String())
}

// prefix returns what comes before the first wildcard.
func (p likePattern) prefix() string {
	prefix, _, _ := strings.Cut(string(p), anyText)
	prefix, _, _ = strings.Cut(prefix, anyCharacter)
	return prefix
}

// longestPart returns the longest text between wildcards.
func (p likePattern) longestPart() string {
	return slices.MaxFunc(strings.Split(strings.ReplaceAll(string(p), anyCharacter, anyText), anyText), byLength)
}

// shortcut returns a library function that does p's work, if p has one of the usual shapes.
func (p likePattern) shortcut() (match func(text, part string) bool, part string) {
	part, openStart := strings.CutPrefix(string(p), anyText)
	part, openEnd := strings.CutSuffix(part, anyText)
	switch {
	case likePattern(part).prefix() != part:
		return nil, ""
	case openStart && openEnd:
		return strings.Contains, part
	case openStart:
		return strings.HasSuffix, part
	case openEnd:
		return strings.HasPrefix, part
	default:
		return nil, ""
	}
}

// match goes back to the last % after a mismatch. That can be quadratic, so it pays for each retry.
func (p likePattern) match(e *Env, text string) truth {
	at, next := 0, 0 // in text, in p
	retryAt, retryNext := 0, -1
	for at < len(text) {
		switch {
		case next < len(p) && p[next] == anyText[0]:
			next++
			retryAt, retryNext = at, next
		case next < len(p) && p[next] == anyCharacter[0]:
			at, next = at+runeLength(text[at:]), next+1
		case next < len(p) && p[next] == text[at]:
			at, next = at+1, next+1
		case retryNext < 0:
			return isFalse
		case !e.afford(at - retryAt):
			return isUnknown
		default:
			retryAt += runeLength(text[retryAt:])
			at, next = retryAt, retryNext
		}
	}
	return truthOf(strings.Count(string(p[next:]), anyText) == len(p)-next)
}

func runeLength(s string) int {
	_, size := utf8.DecodeRuneInString(s)
	return size
}

func like(c call) term {
	pattern, escape := c.args[1].asText(), c.node.Detail
	if !pattern.isConstant || pattern.constant.IsNull() {
		return textTest(c.args[0], func(e *Env, text string) truth {
			v := pattern.eval(e)
			if v.IsNull() {
				return isUnknown
			}
			return newLikePattern(v.String(), escape).match(e, text)
		})
	}
	p := newLikePattern(pattern.constant.String(), escape)
	prefix, part := p.prefix(), p.longestPart()
	match := func(e *Env, text string) truth {
		if !strings.Contains(text, part) { // as its Guard promises, this miss costs no budget
			return isFalse
		}
		return p.match(e, text)
	}
	if shortcut, part := p.shortcut(); shortcut != nil {
		match = func(_ *Env, text string) truth { return truthOf(shortcut(text, part)) }
	}
	t := textTest(c.args[0], match)
	t.guard = patternGuard(c.args[0], prefix, []string{part})
	return t
}

// textTest builds a predicate on operand as text, which is NULL if operand is.
func textTest(operand term, match func(*Env, string) truth) term {
	if operand.class == document {
		operand = operand.asText()
	}
	value := operand.eval
	return predicate(func(e *Env) truth {
		v := value(e)
		if v.Kind() == event.Null {
			return isUnknown
		}
		return match(e, v.String())
	})
}
