package syntax

import (
	"fmt"
	"regexp"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"rulecast/internal/event"
)

// The parser's own lexer keeps no literal's value, and takes much that no rule's author can have meant,
// such as a smart quote as part of a name. So a condition is first cut into tokens here.

type tokenKind uint8

const (
	tokenEnd tokenKind = iota
	tokenWord
	tokenQuotedName
	tokenNumber
	tokenString
	tokenSymbol
)

type token struct {
	kind   tokenKind
	offset int
	text   string
}

func (t token) end() int { return t.offset + len(t.text) }

func (t token) is(word string) bool { return strings.EqualFold(t.text, word) }

// A source is a condition on its way to a tree.
type source struct {
	text   string
	tokens []token
	sql    []byte // text, with blanks over what the parser must not see
}

var (
	numberToken = regexp.MustCompile(`^([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?`)
	plainName   = regexp.MustCompile(`^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$`)
	// Longer symbols come before their prefixes.
	symbols = strings.Fields(`<=> ->> === !== == => =< =~ !~ ** // << >> <= >= <> != && || ->`)
)

const plainSymbols = "=<>+-*/%(),.!"

func (s *source) errorAt(offset int, problem, hint string) error {
	return NewError(s.text, offset, problem, hint)
}

// at returns token i, or one that stands for the end.
func (s *source) at(i int) token {
	if i < 0 || i >= len(s.tokens) {
		return token{offset: len(s.text)}
	}
	return s.tokens[i]
}

// index returns the number of the first token that ends after offset.
func (s *source) index(offset int) int {
	return sort.Search(len(s.tokens), func(i int) bool { return s.tokens[i].end() > offset })
}

func (s *source) blank(offset, length int) {
	for i := range length {
		s.sql[offset+i] = ' '
	}
}

func (s *source) tokenize() error {
	depth := 0
	for offset := 0; offset < len(s.text); {
		length, err := s.gap(offset)
		if err != nil {
			return err
		}
		if length > 0 {
			s.blank(offset, length)
			offset += length
			continue
		}
		t, err := s.token(offset)
		if err != nil {
			return err
		}
		switch t.text {
		case "(":
			if depth++; depth > MaxDepth {
				return s.tooDeep(offset)
			}
		case ")":
			depth--
		}
		s.tokens = append(s.tokens, t)
		offset = t.end()
	}
	return nil
}

func (s *source) tooDeep(offset int) error {
	return s.errorAt(offset, fmt.Sprintf("the condition is over the depth limit of %d levels", MaxDepth),
		"split it into several rules")
}

// gap returns the length of the white space or comment at offset.
func (s *source) gap(offset int) (int, error) {
	switch rest := s.text[offset:]; {
	case strings.IndexByte(" \t\r\n\f\v", rest[0]) >= 0:
		return 1, nil
	case rest[0] == '#', strings.HasPrefix(rest, "--") && (len(rest) == 2 || rest[2] <= ' '):
		line, _, _ := strings.Cut(rest, "\n")
		return len(line), nil
	case strings.HasPrefix(rest, "/*!"):
		return 0, s.errorAt(offset, "MySQL would run this comment", `remove the "!"`)
	case strings.HasPrefix(rest, "/*"):
		inside, _, closed := strings.Cut(rest[2:], "*/")
		if !closed {
			return 0, s.errorAt(offset, "the comment never ends", `close it with "*/"`)
		}
		return len(inside) + len("/**/"), nil
	default:
		return 0, nil
	}
}

