package console

import (
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// A Column has a heading, and keeps to the left unless it holds numbers.
type Column struct {
	Heading string
	Right   bool
}

// Text returns a Column of words.
func Text(heading string) Column { return Column{Heading: heading} }

// Numbers returns a Column of numbers.
func Numbers(heading string) Column { return Column{Heading: heading, Right: true} }

// Table writes one line for each row, cut off at the edge of the terminal.
func (p *Page) Table(columns []Column, rows [][]string) {
	lines := [][]string{make([]string, len(columns))}
	for i, column := range columns {
		lines[0][i] = column.Heading
	}
	lines = append(lines, rows...)
	widths := make([]int, len(columns))
	for _, line := range lines {
		for i, text := range line {
			widths[i] = max(widths[i], cells(Escape(text)))
		}
	}
	for _, line := range lines {
		var out strings.Builder
		for i, text := range line {
			text = Escape(text)
			switch room := widths[i] - cells(text); {
			case columns[i].Right:
				out.WriteString(strings.Repeat(" ", room) + text + "  ")
			case i < len(line)-1:
				out.WriteString(text + strings.Repeat(" ", room) + "  ")
			default:
				out.WriteString(text)
			}
		}
		p.write(clip(strings.TrimRight(out.String(), " "), p.width))
	}
}

func clip(line string, most int) string {
	if cells(line) <= most {
		return line
	}
	used := 0
	for i, r := range line {
		if used += runeCells(r); used >= most {
			return line[:i] + "…"
		}
	}
	return line
}

// cells is how much of a terminal's line the text takes.
func cells(text string) (count int) {
	for _, r := range text {
		count += runeCells(r)
	}
	return count
}

func runeCells(r rune) int {
	if r <= unicode.MaxASCII {
		return 1
	}
	if unicode.Is(unicode.Mn, r) {
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}
