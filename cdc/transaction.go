package cdc

import (
	"encoding/binary"
	"encoding/json"
	"iter"
	"slices"
	"time"
)

// A Transaction is one committed transaction, as far as it concerns the followed tables.
// The receiver may keep it.
type Transaction struct {
	Position    Position  // just after the commit
	Start       uint32    // the offset in Position.File at which it begins
	GTID        string    // empty with GTIDs off
	CommittedAt time.Time // microseconds on MySQL, whole seconds on MariaDB
	Statements  []string  // those that changed followed rows, where the server logs them; cut at 64 KiB in all

	// Doubt lists the tables that may have changed in ways that Changes does not tell.
	// They must be read again; Changes has none of their rows.
	Doubt  []Table
	Reason string // why there is doubt, for people

	// Gap says that the stream could not go on from where it was, and goes on from Position,
	// the end of the server's binlog. Every table is in Doubt. The server may be another one,
	// so act on a Gap even if an earlier Position claims to cover it.
	Gap bool

	runs     []run
	caughtUp bool
}

// A Change is one row inserted (no Before), updated, or deleted (no After).
type Change struct {
	Table         Table
	Before, After Row
}

// A run packs consecutive changes of one kind to one table, as length-prefixed values without
// names or pointers, so that a million rows take little more memory than their text.
type run struct {
	table               Table
	columns             []string
	hasBefore, hasAfter bool
	values              []byte
}

// Idle reports whether t only tells how far the stream has come.
func (t *Transaction) Idle() bool { return len(t.runs) == 0 && len(t.Doubt) == 0 }

// Touches reports whether Changes has a row of the table.
func (t *Transaction) Touches(table Table) bool {
	return slices.ContainsFunc(t.runs, func(r run) bool { return r.table == table })
}

// Changes yields the changed rows in order, as often as it is called.
// Each step reuses the last one's rows.
func (t *Transaction) Changes() iter.Seq[Change] {
	return func(yield func(Change) bool) {
		var before, after []json.RawMessage
		for _, r := range t.runs {
			change := Change{Table: r.table}
			for rest := r.values; len(rest) > 0; {
				if r.hasBefore {
					before, rest = unpack(before[:0], rest, len(r.columns))
					change.Before = Row{r.columns, before}
				}
				if r.hasAfter {
					after, rest = unpack(after[:0], rest, len(r.columns))
					change.After = Row{r.columns, after}
				}
				if !yield(change) {
					return
				}
			}
		}
	}
}

func pack(dst, value []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(value))), value...)
}

func unpack(dst []json.RawMessage, src []byte, count int) (values []json.RawMessage, rest []byte) {
	for range count {
		size, start := binary.Uvarint(src)
		end := start + int(size)
		dst, src = append(dst, src[start:end:end]), src[end:]
	}
	return dst, src
}
