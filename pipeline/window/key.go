package window

import "slices"

// A located key is a record in a segment that has room to write it once more.
type located struct {
	record
	segment *segment
	place   int // in the segment's index
	hash    uint64
}

// locate finds a key in memory or on disk, or else makes it.
func (s *Shard) locate(sr *series, k *located, hash uint64, key []byte) error {
	if s.lookUp(sr, k, hash, key) {
		return nil
	}
	if sr.evicted || len(sr.cold) > 0 {
		if found, err := s.fetch(sr, k, key); found || err != nil {
			return err
		}
	}
	k.record = k.segment.write(k.place, hash, key, s.tick-1, roomFor(0))
	sr.charge(k.segment, Usage{Keys: 1})
	return nil
}

// lookUp reports whether the key is in memory. If not, k says where it belongs.
func (s *Shard) lookUp(sr *series, k *located, hash uint64, key []byte) bool {
	g := sr.segmentOf(hash)
	if !g.hasRoom() {
		g = sr.makeRoom(hash, segmentLimit(len(s.series)), s.sweeper(sr, g))
	}
	k.segment, k.hash = g, hash
	k.place, k.record = g.find(hash, key)
	return k.record != nil
}

// restamp brings a key up to the current tick. A small key may keep entries that are merely behind
// the horizon until their room is needed, which saves moving the others for every event.
func (s *Shard) restamp(sr *series, k *located, q *question) {
	l := sr.limits(k.stamp(), s.clock.Now)
	if l.aging || l.oldest > q.horizon || q.at < q.horizon || k.isHot() || k.isFull() {
		k.segment.settle(k.record, l, true)
	}
	k.setStamp(s.tick)
}

// hasNear reports whether the key keeps an entry less than length away from the question's time.
func (k *located) hasNear(q *question, length int64) bool {
	var before run
	if k.isHot() {
		before = k.segment.hotKey(k.record).latest(q.at + length - 1)
	} else {
		before.entries = k.entries()
		before = before.slice(0, before.after(q.at+length-1))
	}
	return len(before.entries) > 0 && before.newest() > q.at-length && before.newest() >= q.horizon
}

// add counts a question's entry and answers the steps of p. An entry behind the horizon is added like
// any other: it is there for its own answers, and gone at the next look.
func (s *Shard) add(sr *series, k *located, q *question, p plan) {
	g, box := k.segment, len(q.value.box(q.text))
	if !k.isHot() && (k.record[countByte] == maxSmall || box > maxSmallBox) {
		g.heat(k.record, run{k.entries(), &g.text}).settle(limits{oldest: q.horizon}, false)
	}
	if k.isHot() {
		s.addHot(sr, k, q, p)
		return
	}
	entries := k.entries()
	if len(entries) == cap(entries) {
		k.record = g.write(k.place, k.hash, k.key(), s.tick, roomFor(len(entries)))
		entries = append(k.entries(), entries...)
	}
	e := q.entry
	if box > 0 {
		before := cap(g.text)
		e = e.moved(q.text, &g.text)
		sr.charge(g, Usage{Bytes: int64(cap(g.text) - before)})
	}
	own := len(entries)
	entries = entries[:own+1]
	for ; own > 0 && entries[own-1].at > e.at; own-- {
		entries[own] = entries[own-1]
	}
	entries[own] = e
	k.setCount(len(entries))
	q.answerSmall(p, run{entries, &g.text}, own, &s.tally)
}

func (s *Shard) addHot(sr *series, k *located, q *question, p plan) {
	h := k.segment.hotKey(k.record)
	var before [1]entry
	previous := h.latest(q.at)
	previous.entries = append(before[:0], previous.entries...) // adding may move it
	h.add(q.entry, q.text)
	q.answerHot(p, h, previous)
	sr.charge(k.segment, h.usageOf(h.growth()))
}

// install writes the key whose value was last decoded.
func (s *Shard) install(sr *series, k *located, key []byte) {
	g, stamp, entries := k.segment, s.loaded.stamp, s.loaded.run
	before := cap(g.text)
	hasLongBox := slices.ContainsFunc(entries.entries, func(e entry) bool { return len(e.value.box(entries.text)) > maxSmallBox })
	if len(entries.entries) >= maxSmall || hasLongBox {
		k.record = g.write(k.place, k.hash, key, stamp, 1)
		sr.charge(g, Usage{Bytes: int64(g.heat(k.record, entries).growth()), Keys: 1})
		return
	}
	k.record = g.write(k.place, k.hash, key, stamp, len(entries.entries)+1)
	g.fill(k.record, entries)
	sr.charge(g, Usage{Bytes: int64(cap(g.text) - before), Keys: 1})
}
