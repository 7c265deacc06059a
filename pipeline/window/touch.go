package window

const (
	touchAhead = 64 // asks whose memory is fetched together
	cacheLine  = 64
)

// touch reads the memory that some asks will need, one level of indirection at a time. The loads of a
// level do not wait for each other, so their cache misses overlap instead of adding up.
func (s *Shard) touch(items []ask) {
	var segments [touchAhead]*segment
	var offsets [touchAhead]int
	var sum byte
	for i := range items {
		segments[i] = s.asked[items[i].series].segmentOf(items[i].hash)
	}
	for i, g := range segments[:len(items)] {
		sum += byte(g.index[int(items[i].hash)&(len(g.index)-1)])
	}
	for i, g := range segments[:len(items)] {
		offsets[i] = g.guess(items[i].hash)
	}
	for i, g := range segments[:len(items)] {
		sum += g.peek(offsets[i]) + g.peek(offsets[i]+cacheLine) + g.peek(offsets[i]+2*cacheLine)
	}
	s.touched = sum
}

// guess returns the offset at which a key's record probably is, or will be.
func (g *segment) guess(hash uint64) int {
	mask := len(g.index) - 1
	for i := int(hash) & mask; g.index[i] != 0; i = (i + 1) & mask {
		if g.index[i]&^offsetMask == tagOf(hash) {
			return offsetOf(g.index[i])
		}
	}
	return len(g.data)
}

func (g *segment) peek(offset int) byte { return g.data[:cap(g.data)][min(offset, cap(g.data)-1)] }
