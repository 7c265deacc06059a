package audit

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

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
		if err := history.New(r.db).Check(ctx, f.Batch); err != nil {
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
	if err != nil || len(batches) == 0 {
		return batches, err
	}
	if f.Rule == "" && f.Changes > 0 {
		return batches, r.addFirstChanges(ctx, batches, f.Changes)
	}
	return batches, r.addChanges(ctx, batches, f.Rule)
}

// NoRule is the error for an id that no rule has ever had.
func NoRule(id string) error {
	return fmt.Errorf("the history has no rule %q: ids are case-sensitive, and rulecast status --search finds them", id)
}

// addChanges gives a run of batches all their changes, or those to one rule.
func (r *Reader) addChanges(ctx context.Context, batches []Batch, rule string) error {
	if len(batches) == 0 {
		return nil
	}
	from, args := "FORCE INDEX (PRIMARY) WHERE", []any{batches[len(batches)-1].ID, batches[0].ID}
	if rule != "" {
		from, args = "FORCE INDEX (by_row) WHERE table_name = 'rules' AND row_key = ? AND", append([]any{rule}, args...)
	}
	changes, err := list[struct {
		Batch int64 `db:"batch_id"`
		Change
	}](ctx, r, "SELECT batch_id, "+changeColumns+" FROM rule_log "+from+" batch_id BETWEEN ? AND ? ORDER BY batch_id, table_name, row_key", args...)
	byBatch := map[int64][]Change{}
	for _, change := range changes {
		byBatch[change.Batch] = append(byBatch[change.Batch], change.Change)
	}
	for i := range batches {
		batches[i].Changes = append([]Change{}, byBatch[batches[i].ID]...)
		slices.SortStableFunc(batches[i].Changes, RulesFirst)
	}
	return err
}

// addFirstChanges reads only what is shown of each large batch, and the runs of small ones between them whole.
func (r *Reader) addFirstChanges(ctx context.Context, batches []Batch, limit int) error {
	large, err := list[struct {
		Batch   int64 `db:"batch_id"`
		Changes int   `db:"changes"`
	}](ctx, r, `
		SELECT batch_id, COUNT(*) AS changes FROM rule_log FORCE INDEX (PRIMARY) WHERE batch_id BETWEEN ? AND ?
		GROUP BY batch_id HAVING changes > ? ORDER BY batch_id DESC`, batches[len(batches)-1].ID, batches[0].ID, limit)
	if err != nil {
		return err
	}
	for _, size := range large {
		at := slices.IndexFunc(batches, func(b Batch) bool { return b.ID == size.Batch })
		if err := r.addChanges(ctx, batches[:at], ""); err != nil {
			return err
		}
		if batches[at].Changes, err = r.firstChanges(ctx, size.Batch, limit); err != nil {
			return err
		}
		batches[at].More, batches = size.Changes-limit, batches[at+1:]
	}
	return r.addChanges(ctx, batches, "")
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
