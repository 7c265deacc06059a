package history

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"rulecast/ruleset/ledger"
)

var (
	// ErrTaken means that the batch's number is in the history already: adopt that record instead.
	ErrTaken = errors.New("another instance has recorded the batch")
	// ErrRewound means that the history ends before a batch that it once had, as after a restore from backup.
	ErrRewound = errors.New("the history has lost its newest batches")
)

const (
	errDuplicateKey = 1062
	errTableAccess  = 1142
	errLockWait     = 1205
	errNoParentRow  = 1452

	// chunkSize keeps a round trip well under any max_allowed_packet.
	chunkSize = 512 << 10
)

// Append records the batch. After any error but ErrTaken it may or may not be there; another try tells.
func (h *History) Append(ctx context.Context, batch *ledger.RuleBatch, origin Origin) error {
	conn, err := h.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	w := &writer{conn: conn, batch: batch.ID}
	err = w.write(ctx, batch, origin)
	if err == nil {
		return nil
	}
	// The pool knows nothing of the transaction, so it must not get the connection back inside one.
	if _, failed := conn.ExecContext(ctx, "ROLLBACK"); failed != nil {
		_ = conn.Raw(func(any) error { return driver.ErrBadConn })
	}
	switch errorCode(err) {
	case errDuplicateKey:
		return fmt.Errorf("%w: %w", ErrTaken, err)
	case errNoParentRow:
		return ErrRewound
	}
	return fmt.Errorf("record batch %d: %w", batch.ID, err)
}

// A writer sends a batch in as few round trips as its size allows: one, as a rule.
type writer struct {
	conn  *sql.Conn
	batch int64

	script strings.Builder
	args   []any

	log, heads []any
	gone       map[ledger.Table][]any
	size       int
}

func (w *writer) write(ctx context.Context, batch *ledger.RuleBatch, o Origin) error {
	position, err := json.Marshal(o.Position)
	if err != nil {
		return err
	}
	// A session can set the clock that MariaDB logs, also to what the column cannot hold.
	committed := sql.NullTime{Time: o.CommittedAt, Valid: o.CommittedAt.Unix() > 0 && o.CommittedAt.Unix() <= math.MaxInt32}
	w.add(`START TRANSACTION;
		INSERT INTO rule_batches (id, previous_id, status, error, source, gap, reason, gtid, binlog_file, binlog_start, binlog_pos,
			committed_at, author, statements, resume_at)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, COALESCE(?, NOW(6)), ?, ?, ?)`,
		batch.ID, orNull(batch.ID-1), batch.Status, orNull(batch.Error), o.Source, o.Gap, text(o.Reason), orNull(o.GTID),
		o.Position.File, orNull(o.Start), o.Position.Offset, committed, text(o.Author),
		text(strings.Join(o.Statements, ";\n")), string(position))
	err = batch.Entries(func(e ledger.Entry) error {
		if w.buffer(e); w.size < chunkSize {
			return nil
		}
		w.addBuffered()
		return w.send(ctx)
	})
	if err != nil {
		return err
	}
	w.addBuffered()
	w.add("COMMIT")
	return w.send(ctx)
}

func (w *writer) buffer(e ledger.Entry) {
	const rowOverhead = 100
	w.size += 2*len(e.Name) + len(e.Before) + len(e.After) + len(e.Live) + len(e.Error) + rowOverhead
	w.log = append(w.log, w.batch, string(e.Table), e.Name, orNull(string(e.Op)), orNull(string(e.Before)), orNull(string(e.After)),
		e.ChangedIn, string(e.Outcome), orNull(e.Version), orNull(e.Replaces), orNull(e.Group), orNull(string(e.Live)), orNull(e.Error))
	if !e.Gone() {
		w.heads = append(w.heads, string(e.Table), e.Name, w.batch, e.Outcome == ledger.Held)
		return
	}
	if w.gone == nil {
		w.gone = map[ledger.Table][]any{}
	}
	w.gone[e.Table] = append(w.gone[e.Table], e.Name)
}

func (w *writer) addBuffered() {
	if len(w.log) > 0 {
		w.add(`INSERT INTO rule_log (batch_id, table_name, row_key, op, before_row, after_row,
			changed_in, outcome, version, replaces, held_group, live_row, error) VALUES `+Tuples(13, w.log), w.log...)
	}
	if len(w.heads) > 0 {
		w.add("INSERT INTO rule_heads (table_name, row_key, batch_id, held) VALUES "+Tuples(4, w.heads)+
			" ON DUPLICATE KEY UPDATE batch_id = VALUES(batch_id), held = VALUES(held)", w.heads...)
	}
	// A longer list outgrows range_optimizer_max_mem_size, and the server then scans the table for each.
	const keysAtOnce = 400
	for table, all := range w.gone {
		for names := range slices.Chunk(all, keysAtOnce) {
			w.add("DELETE FROM rule_heads WHERE row_key IN "+Tuples(len(names), names)+" AND table_name = ?", append(names, string(table))...)
		}
	}
	w.log, w.heads, w.gone, w.size = w.log[:0], w.heads[:0], nil, 0
}

func (w *writer) add(statement string, args ...any) {
	if w.script.Len() > 0 {
		w.script.WriteByte(';')
	}
	w.script.WriteString(statement)
	w.args = append(w.args, args...)
}

// send runs the script, which the server ends at the first statement that fails.
func (w *writer) send(ctx context.Context) error {
	_, err := w.conn.ExecContext(ctx, w.script.String(), w.args...)
	w.script.Reset()
	w.args = w.args[:0]
	return err
}

// Tuples returns "(?,?),(?,?)" for arguments that make one or more rows of this width.
func Tuples(width int, args []any) string {
	return strings.Repeat(",("+strings.Repeat(",?", width)[1:]+")", len(args)/width)[1:]
}

// text is for what comes from the binlog in a client's own character set.
func text(s string) any { return orNull(strings.ToValidUTF8(s, "\uFFFD")) }

func orNull[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}

// Save notes how far the binlog holds nothing new, so that the next start need not go back to a
// batch whose binlog file is long purged.
func (h *History) Save(ctx context.Context, mark Mark) error {
	position, err := json.Marshal(mark.Position)
	if err != nil {
		return err
	}
	_, err = h.db.ExecContext(ctx, `
		INSERT INTO rule_position (id, batch_id, resume_at) VALUES (1, ?, ?)
		ON DUPLICATE KEY UPDATE
			resume_at = IF(VALUES(batch_id) < batch_id, resume_at, VALUES(resume_at)),
			batch_id = GREATEST(batch_id, VALUES(batch_id))`, mark.Batch, string(position))
	return err
}
