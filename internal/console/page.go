// Package console writes for people at a terminal.
//
// No text that passes through it can send the terminal a control sequence, start a line of its own,
// or turn the writing direction: what is not a visible character is shown as an escape.
package console

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"golang.org/x/term"
)

// A Page collects lines for one destination. Flush reports any failure to write them.
type Page struct {
	out   *bufio.Writer
	width int
}

// NewPage returns a Page as wide as the terminal, and of any width if to is none.
func NewPage(to io.Writer) *Page {
	return &Page{out: bufio.NewWriter(to), width: widthOf(to)}
}

const unbounded = math.MaxInt32

func widthOf(to io.Writer) int {
	if file, ok := to.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			return width
		}
	}
	return unbounded
}

// Flush writes what is left.
func (p *Page) Flush() error { return p.out.Flush() }

// Linef writes exactly one line.
func (p *Page) Linef(format string, args ...any) { p.write(Escape(fmt.Sprintf(format, args...))) }

// Blank writes an empty line.
func (p *Page) Blank() { p.write("") }

// Block writes text of any number of lines after a label, and indents the later ones as far.
func (p *Page) Block(label, text string) {
	label = Escape(label)
	for line := range strings.SplitSeq(strings.TrimRight(text, "\r\n"), "\n") {
		p.write(label + Escape(strings.ReplaceAll(strings.TrimSuffix(line, "\r"), "\t", "    ")))
		label = strings.Repeat(" ", cells(label))
	}
}

func (p *Page) write(line string) {
	_, _ = p.out.WriteString(strings.TrimRight(line, " ") + "\n") // the Writer keeps its error for Flush
}

// Escape returns text with each character that is not visible written as in Go.
func Escape(text string) string {
	return replaceHidden(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

func replaceHidden(text string, escape func(rune) string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(escape(r))
		}
	}
	return out.String()
}

// WriteJSON writes a value as indented JSON, which by itself would let DEL and the C1 controls through.
func WriteJSON[T any](to io.Writer, value T) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(to, replaceHidden(text.String(), func(r rune) (escaped string) {
		if r == '\n' {
			return "\n"
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	}))
	return err
}
