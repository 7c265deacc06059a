package mirror

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"rulecast/cdc"
	"rulecast/internal/table"
	"rulecast/ruleset"
	"rulecast/ruleset/ledger"
)

// reloadLimit is the most rows that are read again on a mere suspicion. Larger tables wait for their next Survey.
const reloadLimit = 100_000

// Mirrors has a Mirror for each lookup that is live or was asked about. It is used by one goroutine.
type Mirrors struct {
	source    *cdc.Source
	options   table.Options
	following bool
	known     map[spec]*Mirror
	live      []*Mirror
}

type spec struct {
	table, key string
	columns    ruleset.JSON
}

func specOf(l *ruleset.Lookup) spec { return spec{l.SourceTable, l.KeyColumn, l.LookupRow.Columns} }

// New returns no mirrors yet. Unless they will be following the binlog, they need only SELECT.
func New(source *cdc.Source, spillDir string, following bool) *Mirrors {
	return &Mirrors{source: source, options: table.Options{SpillDir: spillDir}, following: following, known: map[spec]*Mirror{}}
}

// Borrow takes the rows of a filled Set for any lookup that loads the same.
func (ms *Mirrors) Borrow(set *ruleset.Set) {
	for _, l := range set.Lookups {
		ms.known[specOf(l)] = &Mirror{rows: l.Rows}
	}
}

func (ms *Mirrors) of(ctx context.Context, l *ruleset.Lookup) (*Mirror, error) {
	if m := ms.known[specOf(l)]; m != nil {
		return m, nil
	}
	m := &Mirror{
		source: ms.source, options: ms.options, rows: table.New(ms.options),
		Table: ms.source.Table(l.SourceTable), key: l.KeyColumn, wanted: l.Columns,
	}
	if err := m.load(ctx, ms.following); err != nil {
		return nil, err
	}
	ms.known[specOf(l)] = m
	return m, nil
}

// Checks judges lookups by loading them, so that one which passes is ready to go live.
func (ms *Mirrors) Checks(ctx context.Context, judge ledger.Judge) ledger.Checks {
	return ledger.Checks{Judge: judge, Columns: func(l *ruleset.Lookup) ([]string, error) {
		m, err := ms.of(ctx, l)
		if err != nil {
			return nil, err
		}
		if problem := m.problem(); problem != nil {
			return nil, fmt.Errorf("%w: %w", ledger.ErrBadSource, problem)
		}
		return m.columns, nil
	}}
}

func (m *Mirror) problem() error {
	if m.fault == nil && m.repeats {
		return fmt.Errorf("%s has several rows with the same %s: a key_column must be unique", m.Table, m.key)
	}
	return m.fault
}

// Fill returns the Set with the rows of its lookups, which are the live ones from now on.
func (ms *Mirrors) Fill(ctx context.Context, set *ruleset.Set) (*ruleset.Set, error) {
	var live []*Mirror
	for _, l := range set.Lookups {
		m, err := ms.of(ctx, l)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(live, m) {
			live = append(live, m)
		}
	}
	ms.live = live
	if len(live) == 0 {
		return set, nil
	}
	builder := set.Edit()
	for _, l := range set.Lookups {
		builder.SetLookupRows(l.Name, ms.known[specOf(l)].rows)
	}
	return builder.Build(set.Batch)
}

// Live returns the mirrors of the Set that was last filled.
func (ms *Mirrors) Live() []*Mirror { return ms.live }

// Problems says, by name, what is wrong with the source tables of a filled Set's lookups.
func (ms *Mirrors) Problems(set *ruleset.Set) map[string]error {
	problems := map[string]error{}
	for _, l := range set.Lookups {
		m := ms.known[specOf(l)]
		if problem := m.problem(); problem != nil {
			problems[l.Name] = problem
			continue
		}
		readable := ledger.Readable(l, m.columns)
		for _, column := range set.ColumnsRead(l.Name) {
			if !slices.Contains(readable, column) {
				problems[l.Name] = fmt.Errorf("%s no longer has the column %q, which rules read", m.Table, column)
			}
		}
	}
	return problems
}

// Forget drops the mirrors that are not live, so that the next question about them goes to MySQL.
func (ms *Mirrors) Forget() {
	maps.DeleteFunc(ms.known, func(_ spec, m *Mirror) bool { return !slices.Contains(ms.live, m) })
}

// Follow takes the next transaction, and reports whether it changed a live Mirror. It may be given the same one again.
func (ms *Mirrors) Follow(ctx context.Context, tx *cdc.Transaction) (changed bool, err error) {
	// Nobody follows the other tables, so only the verdicts against them are worth keeping.
	maps.DeleteFunc(ms.known, func(_ spec, m *Mirror) bool { return !slices.Contains(ms.live, m) && !m.repeats })
	for _, m := range ms.live {
		doubt := slices.Contains(tx.Doubt, m.Table)
		if m.Locked() || !tx.Gap && (!doubt && !tx.Touches(m.Table) || m.fault == nil && m.read.From.Covers(tx.Position)) {
			continue
		}
		changed = true
		if !doubt && !tx.Gap {
			if m.fault != nil {
				continue
			}
			sure, err := m.apply(tx)
			if err != nil {
				return changed, err
			}
			if sure || m.rows.Len() > reloadLimit {
				continue
			}
		}
		if err := ms.Reload(ctx, m); err != nil {
			return changed, err
		}
	}
	return changed, nil
}

// Reload reads a Mirror's table again. If the table is gone or unfit, the rows stay as they were.
// So they do while it is locked, because rule changes would have to wait with it.
func (ms *Mirrors) Reload(ctx context.Context, m *Mirror) error {
	if err := m.load(ctx, ms.following); ms.following && errors.Is(err, cdc.ErrLocked) {
		m.fault = err
		return nil
	} else if err != nil {
		return fmt.Errorf("read %s again: %w", m.Table, err)
	}
	slog.Debug("read a lookup's table again", "table", m.Table.String(), "rows", m.rows.Len())
	return nil
}

// Join makes one error, or nil, of Problems.
func Join(problems map[string]error) error {
	var all []error
	for _, name := range slices.Sorted(maps.Keys(problems)) {
		all = append(all, fmt.Errorf("lookup %q: %w", name, problems[name]))
	}
	return errors.Join(all...)
}
