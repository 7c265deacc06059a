package audit

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"

	"rulecast/ruleset/history"
	"rulecast/ruleset/ledger"
)

// A Batch is a row of rule_batches, with its changes.
type Batch struct {
	ID          int64          `db:"id" json:"id"`
	Status      ledger.Status  `db:"status" json:"status"`
	Source      history.Source `db:"source" json:"source"`
	Gap         bool           `db:"gap" json:"gap"`
	Reason      string         `db:"reason" json:"reason,omitempty"`
	GTID        string         `db:"gtid" json:"gtid,omitempty"`
	BinlogFile  string         `db:"binlog_file" json:"binlog_file"`
	BinlogPos   int64          `db:"binlog_pos" json:"binlog_pos"`
	CommittedAt time.Time      `db:"committed_at" json:"committed_at"`
	RecordedAt  time.Time      `db:"recorded_at" json:"recorded_at"`
	Author      string         `db:"author" json:"author,omitempty"`
	Statements  string         `db:"statements" json:"statements,omitempty"`
	Error       string         `db:"error" json:"error,omitempty"`

	// Changes are in order of table and key, rules first. More counts those that a limit left out.
	Changes []Change `db:"-" json:"changes"`
	More    int      `db:"-" json:"more_changes,omitempty"`
}

// A BatchFilter picks a page of batches. Its zero value picks all.
type BatchFilter struct {
	Rule    string // only the batches that changed this rule, with only that change
	Batch   int64  // only this one
	Before  int64  // the last id of the page before
	Limit   int
	Changes int // the limit for each batch's changes
}

// Batches returns batches, newest first. Asking for one that does not exist is a history.ErrNoBatch.
func (r *Reader) Batches(ctx context.Context, f BatchFilter) ([]Batch, error) {
	first, last := int64(1), int64(math.MaxInt64)
	if f.Before != 0 {
		last = f.Before - 1
	}
	if f.Batch != 0 {
		if err := r.checkBatch(ctx, f.Batch); err != nil {
			return nil, err
		}
		first, last = f.Batch, f.Batch
	}
	page, args := "SELECT id FROM rule_batches WHERE id BETWEEN ? AND ?", []any{first, last}
	if f.Rule != "" {
		page = `SELECT batch_id AS id FROM rule_log FORCE INDEX (by_row)
			WHERE batch_id BETWEEN ? AND ? AND table_name = 'rules' AND row_key = ?`
		args = append(args, f.Rule)
	}
	batches, err := list[Batch](ctx, r, `
		SELECT id, status, source, gap, binlog_file, binlog_pos, committed_at, recorded_at,
			COALESCE(reason, '') AS reason, COALESCE(gtid, '') AS gtid, COALESCE(author, '') AS author,
			COALESCE(statements, '') AS statements, COALESCE(error, '') AS error
		FROM (`+page+` ORDER BY id DESC LIMIT ?) page JOIN rule_batches USING (id)
		ORDER BY id DESC`, append(args, orAll(f.Limit))...)
	if err != nil {
		return nil, err
	}
	const batchesAtOnce = 1000
	for chunk := range slices.Chunk(batches, batchesAtOnce) {
		if err := r.addChanges(ctx, chunk, f); err != nil {
			return nil, err
		}
	}
	return batches, nil
}

func (r *Reader) checkBatch(ctx context.Context, batch int64) error {
	newest, err := r.Newest(ctx)
	if err == nil && (batch < 1 || batch > newest) {
		err = fmt.Errorf("%w: %d; the history has %d", history.ErrNoBatch, batch, newest)
	}
	return err
}

// addChanges reads the small batches with one query, and of each large one only what is shown.
func (r *Reader) addChanges(ctx context.Context, batches []Batch, f BatchFilter) error {
	byID := map[int64]*Batch{}
	var ids []int64
	for i := range batches {
		batches[i].Changes = []Change{}
		byID[batches[i].ID], ids = &batches[i], append(ids, batches[i].ID)
	}
	const inBatches = " FROM rule_log WHERE batch_id IN (?) AND (? = '' OR table_name = 'rules' AND row_key = ?) "
	large, err := listIn[struct {
		ID      int64 `db:"batch_id"`
		Changes int   `db:"changes"`
	}](ctx, r, "SELECT batch_id, COUNT(*) AS changes"+inBatches+"GROUP BY batch_id HAVING changes > ?", ids, f.Rule, f.Rule, orAll(f.Changes))
	if err != nil {
		return err
	}
	for _, size := range large {
		batch := byID[size.ID]
		if batch.Changes, err = r.firstChanges(ctx, size.ID, f.Changes); err != nil {
			return err
		}
		batch.More = size.Changes - len(batch.Changes)
	}
	if ids = slices.DeleteFunc(ids, func(id int64) bool { return byID[id].More > 0 }); len(ids) == 0 {
		return nil
	}
	changes, err := listIn[struct {
		ID int64 `db:"batch_id"`
		Change
	}](ctx, r, "SELECT batch_id, "+changeColumns+inBatches+"ORDER BY batch_id, table_name, row_key", ids, f.Rule, f.Rule)
	for _, change := range changes {
		byID[change.ID].Changes = append(byID[change.ID].Changes, change.Change)
	}
	for _, id := range ids {
		slices.SortStableFunc(byID[id].Changes, RulesFirst)
	}
	return err
}

// firstChanges goes table by table, so that a million list rows are not sorted to find a rule.
func (r *Reader) firstChanges(ctx context.Context, batch int64, limit int) (changes []Change, err error) {
	for _, table := range tableOrder {
		more, err := list[Change](ctx, r, "SELECT "+changeColumns+" FROM rule_log WHERE batch_id = ? AND table_name = ? ORDER BY row_key LIMIT ?",
			batch, string(table), limit-len(changes))
		if err != nil {
			return nil, err
		}
		changes = append(changes, more...)
	}
	return changes, nil
}

var tableOrder = []ledger.Table{ledger.Rules, ledger.Lookups, ledger.Lists}

// RulesFirst orders changes by their table.
func RulesFirst(a, b Change) int {
	return slices.Index(tableOrder, a.Table) - slices.Index(tableOrder, b.Table)
}

func listIn[T any](ctx context.Context, r *Reader, query string, args ...any) ([]T, error) {
	query, args, err := sqlx.In(query, args...)
	if err != nil {
		return nil, err
	}
	return list[T](ctx, r, query, args...)
}

// LiveAt returns the rows of some tables that were live at a batch.
func (r *Reader) LiveAt(ctx context.Context, batch int64, tables ...ledger.Table) (map[ledger.Key]ledger.Row, error) {
	if err := r.checkBatch(ctx, batch); err != nil {
		return nil, err
	}
	query, args, err := sqlx.In(`
		SELECT table_name, row_key, COALESCE(IF(outcome = 'held', live_row, after_row), '') FROM rule_log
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
