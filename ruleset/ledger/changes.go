package ledger

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"

	"github.com/google/btree"

	"rulecast/internal/scratch"
)

// runSize is about how much memory Changes may take.
const runSize = 8 << 20

// A Change says how a row stands after a transaction. What it was before, the Ledger knows.
type Change struct {
	Key Key
	Row Row // empty: deleted
}

// Changes collects what a transaction did. Millions go to disk as sorted runs, which keeps memory
// small, and lets the history take them in the order of its index.
type Changes struct {
	spillDir string
	pending  []Change
	size     int

	file *os.File // has no name, and closes with the garbage collector
	runs []*io.SectionReader
	err  error
}

// NewChanges returns no changes yet.
func (l *Ledger) NewChanges() *Changes { return &Changes{spillDir: l.set.Options.SpillDir} }

// Add takes the next change. Of two changes to a row the later counts.
func (c *Changes) Add(change Change) {
	const overhead = 64
	c.pending = append(c.pending, change)
	if c.size += len(change.Key.Name) + len(change.Row) + overhead; c.size >= runSize && c.spillDir != "" {
		c.fail(c.spill())
		c.pending, c.size = c.pending[:0], 0
	}
}

func (c *Changes) fail(err error) {
	if c.err == nil && err != nil {
		c.err = fmt.Errorf("keep a large transaction in %s: %w", c.spillDir, err)
	}
}

// sort leaves the pending changes in order, one for each row.
func (c *Changes) sort() {
	slices.SortStableFunc(c.pending, func(a, b Change) int { return compareKeys(a.Key, b.Key) })
	slices.Reverse(c.pending)
	c.pending = slices.CompactFunc(c.pending, func(a, b Change) bool { return a.Key == b.Key })
	slices.Reverse(c.pending)
}

func (c *Changes) spill() (err error) {
	if c.file == nil {
		if c.file, err = scratch.Create(c.spillDir); err != nil {
			return err
		}
	}
	start, err := c.file.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	c.sort()
	buffered := bufio.NewWriter(c.file)
	encoder := gob.NewEncoder(buffered)
	for block := range slices.Chunk(c.pending, 256) {
		if err := encoder.Encode(block); err != nil {
			return err
		}
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	end, err := c.file.Seek(0, io.SeekCurrent)
	c.runs = append(c.runs, io.NewSectionReader(c.file, start, end-start))
	return err
}

// A cursor is at the first change of its block.
type cursor struct {
	age     int // higher for later changes
	block   []Change
	decoder *gob.Decoder // of the blocks to come, if any
}

// All yields each row's last change, by key. It ends early if the disk fails, which Propose then reports.
func (c *Changes) All() iter.Seq[Change] {
	return func(yield func(Change) bool) {
		c.sort()
		next := btree.NewG(8, func(a, b *cursor) bool {
			order := compareKeys(a.block[0].Key, b.block[0].Key)
			return order < 0 || order == 0 && a.age > b.age
		})
		queue := func(at *cursor) {
			if len(at.block) == 0 && at.decoder != nil {
				at.block = nil
				if err := at.decoder.Decode(&at.block); !errors.Is(err, io.EOF) {
					c.fail(err)
				}
			}
			if len(at.block) > 0 {
				next.ReplaceOrInsert(at)
			}
		}
		for age, run := range c.runs {
			queue(&cursor{age: age, decoder: gob.NewDecoder(io.NewSectionReader(run, 0, run.Size()))})
		}
		queue(&cursor{age: len(c.runs), block: c.pending})

		var last Key
		for next.Len() > 0 && c.err == nil {
			at, _ := next.DeleteMin()
			if change := at.block[0]; change.Key != last {
				if last = change.Key; !yield(change) {
					return
				}
			}
			at.block = at.block[1:]
			queue(at)
		}
	}
}
