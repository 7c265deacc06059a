// Package offline keeps a copy of the last Set, lookup rows included, for a start without MySQL.
//
// The copy is a run of chunks, each of which edits what the earlier ones made, and a head that says
// how many count. The head is written last, so a crash leaves the previous Set whole. Saving costs
// what has changed, amortised.
package offline

import (
	"encoding/json"
	"fmt"
	"time"

	"rulecast/internal/pause"
	"rulecast/ruleset"
)

const (
	format = 2

	headKey     = "head"
	chunkPrefix = "chunk/"
	// slack keeps a small Set from being written afresh all the time.
	slack = 10_000
)

// A Store is a key-value store whose single writes are atomic and durable.
type Store interface {
	Get(key string) ([]byte, error)     // nil if absent
	Put(key string, value []byte) error // does not keep the value
	Delete(key string) error
	Each(prefix string, visit func(key string, value []byte) error) error
}

type head struct {
	Format   int
	Database string
	Batch    int64
	Heard    time.Time
	// The chunks are those from First up to End.
	First, End int64
}

func chunkKey(n int64) string { return fmt.Sprintf("%s%016x", chunkPrefix, n) }

// A Copy is used by one goroutine at a time.
type Copy struct {
	store    Store
	database string
	empty    *ruleset.Set

	head  head
	saved *ruleset.Set // what the chunks make; nil until this process has saved
	// The weight of all chunks, and of those with which the run began.
	weight, baseWeight int
}

// New returns the copy of one database's rules. It builds Sets from empty.
func New(store Store, database string, empty *ruleset.Set) *Copy {
	return &Copy{store: store, database: database, empty: empty}
}

func (c *Copy) readHead() (h head, err error) {
	data, err := c.store.Get(headKey)
	if err != nil || data == nil {
		return h, err
	}
	return h, json.Unmarshal(data, &h)
}

// Load returns the saved Set, or nil, and the time as of which it was right.
func (c *Copy) Load() (set *ruleset.Set, heard time.Time, err error) {
	h, err := c.readHead()
	switch {
	case err != nil || h.Batch == 0:
		return nil, heard, err
	case h.Format != format:
		return nil, heard, fmt.Errorf("it has format %d, and this rulecast reads %d", h.Format, format)
	case h.Database != c.database:
		return nil, heard, fmt.Errorf("it is of the database %q, not %q", h.Database, c.database)
	}
	builder := c.empty.Edit()
	for n := h.First; n < h.End; n++ {
		data, err := c.store.Get(chunkKey(n))
		if err != nil {
			return nil, heard, err
		}
		if err := c.applyChunk(data, builder); err != nil {
			return nil, heard, fmt.Errorf("chunk %d: %w", n, err)
		}
	}
	set, err = builder.Build(h.Batch)
	return set, h.Heard, err
}

// Save makes the Set the copy. If it fails, the last one stays.
func (c *Copy) Save(set *ruleset.Set, heard time.Time, pacer *pause.Pacer) error {
	if set == c.saved && heard.Equal(c.head.Heard) {
		return nil
	}
	if c.saved == nil {
		c.head, _ = c.readHead() // a head that cannot be read has no chunks worth sparing
	}
	base, next := c.saved, head{format, c.database, set.Batch, heard, c.head.First, c.head.End}
	afresh := base == nil || c.weight > 2*c.baseWeight+slack
	if afresh {
		base, next.First = c.empty, next.End
	}
	weight, err := c.writeChunks(base, set, &next, pacer)
	if err != nil {
		return err
	}
	data, err := json.Marshal(next)
	if err != nil {
		return err
	}
	if err := c.store.Put(headKey, data); err != nil {
		c.saved = nil // it may have been written all the same
		return err
	}
	c.head, c.saved, c.weight = next, set, c.weight+weight
	if !afresh {
		return nil
	}
	c.weight, c.baseWeight = weight, weight
	return c.sweep()
}

func (c *Copy) writeChunks(base, set *ruleset.Set, h *head, pacer *pause.Pacer) (weight int, err error) {
	w := chunkWriter{store: c.store, next: h.End}
	err = diff(base, set, func(e edit) error {
		pacer.Step()
		return w.add(e)
	})
	if err == nil {
		err = w.endChunk()
	}
	h.End = w.next
	return w.weight, err
}

// sweep deletes the chunks that the head does not name.
func (c *Copy) sweep() error {
	var stale []string
	err := c.store.Each(chunkPrefix, func(key string, _ []byte) error {
		if key < chunkKey(c.head.First) || key >= chunkKey(c.head.End) {
			stale = append(stale, key)
		}
		return nil
	})
	for i := 0; i < len(stale) && err == nil; i++ {
		err = c.store.Delete(stale[i])
	}
	return err
}
