package syntax

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	// The parser needs one driver for literals in the whole program, and canal installs its own.
	// That one forgets their values, which are therefore read from the tokens.
	_ "github.com/go-mysql-org/go-mysql/canal"
	"github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"
)

// statement is put before a condition. Unlike SELECT, it takes no alias, FROM or UNION.
const statement = "DO "

var (
	parsers = sync.Pool{New: func() any { return parser.New() }}
	// The parser tells where it stopped only in its message, by the text that it has left.
	leftOver = regexp.MustCompile(`(?s)^line \d+ column \d+ near "(.*)"[^"]*?(?:\(total length (\d+)\))?$`)
)

// Parse returns the tree of a condition, or an *Error.
func Parse(text string) (*Node, error) {
	if len(text) > MaxSize {
		return nil, NewError(text, 0, fmt.Sprintf("the condition is over the size limit of %d KiB", MaxSize>>10),
			"move long sets of values to the lists table")
	}
	if !utf8.ValidString(text) {
		offset := strings.IndexRune(text, utf8.RuneError)
		return nil, NewError(text, offset, "the condition is not valid UTF-8", "check the client's character set")
	}
	s := &source{text: text, sql: []byte(text)}
	if err := s.tokenize(); err != nil {
		return nil, err
	}
	if len(s.tokens) == 0 {
		return nil, s.errorAt(0, "the condition is empty", "write TRUE to hit every event")
	}
	s.hideDistinct()
	// A parser's next use writes to nodes that are left on its stack, so it is kept until they have been read.
	p, _ := parsers.Get().(*parser.Parser)
	defer parsers.Put(p)
	root, err := s.parse(p)
	if err != nil {
		return nil, err
	}
	l := lowering{source: s}
	node := l.node(root)
	if l.err != nil {
		return nil, l.err
	}
	return node, nil
}

// hideDistinct lets COUNT(DISTINCT x) OVER through, which the parser does not know.
func (s *source) hideDistinct() {
	for i := range s.tokens {
		if s.countsDistinct(i) {
			s.blank(s.at(i+2).offset, len("DISTINCT"))
		}
	}
}

func (s *source) countsDistinct(i int) bool {
	return s.at(i).is("COUNT") && s.at(i+1).text == "(" && s.at(i+2).is("DISTINCT") && s.at(i+3).text != "*"
}

func (s *source) parse(p *parser.Parser) (ast.ExprNode, error) {
	parsed, err := p.ParseOneStmt(statement+string(s.sql), "", "")
	if err != nil {
		return nil, s.explain(err)
	}
	do, ok := parsed.(*ast.DoStmt)
	if !ok {
		return nil, s.errorAt(0, "this is not an expression", hintOneOnly)
	}
	if len(do.Exprs) > 1 {
		return nil, s.errorAt(s.at(s.index(offsetOf(do.Exprs[1]))-1).offset, `unexpected ","`,
			"join conditions with AND, and write numbers as 1000.50")
	}
	return do.Exprs[0], nil
}

func (s *source) explain(err error) error {
	match := leftOver.FindStringSubmatch(strings.TrimSpace(err.Error()))
	if match == nil {
		_, message, _ := strings.Cut(err.Error(), "]")
		return s.errorAt(0, "MySQL would refuse this: "+Excerpt(message), "check each CAST and ESCAPE")
	}
	left := len(match[1])
	if total, err := strconv.Atoi(match[2]); err == nil {
		left = total
	}
	return s.unexpected(s.index(len(s.text) - left))
}

// offsetOf returns where a node starts in the condition. It is negative for one that the parser made up.
func offsetOf(e ast.ExprNode) int { return e.OriginTextPosition() - len(statement) }
