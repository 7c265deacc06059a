package window

import (
	"slices"
	"sort"

	"rulecast/internal/aggregate"
)

// A chunk is small enough for an entry that comes out of order to be put into its middle.
const (
	chunkEntries = 256
	chunkText    = 64 << 10
)

// A timeline is any number of entries in order, as a list of chunks of which none is empty.
// A chunk's text is only appended to, so values that alias it stay valid.
type timeline struct {
	chunks []chunk
	bytes  int
}

type chunk struct {
	run
	digests []tally // of all its entries, by function, so that a far frame need not be recounted entry by entry
}

// digest returns the chunk's own tally, which is kept until the chunk changes.
func (c *chunk) digest(fn aggregate.Func) *tally {
	for i := range c.digests {
		if c.digests[i].fn == fn {
			return &c.digests[i]
		}
	}
	c.digests = append(c.digests, tally{})
	t := &c.digests[len(c.digests)-1]
	t.reset(fn)
	t.apply(c.run, enter)
	return t
}

// A place is that of an entry in a timeline, or the end of the last chunk.
type place struct{ chunk, index int }

func (r run) size() int { return cap(r.entries)*entrySize + cap(*r.text) }

func (r run) isFull() bool { return len(r.entries) >= chunkEntries || len(*r.text) >= chunkText }

func (l *timeline) isEmpty() bool { return len(l.chunks) == 0 }
func (l *timeline) newest() int64 { return l.chunks[len(l.chunks)-1].newest() }

// after returns the place of the first entry that is newer than t. A good guess saves the search.
func (l *timeline) after(t int64, guess place) place {
	last := len(l.chunks) - 1
	if l.chunks[last].newest() <= t {
		return place{last, len(l.chunks[last].entries)}
	}
	if guess.chunk <= last && guess.index > 0 {
		if e := l.chunks[guess.chunk].entries; guess.index < len(e) && e[guess.index-1].at <= t && e[guess.index].at > t {
			return guess
		}
	}
	found := last
	if l.chunks[last].entries[0].at > t {
		found = sort.Search(last, func(i int) bool { return l.chunks[i].newest() > t })
	}
	return place{found, l.chunks[found].after(t)}
}

// latest returns the last entry that is no newer than t, as a run of one or none.
func (l *timeline) latest(t int64) run {
	if l.isEmpty() {
		return run{}
	}
	p := l.after(t, place{})
	if p.index == 0 && p.chunk > 0 {
		p = place{p.chunk - 1, len(l.chunks[p.chunk-1].entries)}
	}
	return l.chunks[p.chunk].slice(max(p.index-1, 0), p.index)
}

// insert puts e, whose box is in text, after the entries of its time. It returns e as a run of one.
func (l *timeline) insert(e entry, text *[]byte) run {
	var p place
	switch {
	case l.isEmpty():
		l.chunks = append(l.chunks, chunk{run: newRun(0)})
	case l.newest() <= e.at && l.chunks[len(l.chunks)-1].isFull():
		p.chunk = len(l.chunks)
		l.chunks = append(l.chunks, chunk{run: newRun(len(l.chunks[p.chunk-1].entries))})
		l.bytes += l.chunks[p.chunk].size()
	default:
		if p = l.after(e.at, place{}); l.chunks[p.chunk].isFull() && len(l.chunks[p.chunk].entries) > 1 {
			l.split(p.chunk)
			p = l.after(e.at, place{})
		}
	}
	c := &l.chunks[p.chunk]
	l.bytes -= c.size()
	c.digests = nil
	if e = e.moved(text, c.text); p.index == len(c.entries) {
		c.entries = append(c.entries, e)
	} else {
		c.entries = slices.Insert(c.entries, p.index, e)
	}
	l.bytes += c.size()
	return c.slice(p.index, p.index+1)
}

func (l *timeline) split(i int) {
	c := l.chunks[i]
	half := len(c.entries) / 2
	older, newer := c.slice(0, half).clone(), c.slice(half, len(c.entries)).clone()
	l.chunks = slices.Replace(l.chunks, i, i+1, chunk{run: older}, chunk{run: newer})
	l.bytes += older.size() + newer.size() - c.size()
}

// takeOlder removes and returns some of the entries that are older than t: none only if there is none.
func (l *timeline) takeOlder(t int64) run {
	if l.isEmpty() || l.chunks[0].entries[0].at >= t {
		return run{}
	}
	c := l.chunks[0].run
	n := 1
	for n < len(c.entries) && c.entries[n].at < t {
		n++
	}
	if n == len(c.entries) {
		l.chunks[0] = chunk{}
		l.chunks = l.chunks[1:]
		l.bytes -= c.size()
	} else {
		l.chunks[0] = chunk{run: c.slice(n, len(c.entries))}
		l.bytes -= n * entrySize
	}
	return c.slice(0, n)
}

// sift applies limits to every entry, and reports whether any was dropped.
func (l *timeline) sift(lim limits, age bool) (changed bool) {
	for i, c := range l.chunks {
		l.chunks[i] = chunk{run: run{lim.sift(c.entries, age), c.text}}
		changed = changed || len(l.chunks[i].entries) < len(c.entries)
		if len(l.chunks[i].entries) == 0 {
			l.bytes -= c.size()
		}
	}
	l.chunks = slices.DeleteFunc(l.chunks, func(c chunk) bool { return len(c.entries) == 0 })
	return changed
}

// apply lets the entries with times in (from, to] enter or leave a tally, and returns the place after them.
func (l *timeline) apply(t *tally, way, from, to int64, guess place) place {
	if from == to {
		return guess
	}
	for p := l.after(from, guess); ; p = (place{p.chunk + 1, 0}) {
		c := &l.chunks[p.chunk]
		if p.index == 0 && p.chunk < len(l.chunks)-1 && c.newest() <= to && t.canMerge(way) {
			t.merge(c.digest(t.fn), way)
			continue
		}
		end := p.index
		for end < len(c.entries) && c.entries[end].at <= to {
			end++
		}
		if end > p.index {
			t.apply(c.slice(p.index, end), way)
		}
		if end < len(c.entries) || p.chunk == len(l.chunks)-1 {
			return place{p.chunk, end}
		}
	}
}