func (s *source) token(offset int) (token, error) {
	rest := s.text[offset:]
	first, size := utf8.DecodeRuneInString(rest)
	previous := s.at(len(s.tokens) - 1)
	afterName := previous.end() == offset && (previous.kind == tokenWord || previous.kind == tokenQuotedName)
	switch {
	case first == '\'' || first == '"' || first == '`':
		return s.quoted(offset, previous)
	case isDigit(rest[0]), first == '.' && len(rest) > 1 && isDigit(rest[1]):
		if previous.text == "." || afterName && first == '.' {
			return token{}, s.errorAt(offset, "a name cannot start with a digit", hintElement)
		}
		return s.number(offset)
	case first == '_' || unicode.IsLetter(first):
		return token{tokenWord, offset, rest[:wordLength(rest)]}, nil
	}
	symbol := rest[:size]
	for _, long := range symbols {
		if strings.HasPrefix(rest, long) {
			symbol = long
			break
		}
	}
	if hint, foreign := symbolHints[symbol]; foreign {
		return token{}, s.errorAt(offset, "unexpected "+Excerpt(symbol), hint)
	}
	if !strings.ContainsRune(plainSymbols+"&|", first) {
		return token{}, s.errorAt(offset, fmt.Sprintf("unexpected character %#U", first), characterHint(first))
	}
	return token{tokenSymbol, offset, symbol}, nil
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func wordLength(s string) int {
	return len(s) - len(strings.TrimLeftFunc(s, func(r rune) bool {
		return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
	}))
}

func (s *source) number(offset int) (token, error) {
	rest := s.text[offset:]
	t := token{tokenNumber, offset, numberToken.FindString(rest)}
	if more := wordLength(rest[len(t.text):]); more > 0 {
		return token{}, s.errorAt(offset, Excerpt(rest[:len(t.text)+more])+" is not a number",
			"write decimal digits only; a field's name that starts with a digit goes in backticks")
	}
	if _, err := t.value(); err != nil {
		return token{}, s.errorAt(offset, fmt.Sprintf("the number is over the limit of %d digits", event.MaxDigits),
			"put a long id in quotes, to compare it as text")
	}
	return t, nil
}

func (s *source) quoted(offset int, previous token) (token, error) {
	mark := s.text[offset]
	t := token{kind: tokenString, offset: offset}
	switch {
	case mark == '`':
		t.kind = tokenQuotedName
	case previous.kind == tokenString:
		return token{}, s.errorAt(offset, "two texts follow each other",
			"put a comma between them, or write a quote inside a text twice: 'it''s'")
	case previous.end() == offset && len(previous.text) == 1 && strings.ContainsAny(previous.text, "bBfnNrxX"):
		return token{}, s.errorAt(previous.offset, "a text cannot have a prefix", "write it plainly: 'text'")
	}
	for i := offset + 1; i < len(s.text); i++ {
		switch c := s.text[i]; {
		case c == '\\' && mark != '`', c == mark && i+1 < len(s.text) && s.text[i+1] == mark:
			i++
		case c == mark:
			t.text = s.text[offset : i+1]
			return t, nil
		}
	}
	return token{}, s.errorAt(offset, "the quote is never closed",
		fmt.Sprintf(`close it with %c; a backslash in a text is written \\`, mark))
}

// value returns what a literal stands for.
func (t token) value() (event.Value, error) {
	switch {
	case t.kind == tokenString:
		return event.FromText(unquote(t.text)), nil
	case t.is("NULL"):
		return event.Value{}, nil
	case t.kind == tokenWord && (t.is("TRUE") || t.is("FALSE")):
		return event.FromBool(t.is("TRUE")), nil
	default:
		return event.FromText(t.text).Number()
	}
}

// escapes has what MySQL makes of a backslash and each character. Before any other it drops the backslash.
var escapes = map[byte]string{
	'0': "\x00", 'b': "\b", 'n': "\n", 'r': "\r", 't': "\t", 'Z': "\x1a", '%': `\%`, '_': `\_`,
	'\\': `\`, '\'': `'`, '"': `"`,
}

func unquote(quoted string) string {
	var text strings.Builder
	for i := 1; i < len(quoted)-1; i++ {
		if quoted[i] == '\\' || quoted[i] == quoted[0] {
			i++
			if meaning, ok := escapes[quoted[i]]; ok {
				text.WriteString(meaning)
				continue
			}
		}
		text.WriteByte(quoted[i])
	}
	return text.String()
}

// LostEscape finds a backslash in a text literal that its author meant for a regular expression, but
// which MySQL takes for itself. It returns the escape, or "", and its offset in the condition.
func (n *Node) LostEscape() (escape string, offset int) {
	for i := 0; i < len(n.Raw)-1; i++ {
		if n.Raw[i] != '\\' {
			continue
		}
		if _, kept := escapes[n.Raw[i+1]]; !kept || n.Raw[i+1] == 'b' || n.Raw[i+1] == 'Z' {
			_, size := utf8.DecodeRuneInString(n.Raw[i+1:])
			return n.Raw[i : i+1+size], n.Offset + i
		}
		i++
	}
	return "", 0
}
