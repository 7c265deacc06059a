package syntax

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// An Error says where a condition is wrong, and what to write instead.
type Error struct {
	Line, Column int // from 1, in characters
	Problem      string
	Hint         string
}

// NewError returns an Error at a byte offset of source.
func NewError(source string, offset int, problem, hint string) *Error {
	before := source[:min(offset, len(source))]
	return &Error{
		Line:    1 + strings.Count(before, "\n"),
		Column:  1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]),
		Problem: problem,
		Hint:    hint,
	}
}

func (e *Error) Error() string {
	if e.Line > 1 {
		return fmt.Sprintf("line %d, column %d: %s: %s", e.Line, e.Column, e.Problem, e.Hint)
	}
	return fmt.Sprintf("column %d: %s: %s", e.Column, e.Problem, e.Hint)
}

// Excerpt quotes the start of a user's text for an Error.
func Excerpt(s string) string { return fmt.Sprintf("%.40q", s) }
