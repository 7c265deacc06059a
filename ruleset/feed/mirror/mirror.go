// Package mirror keeps the rows of lookups' source tables in step with MySQL.
//
// A table is read without locks, and from then on changed by whole transactions. Lookups that load
// the same columns under the same key share one copy.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"rulecast/cdc"
	"rulecast/internal/event"
	"rulecast/internal/table"
)

// A Mirror is some columns of one table, by key.
type Mirror struct {
	source  *cdc.Source
	options table.Options
	Table   cdc.Table
	key     string
	wanted  []string // nil: all but the key

	columns []string // as they are written out
	rows    *table.Map
	digest  uint64
	read    cdc.Span
	// repeats says that some key had several rows when the table was read.
	repeats bool
	// fault says why the table could not be read the last time. The rows stay as they were.
	fault error
}

// errUnfit marks a table that cannot serve as the lookup wants it.
var errUnfit = errors.New("cannot be used")

// faultyDigest stands for a table that cannot be read, so that its going and its return both show as a difference.
const faultyDigest = 1

// Digest sums up the rows that the table should have.
func (m *Mirror) Digest() uint64 {
	if m.fault != nil {
		return faultyDigest
	}
	return m.digest
}

// Survey returns the Digest of the table itself, as of some moment up to the position.
// It may run while the Mirror changes.
func (m *Mirror) Survey(ctx context.Context) (digest uint64, upTo cdc.Position, err error) {
	_, span, err := m.scan(ctx, true, func(key string, object []byte) { digest += hash(key, object) })
	if isFault(err) {
		upTo, err = m.source.Head(ctx)
		return faultyDigest, upTo, err
	}
	return digest, span.To, err
}

func hash(key string, object []byte) uint64 {
	if object == nil {
		return 0
	}
	return xxhash.Sum64String(key) * (xxhash.Sum64(object) | 1)
}

// Locked reports whether the table has to be read again once another session lets go of it.
func (m *Mirror) Locked() bool { return errors.Is(m.fault, cdc.ErrLocked) }

func isFault(err error) bool { return errors.Is(err, cdc.ErrNoTable) || errors.Is(err, errUnfit) }

// load reads the table. It fails only if MySQL does; what is wrong with the table goes to fault.
func (m *Mirror) load(ctx context.Context, following bool) error {
	builder := table.New(m.options).Edit()
	count, digest := 0, uint64(0)
	columns, span, err := m.scan(ctx, following, func(key string, object []byte) {
		builder.Put(key, object)
		count++
		digest += hash(key, object)
	})
	if isFault(err) {
		m.fault = err
		return nil
	}
	if err != nil {
		return err
	}
	rows, err := builder.Build()
	if err != nil {
		return err
	}
	m.columns, m.rows, m.digest, m.read, m.repeats, m.fault = columns, rows, digest, span, rows.Len() < count, nil
	return nil
}

// scan visits each row that has a key, and returns the columns of the objects.
func (m *Mirror) scan(ctx context.Context, following bool, visit func(key string, object []byte)) (columns []string, span cdc.Span, err error) {
	all, err := m.source.Columns(ctx, m.Table)
	if err != nil {
		return nil, span, err
	}
	shape, err := m.project(all)
	if err != nil {
		return nil, span, err
	}
	each := func(_ cdc.Table, row cdc.Row) error {
		if !slices.Equal(row.Columns, all) {
			return fmt.Errorf("%s was altered while it was read", m.Table)
		}
		if key, ok := shape.key(row); ok {
			visit(key, shape.object(row))
		}
		return nil
	}
	if following {
		span, err = m.source.Scan(ctx, []cdc.Table{m.Table}, each)
	} else {
		err = m.source.Read(ctx, []cdc.Table{m.Table}, each)
	}
	return shape.out.Columns, span, err
}

// apply makes a transaction's changes, and reports whether the rows are sure to be right.
func (m *Mirror) apply(tx *cdc.Transaction) (sure bool, err error) {
	builder := m.rows.Edit()
	expected := m.rows.Len()
	var shape *projection
	for change := range tx.Changes() {
		if change.Table != m.Table {
			continue
		}
		if shape == nil {
			all := change.After.Columns
			if all == nil {
				all = change.Before.Columns
			}
			if shape, err = m.project(all); err != nil || !slices.Equal(shape.out.Columns, m.columns) {
				return false, nil //nolint:nilerr // The table has been altered: reading it again tells how.
			}
		}
		if key, ok := shape.key(change.Before); ok {
			builder.Delete(key)
			expected--
		}
		if key, ok := shape.key(change.After); ok {
			builder.Put(key, shape.object(change.After))
			expected++
		}
	}
	rows, err := builder.Build()
	if err != nil {
		return false, err
	}
	for change := range table.Diff(m.rows, rows) {
		m.digest += hash(change.Key, change.After) - hash(change.Key, change.Before)
	}
	m.rows = rows
	// The count is off if two rows shared a key on the way, or if the rows had the transaction already.
	return !m.repeats && rows.Len() == expected || m.read.To.Covers(tx.Position), nil
}

// A projection turns a table's rows into a lookup's.
type projection struct {
	keyAt  int
	at     []int // where each column of out is in the table
	out    cdc.Row
	buffer []byte
}

func (m *Mirror) project(all []string) (*projection, error) {
	find := func(name string) (int, error) {
		at := slices.IndexFunc(all, func(column string) bool { return strings.EqualFold(column, name) })
		if at < 0 {
			return at, fmt.Errorf("%s %w: it has no column %q, but %s", m.Table, errUnfit, name, strings.Join(all, ", "))
		}
		return at, nil
	}
	keyAt, err := find(m.key)
	if err != nil {
		return nil, err
	}
	p := &projection{keyAt: keyAt, out: cdc.Row{Columns: m.wanted}}
	if m.wanted == nil {
		p.out.Columns = slices.Delete(slices.Clone(all), keyAt, keyAt+1)
	}
	for _, name := range p.out.Columns {
		at, err := find(name)
		if err != nil {
			return nil, err
		}
		p.at, p.out.Values = append(p.at, at), append(p.out.Values, nil)
	}
	return p, nil
}

// key is not ok if there is no row, or no event can find it.
func (p *projection) key(row cdc.Row) (key string, ok bool) {
	if !row.Exists() {
		return "", false
	}
	value, err := event.FromJSON(row.Values[p.keyAt])
	return value.Key(), err == nil && !value.IsNull()
}

// object is valid until the next call.
func (p *projection) object(row cdc.Row) []byte {
	for i, at := range p.at {
		p.out.Values[i] = row.Values[at]
	}
	p.buffer = p.out.AppendJSON(p.buffer[:0])
	return p.buffer
}
