package state

import (
	"bytes"
	"slices"

	"rulecast/pipeline/window"
)

// A cursor goes through a run.
type cursor struct {
	copy packed
	key  []byte // nil: at the end
	hash uint64

	run          *run
	block        int // the next to read
	buffer, rest []byte
}

func (c *cursor) next() (err error) {
	if len(c.rest) == 0 {
		from := c.run.startOf(c.block)
		for c.block < c.run.begun && c.run.startOf(c.block)-from < streamSize {
			c.block++
		}
		if c.buffer, err = c.run.read(c.buffer, from, c.run.startOf(c.block)); err != nil || len(c.buffer) == 0 {
			c.key = nil
			return err
		}
		c.rest = c.buffer
	}
	c.copy = c.rest
	c.key, c.rest = c.copy.key(), c.rest[c.copy.size():]
	c.hash = window.KeyHashOf(c.key)
	return nil
}

// eachNewest visits the keys of some runs in order, each with its value in the last run that has it.
// What visit is given is good until it returns.
func eachNewest(runs []*run, visit func(hash uint64, p packed) error) error {
	cursors := make([]*cursor, len(runs))
	for i, r := range runs {
		cursors[i] = &cursor{run: r}
	}
	for least := slices.Clone(cursors); ; {
		for _, c := range least {
			if err := c.next(); err != nil {
				return err
			}
		}
		if least = appendLeast(least[:0], cursors); len(least) == 0 {
			return nil
		}
		newest := least[len(least)-1]
		if err := visit(newest.hash, newest.copy); err != nil {
			return err
		}
	}
}

// appendLeast finds the cursors that are at the key which comes first. There are too few for a heap to pay.
func appendLeast(least, cursors []*cursor) []*cursor {
	for _, c := range cursors {
		switch {
		case c.key == nil || len(least) > 0 && c.hash > least[0].hash:
		case len(least) == 0 || c.hash < least[0].hash || bytes.Compare(c.key, least[0].key) < 0:
			least = append(least[:0], c)
		case bytes.Equal(c.key, least[0].key):
			least = append(least, c)
		}
	}
	return least
}
