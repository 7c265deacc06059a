package change

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// A statement is one INSERT, UPDATE, DELETE or REPLACE of a script.
type statement struct {
	text string // with the comments before it, which the binlog keeps
	line int
	// head has its words up to where it has named every table that it writes.
	head []string
	// closed says that the head is whole.
	closed bool
}

// headEnds has, for each verb that is allowed, the words after which no written table is named.
var headEnds = map[string][]string{
	"INSERT":  {"(", "VALUES", "VALUE", "SET", "SELECT", "WITH", "TABLE"},
	"REPLACE": {"(", "VALUES", "VALUE", "SET", "SELECT", "WITH", "TABLE"},
	"UPDATE":  {"SET"},
	"DELETE":  {"WHERE"},
}

// A splitter knows only quotes, comments and first words, since no parser knows every server's SQL.
// Should it take two statements for one, the server refuses them: the connection allows one at a time.
type splitter struct {
	rest        string
	line        int
	backslashes bool // they escape, unless the server's sql_mode says otherwise
	depth       int  // of parentheses
}

// split returns the statements of a script, or refuses it whole.
func split(script string, backslashes bool) (statements []statement, err error) {
	// Like the mysql client, this makes a file mean the same whatever system it was saved on.
	script = strings.ReplaceAll(strings.TrimPrefix(script, "\uFEFF"), "\r\n", "\n")
	if !utf8.ValidString(script) || strings.Contains(script, "\x00") {
		return nil, errors.New("the file is not UTF-8 text: save it as that")
	}
	for s := (splitter{rest: script, line: 1, backslashes: backslashes}); s.rest != ""; {
		next, err := s.statement()
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", s.line, err)
		}
		if next.head != nil {
			statements = append(statements, next)
		}
	}
	if statements == nil {
		return nil, errors.New("the file has no statements")
	}
	return statements, nil
}

// statement reads up to the next semicolon. The head is nil if only comments came before it.
func (s *splitter) statement() (st statement, err error) {
	start := s.rest
	for s.depth = 0; s.rest != "" && s.rest[0] != ';'; {
		size, blank, err := s.token()
		if err != nil {
			return st, err
		}
		token := s.rest[:size]
		if !blank && !st.closed {
			if err := s.addToHead(&st, token); err != nil {
				return st, err
			}
		}
		s.rest, s.line = s.rest[size:], s.line+strings.Count(token, "\n")
	}
	st.text = strings.TrimSpace(start[:len(start)-len(s.rest)])
	s.rest = strings.TrimPrefix(s.rest, ";")
	return st, nil
}

func (s *splitter) addToHead(st *statement, token string) error {
	word := strings.ToUpper(token)
	if st.head == nil {
		st.line, st.head = s.line, []string{word}
		return checkVerb(word)
	}
	switch {
	case s.depth == 0 && slices.Contains(headEnds[st.head[0]], word):
		st.closed = true
	case token == "(":
		s.depth++
	case token == ")":
		s.depth--
	case token[0] == '`' || token[0] == '"':
		st.head = append(st.head, token[1:len(token)-1])
	case inWord(token[0]):
		st.head = append(st.head, token)
	}
	return nil
}

func checkVerb(verb string) error {
	const only = "only INSERT, UPDATE, DELETE and REPLACE are allowed"
	switch {
	case headEnds[verb] != nil:
		return nil
	case slices.Contains([]string{"BEGIN", "START", "COMMIT"}, verb):
		return fmt.Errorf("found %s, but %s: take it out, as the whole file is one transaction anyway", verb, only)
	}
	return fmt.Errorf("found %.30s, but %s, so that nothing commits unchecked: run it with the mysql client", verb, only)
}

// token measures what comes next. Spaces and comments are blank.
func (s *splitter) token() (size int, blank bool, err error) {
	switch rest, first := s.rest, s.rest[0]; {
	case first <= ' ':
		return 1, true, nil
	case first == '#' || strings.HasPrefix(rest, "--") && (len(rest) == 2 || rest[2] <= ' '):
		comment, _, _ := strings.Cut(rest, "\n")
		return len(comment), true, nil
	case strings.HasPrefix(rest, "/*!") || strings.HasPrefix(rest, "/*M!"):
		return 0, false, errors.New("the server would run what a /*! comment holds, depending on its version: take it out")
	case strings.HasPrefix(rest, "/*"):
		end := strings.Index(rest[2:], "*/")
		if end < 0 {
			return 0, false, errors.New("a comment starts here and never ends: add */")
		}
		return end + len("/**/"), true, nil
	case first == '\'' || first == '"' || first == '`':
		size, err = s.quoted()
		return size, false, err
	case inWord(first):
		for size < len(rest) && inWord(rest[size]) {
			size++
		}
		return size, false, nil
	}
	return 1, false, nil
}

// quoted takes a doubled quote for the end of one string and the start of another, which ends the same.
func (s *splitter) quoted() (size int, err error) {
	quote := s.rest[0]
	for i := 1; i < len(s.rest); i++ {
		if s.rest[i] == quote {
			return i + 1, nil
		}
		if s.rest[i] == '\\' && s.backslashes && quote != '`' {
			i++
		}
	}
	return 0, fmt.Errorf("a %c opens here and never closes: inside quotes, write it twice", quote)
}

func inWord(b byte) bool {
	return b == '_' || b == '$' || b >= utf8.RuneSelf || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}
