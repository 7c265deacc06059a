package console

import (
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	redrawEvery = 200 * time.Millisecond
	eraseLine   = "\x1b[K"
)

// IsTerminal reports whether a person reads what is written to the file.
func IsTerminal(file *os.File) bool { return widthOf(file) != unbounded && os.Getenv("TERM") != "dumb" }

// Progress is one line of a terminal that is drawn again and again. Work that ends quickly shows none.
type Progress struct {
	terminal       *os.File
	started, drawn time.Time
}

// NewProgress starts the clock.
func NewProgress(terminal *os.File) *Progress {
	now := time.Now()
	return &Progress{terminal: terminal, started: now, drawn: now}
}

// Due reports whether it is time to Draw.
func (p *Progress) Due() bool { return time.Since(p.drawn) >= redrawEvery }

// Draw shows a count of events and, if total is known, how much of it is done.
func (p *Progress) Draw(events, done, total int64) {
	p.drawn = time.Now()
	took := p.drawn.Sub(p.started)
	text := fmt.Sprintf("%s, %s a second", Count(events, "event"), humanize.Comma(int64(float64(events)/took.Seconds())))
	if 0 < done && done <= total {
		share := float64(done) / float64(total)
		left := time.Duration(float64(took)/share) - took
		text = fmt.Sprintf("%3.0f%%  %s, %s left", 100*share, text, left.Round(time.Second))
	}
	// The cursor goes back, so that other output writes over the line.
	fmt.Fprint(p.terminal, clip(text, widthOf(p.terminal)-1), eraseLine, "\r")
}

// Erase removes the line.
func (p *Progress) Erase() {
	if p.drawn != p.started {
		fmt.Fprint(p.terminal, eraseLine)
	}
}
