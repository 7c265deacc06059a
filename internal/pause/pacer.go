package pause

import (
	"context"
	"time"
)

const (
	slice = 500 * time.Microsecond
	rest  = time.Millisecond
)

// A Pacer cuts long background work into slices with rests between them. Neither Go nor the kernel
// takes a core from such work for several milliseconds, and a rule change would wait that long.
type Pacer struct {
	ctx    context.Context //nolint:containedctx // A Pacer lasts for one piece of work.
	woke   time.Time
	worked time.Duration // before woke
}

// NewPacer begins a piece of work. Once ctx has ended, what is left of it goes at full speed.
func NewPacer(ctx context.Context) *Pacer { return &Pacer{ctx: ctx, woke: time.Now()} }

// Step rests if the slice is used up. It is cheap enough to call for every row.
func (p *Pacer) Step() {
	if spent := time.Since(p.woke); spent >= slice {
		For(p.ctx, rest)
		p.woke, p.worked = time.Now(), p.worked+spent
	}
}

// Worked is how long the work has taken so far, without the rests.
func (p *Pacer) Worked() time.Duration { return p.worked + time.Since(p.woke) }
