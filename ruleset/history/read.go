package history

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/jmoiron/sqlx"

	"rulecast/ruleset/ledger"
)

// ErrNoBatch means that the history has no batch of that number.
var ErrNoBatch = errors.New("no such batch")

// Get returns one batch.
func (h *History) Get(ctx context.Context, batch int64) (*Record, error) {
	var row struct {
		Status      ledger.Status  `db:"status"`
		Error       sql.NullString `db:"error"`
		ResumeAt    []byte         `db:"resume_at"`
		CommittedAt time.Time      `db:"committed_at"`
	}
	err := h.db.GetContext(ctx, &row, "SELECT status, error, resume_at, committed_at FROM rule_batches WHERE id = ?", batch)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, fmt.Errorf("%w: %d", ErrNoBatch, batch)
	}
	if err != nil {
		return nil, err
	}
	record := &Record{
		RuleBatch:   ledger.RuleBatch{ID: batch, Status: row.Status, Error: row.Error.String, Entries: h.between(ctx, batch, batch)},
		CommittedAt: row.CommittedAt,
	}
	return record, json.Unmarshal(row.ResumeAt, &record.Position)
}

// Check returns an ErrNoBatch unless the history has the batch.
func (h *History) Check(ctx context.Context, batch int64) error {
	newest, err := h.Newest(ctx)
	if err == nil && (batch < 1 || batch > newest) {
		err = fmt.Errorf("%w: %d; the history has %d", ErrNoBatch, batch, newest)
	}
	return err
}

// Rebuild brings a Ledger forward to a past batch, at a cost that follows the history between them.
func (h *History) Rebuild(ctx context.Context, l *ledger.Ledger, batch int64) error {
	if err := h.Check(ctx, batch); err != nil {
		return err
	}
	return l.Apply(batch, h.between(ctx, l.Set().Batch+1, batch))
}

// Restore brings a new Ledger to the newest batch, at a cost that follows the tables and not the
// history. It returns where to follow the binlog from, or the zero Mark if there is no batch yet.
func (h *History) Restore(ctx context.Context, l *ledger.Ledger) (mark Mark, err error) {
	tx, err := h.db.BeginTxx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return mark, err
	}
	defer tx.Rollback() //nolint:errcheck // It has only read.
	var position []byte
	err = tx.QueryRowContext(ctx, `
		SELECT b.id, COALESCE(p.resume_at, b.resume_at)
		FROM (SELECT id, resume_at FROM rule_batches ORDER BY id DESC LIMIT 1) b
		LEFT JOIN rule_position p ON p.batch_id = b.id`).Scan(&mark.Batch, &position)
	if errors.Is(err, sql.ErrNoRows) {
		return mark, nil
	}
	if err != nil {
		return mark, err
	}
	if err := json.Unmarshal(position, &mark.Position); err != nil {
		return mark, fmt.Errorf("the saved binlog position: %w", err)
	}
	return mark, l.Apply(mark.Batch, entries(ctx, tx, `
		SELECT NULL, `+entryColumns+` FROM rule_heads h
		STRAIGHT_JOIN rule_log l FORCE INDEX (PRIMARY)
			ON (l.batch_id, l.table_name, l.row_key) = (h.batch_id, h.table_name, h.row_key)`))
}

func (h *History) between(ctx context.Context, first, last int64) ledger.Entries {
	return entries(ctx, h.db, "SELECT l.before_row, "+entryColumns+" FROM rule_log l WHERE l.batch_id BETWEEN ? AND ? ORDER BY l.batch_id", first, last)
}

// entryColumns come after the row as it was, which is NULL for a Ledger that starts from nothing.
const entryColumns = `l.after_row, l.table_name, l.row_key, l.op, l.changed_in, l.outcome,
	l.version, l.replaces, l.held_group, l.live_row, l.error`

func entries(ctx context.Context, db sqlx.QueryerContext, query string, args ...any) ledger.Entries {
	return func(visit func(ledger.Entry) error) error {
		rows, err := db.QueryContext(ctx, query, args...)
		if err != nil {
			return fmt.Errorf("read the history: %w", err)
		}
		defer rows.Close()
		var (
			before, after, table, name, op, outcome, group, live, fault sql.RawBytes

			changedIn         int64
			version, replaces sql.NullInt64
		)
		targets := []any{&before, &after, &table, &name, &op, &changedIn, &outcome, &version, &replaces, &group, &live, &fault}
		for rows.Next() {
			if err := rows.Scan(targets...); err != nil {
				return fmt.Errorf("read the history: %w", err)
			}
			err := visit(ledger.Entry{
				Key: ledger.Key{Table: ledger.Table(table), Name: string(name)},
				Op:  ledger.Op(op), Before: ledger.Row(before), After: ledger.Row(after), ChangedIn: changedIn,
				Outcome: ledger.Outcome(outcome), Version: int(version.Int64), Replaces: int(replaces.Int64),
				Group: string(group), Live: ledger.Row(live), Error: string(fault),
			})
			if err != nil {
				return err
			}
		}
		return rows.Err()
	}
}
