package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"rulecast/integration/bench/workload"
)

// An edit is a series of one-row changes. After statement, rule hits order; both are formats of the change's number.
type edit struct{ statement, order, rule string }

var (
	ruleEdit = edit{"UPDATE rules SET expr = 'order_id = %d' WHERE id = 'probe'", `{"order_id":%d}`, "probe"}
	listEdit = edit{"INSERT INTO lists (list, value) VALUES ('" + workload.BlockList + "', 'new%d')", `{"device_id":"new%d"}`, workload.BlockRule}
)

// probedTables have the rule that ruleEdit changes.
func probedTables(spec workload.Spec) workload.Tables {
	tables := spec.Tables()
	tables.Rules = append(tables.Rules, workload.Rule{ID: ruleEdit.rule, Expr: "order_id = -1"})
	return tables
}

// commitLatency is from sending COMMIT to the first order judged by the change.
func (b *bench) commitLatency(ctx context.Context) error {
	for _, rules := range slices.Compact([]int{b.Rules[0], b.Rules[len(b.Rules)-1]}) {
		spec := b.usualSpec()
		spec.Rules = rules
		if err := b.timeEdits(ctx, "one of "+humanize.Comma(int64(rules))+" rules", probedTables(spec), ruleEdit); err != nil {
			return err
		}
	}
	tables := b.usualSpec().Tables()
	for len(tables.Blocked) < b.ListRows {
		tables.Blocked = append(tables.Blocked, fmt.Sprint("old", len(tables.Blocked)))
	}
	return b.timeEdits(ctx, "one row of a list of "+humanize.Comma(int64(len(tables.Blocked))), tables, listEdit)
}

// timeEdits runs canal first and alone: beside rulecast it would be slower, to rulecast's credit.
func (b *bench) timeEdits(ctx context.Context, what string, tables workload.Tables, e edit) error {
	db, err := b.newDatabase(ctx, tables)
	if err != nil {
		return err
	}
	var ours, theirs time.Duration
	err = b.withCanal(ctx, db, func(awaitCommit func() error) (err error) {
		theirs, err = b.timeCommits(ctx, db, e, func(int) error { return awaitCommit() })
		return err
	})
	if err != nil {
		return err
	}
	_, err = b.withProbe(db, func(p *probe) (err error) {
		ours, err = b.timeCommits(ctx, db, e, func(n int) error { return p.awaitHit(ctx, fmt.Sprintf(e.order, n), e.rule) })
		return err
	})
	if err != nil {
		return err
	}
	progress("%s: p99 %s, canal %s", what, milliseconds(ours.Seconds()), milliseconds(theirs.Seconds()))
	b.report.add(row{
		label: "p99 from COMMIT to live, " + what + ", against bare canal",
		ours:  ours.Seconds(), theirs: theirs.Seconds(), unit: milliseconds, target: target{floor: 20, goal: 10},
	})
	return nil
}

// timeCommits returns the p99 from each COMMIT until seen returns. A first few, which open connections, are not timed.
func (b *bench) timeCommits(ctx context.Context, db *database, e edit, seen func(n int) error) (time.Duration, error) {
	const untimed, pause = 5, 10 * time.Millisecond
	var latencies []time.Duration
	for range untimed + b.Commits {
		b.serial++
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return 0, err
		}
		if _, err := tx.ExecContext(ctx, fmt.Sprintf(e.statement, b.serial)); err != nil {
			return 0, errors.Join(err, tx.Rollback())
		}
		began := time.Now()
		if err := tx.Commit(); err != nil {
			return 0, err
		}
		if err := seen(b.serial); err != nil {
			return 0, err
		}
		latencies = append(latencies, time.Since(began))
		time.Sleep(pause)
	}
	return p99(latencies[untimed:]), nil
}
