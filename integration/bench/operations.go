package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"rulecast/integration/bench/workload"
	"rulecast/integration/servers"
)

// An operation is timed at its size and at ten times that. It may have several steps.
type operation struct {
	name  string
	size  int
	unit  string
	steps func(b *bench, ctx context.Context, size int) ([]step, error)
}

type step struct {
	name string
	took time.Duration
}

var operations = []operation{
	{"start-up", 5000, "rules", (*bench).startUp},
	{"one transaction of list rows", 100_000, "rows", (*bench).bigTransaction},
	{"long history", 10_000, "batches", (*bench).longHistory},
}

func (b *bench) measureOperation(ctx context.Context, o operation) error {
	size := b.scaled(o.size)
	usual, err := o.steps(b, ctx, size)
	if err != nil {
		return fmt.Errorf("%s: %w", o.name, err)
	}
	tenfold, err := o.steps(b, ctx, 10*size)
	if err != nil {
		return fmt.Errorf("%s: %w", o.name, err)
	}
	for i, s := range usual {
		progress("%s, %s: %s, then %s", o.name, s.name, seconds(s.took), seconds(tenfold[i].took))
		b.report.operations = append(b.report.operations, []string{
			o.name + ": " + s.name, sizes(size, o.unit), seconds(s.took), seconds(tenfold[i].took), growth(s.took, tenfold[i].took),
		})
	}
	return nil
}

// startUp lasts until the first order is judged. The first start also records batch 1.
func (b *bench) startUp(ctx context.Context, rules int) ([]step, error) {
	spec := b.usualSpec()
	spec.Rules = rules
	db, err := b.newDatabase(ctx, spec.Tables())
	if err != nil {
		return nil, err
	}
	steps := []step{{name: "first"}, {name: "a later one"}}
	for i := range steps {
		if steps[i].took, err = b.withProbe(db, func(*probe) error { return nil }); err != nil {
			return nil, err
		}
	}
	return steps, nil
}

func (b *bench) bigTransaction(ctx context.Context, rows int) (steps []step, err error) {
	db, err := b.newDatabase(ctx, b.usualSpec().Tables())
	if err != nil {
		return nil, err
	}
	const insert = `SET cte_max_recursion_depth = %d;
		INSERT INTO lists (list, value)
		WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < %[1]d)
		SELECT '%s', CONCAT('new', n) FROM numbers`
	_, err = b.withProbe(db, func(p *probe) error {
		began := time.Now()
		if _, err := db.ExecContext(ctx, fmt.Sprintf(insert, rows, workload.BlockList)); err != nil {
			return err
		}
		committed := time.Now()
		err := p.awaitHit(ctx, fmt.Sprintf(listEdit.order, rows), listEdit.rule)
		steps = []step{{"MySQL's part", committed.Sub(began)}, {"from COMMIT to live", time.Since(committed)}}
		return err
	})
	return steps, err
}

// longHistory has rulecast record one change after another, and then reads and undoes them.
func (b *bench) longHistory(ctx context.Context, batches int) (steps []step, err error) {
	db, err := b.newDatabase(ctx, probedTables(b.usualSpec()))
	if err != nil {
		return nil, err
	}
	_, err = b.withProbe(db, func(p *probe) error {
		began := time.Now()
		for n := 1; n <= batches; n++ {
			if _, err := db.ExecContext(ctx, fmt.Sprintf(ruleEdit.statement, n)); err != nil {
				return err
			}
		}
		if err := p.awaitHit(ctx, fmt.Sprintf(ruleEdit.order, batches), ruleEdit.rule); err != nil {
			return err
		}
		steps = append(steps, step{"making it", time.Since(began)})
		for _, args := range [][]string{{"history"}, {"history", ruleEdit.rule}, {"history", "--batch", "2"}, {"rollback", "--to", "2"}} {
			began := time.Now()
			if _, err := servers.Output(b.command(db, args...)); err != nil {
				return err
			}
			steps = append(steps, step{strings.Join(args, " "), time.Since(began)})
		}
		return nil
	})
	return steps, err
}
