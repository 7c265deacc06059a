package audit

import (
	"context"
	"time"

	"github.com/jmoiron/sqlx"

	"rulecast/ruleset/history"
	"rulecast/ruleset/ledger"
)

// LiveAt returns the rows of some tables that were live at a batch.
func (r *Reader) LiveAt(ctx context.Context, batch int64, tables ...ledger.Table) (map[ledger.Key]ledger.Row, error) {
	if err := history.New(r.db).Check(ctx, batch); err != nil {
		return nil, err
	}
	query, args, err := sqlx.In(`
		SELECT table_name, row_key, COALESCE(IF(outcome = 'held', live_row, after_row), '') FROM rule_log FORCE INDEX (PRIMARY)
		WHERE batch_id <= ? AND table_name IN (?) ORDER BY batch_id`, batch, tables)
	if err != nil {
		return nil, err
	}
	rows, err := r.db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	live := map[ledger.Key]ledger.Row{}
	for rows.Next() {
		var (
			key ledger.Key
			row ledger.Row
		)
		if err := rows.Scan(&key.Table, &key.Name, &row); err != nil {
			return nil, err
		}
		if live[key] = row; row == "" {
			delete(live, key)
		}
	}
	return live, rows.Err()
}

// FindBatch returns the first batch after another that committed no earlier than since and made
// a change, or 0.
func (r *Reader) FindBatch(ctx context.Context, after int64, since time.Time, change ledger.Change) (batch int64, err error) {
	// MariaDB's commit times are whole seconds.
	err = r.db.GetContext(ctx, &batch, `
		SELECT COALESCE(MIN(b.id), 0) FROM rule_batches b
		STRAIGHT_JOIN rule_log l ON (l.batch_id, l.table_name, l.row_key) = (b.id, ?, ?)
		WHERE b.id > ? AND b.committed_at >= ? AND l.op IS NOT NULL AND COALESCE(l.after_row, '') = ?`,
		string(change.Key.Table), change.Key.Name, after, since.Truncate(time.Second), string(change.Row))
	return batch, err
}
