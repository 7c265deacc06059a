package window

import (
	"slices"
	"unsafe"

	"rulecast/internal/aggregate"
)

// A hotKey has too many entries to recount for each event. It keeps a tally for each measure and slides it along.
type hotKey struct {
	timeline
	sliders []slider // by the plan's steps
	counted int      // its size as the shard's usage has it
	busy    bool     // when it was last looked at for eviction
}

// A slider follows the newest frame of one measure. Frames far from that one, which wild times and
// lagging partitions ask for, use a spare, so that they do not cost the main frame its tally.
type slider struct {
	measure     aggregate.Measure
	main, spare *frame
	spareStreak int
}

// After this many events in a row, it is the spare frame that follows the stream.
const maxSpareStreak = 64

// A frame is a tally of the entries with times in (from, to].
type frame struct {
	from, to   int64
	start, end place // where from and to were last seen
	tally
}

// settle drops the entries that l does not keep.
func (h *hotKey) settle(l limits, age bool) {
	for gone := h.takeOlder(l.oldest); len(gone.entries) > 0; gone = h.takeOlder(l.oldest) {
		h.tell(gone, leave)
		for i := range h.sliders {
			if f := h.sliders[i].main; f != nil && f.start.chunk == 0 {
				f.start.index -= len(gone.entries)
			}
		}
	}
	if l.aging && (age || !h.isEmpty() && h.newest() > l.newestAged) && h.sift(l, age) {
		h.sliders = nil
	}
}

// add counts e, whose box is in text.
func (h *hotKey) add(e entry, text *[]byte) { h.tell(h.insert(e, text), enter) }

// tell lets entries enter or leave the frames that span them.
func (h *hotKey) tell(r run, way int64) {
	for i := range h.sliders {
		h.sliders[i].main.tell(r, way)
		h.sliders[i].spare.tell(r, way)
	}
}

func (f *frame) tell(r run, way int64) {
	if f == nil || r.newest() <= f.from || r.entries[0].at > f.to {
		return
	}
	if r = r.slice(r.after(f.from), r.after(f.to)); len(r.entries) > 0 {
		f.apply(r, way)
	}
}

// tallyOf returns the tally of a plan's step over the times in (from, to].
func (h *hotKey) tallyOf(p plan, step int, from, to int64) *tally {
	if len(h.sliders) != len(p) || h.sliders[step].measure != p[step].Measure {
		h.follow(p)
	}
	f := h.sliders[step].choose(from, to)
	f.slide(&h.timeline, from, to)
	return &f.tally
}

// follow lines the sliders up with a changed plan, keeping those that it still needs.
func (h *hotKey) follow(p plan) {
	old := h.sliders
	h.sliders = make([]slider, len(p))
	for i, step := range p {
		h.sliders[i].measure = step.Measure
		if j := slices.IndexFunc(old, func(s slider) bool { return s.measure == step.Measure }); j >= 0 {
			h.sliders[i], old[j] = old[j], slider{}
		}
	}
}

func (s *slider) choose(from, to int64) *frame {
	if s.main == nil {
		s.main = newFrame(s.measure.Func)
	}
	spareIsCloser := s.spare != nil && s.spare.leadsTo(from, to) && s.spare.to > s.main.to
	if s.main.to == never || s.main.leadsTo(from, to) && !spareIsCloser {
		s.spareStreak = 0
		return s.main
	}
	if s.spare == nil {
		s.spare = newFrame(s.measure.Func)
	}
	chosen := s.spare
	if s.spareStreak++; s.spareStreak == maxSpareStreak {
		s.main, s.spare, s.spareStreak = s.spare, s.main, 0
	}
	return chosen
}

func newFrame(fn aggregate.Func) *frame {
	f := &frame{from: never, to: never}
	f.reset(fn)
	return f
}

// leadsTo reports whether (from, to] is ahead of f and overlaps it.
func (f *frame) leadsTo(from, to int64) bool { return from < f.to && f.to <= to }

// slide moves f to (from, to], which is as long. It starts afresh where that is less work.
func (f *frame) slide(l *timeline, from, to int64) {
	switch {
	case f.leadsTo(from, to):
		f.start = l.apply(&f.tally, leave, f.from, from, f.start)
		f.end = l.apply(&f.tally, enter, f.to, to, f.end)
	case to < f.to && f.to-to < (to-from)/2 && !f.isExtreme():
		l.apply(&f.tally, leave, to, f.to, place{})
		l.apply(&f.tally, enter, from, f.from, place{})
	default:
		f.reset(f.fn)
		f.end = l.apply(&f.tally, enter, from, to, place{})
	}
	f.from, f.to = from, to
}

// growth returns by how much the key's size has changed since it was last asked.
func (h *hotKey) growth() int {
	size := int(unsafe.Sizeof(*h)) + h.bytes + cap(h.chunks)*int(unsafe.Sizeof(chunk{}))
	for i := range h.sliders {
		size += int(unsafe.Sizeof(slider{})) + h.sliders[i].main.footprint() + h.sliders[i].spare.footprint()
	}
	growth := size - h.counted
	h.counted = size
	return growth
}

func (f *frame) footprint() int {
	if f == nil {
		return 0
	}
	return int(unsafe.Sizeof(*f)) + f.size()
}
