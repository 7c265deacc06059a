package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/term"

	"rulecast/internal/console"
)

// scriptTimeout keeps a demo without a terminal from waiting for ever.
const scriptTimeout = 2 * time.Minute

type tourCommand struct {
	Rulecast string `default:"bin/rulecast" type:"existingfile" help:"The rulecast binary."`
}

func (c tourCommand) Run(ctx context.Context) (err error) {
	fmt.Println("Starting MySQL, a Kafka-protocol broker and rulecast, all private and on loopback.")
	var s stack
	defer func() { err = errors.Join(err, s.close()) }()
	if err := s.start(ctx, c.Rulecast); err != nil {
		return err
	}
	out, err := watchOutput(s.broker)
	if err != nil {
		return err
	}
	defer out.close()

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return ordersCommand{Brokers: []string{s.broker}, Topic: ordersTopic}.Run(ctx) })
	group.Go(func() error {
		select {
		case <-s.rulecast.Done():
			return s.rulecast.Explain(errors.New("it has stopped"))
		case <-ctx.Done():
			return nil
		}
	})
	group.Go(func() error { return tour{&s, out}.run(ctx) })
	if err := group.Wait(); !errors.Is(err, errTourOver) {
		return err
	}
	return nil
}

var errTourOver = errors.New("the tour is over")

type tour struct {
	*stack
	output *output
}

func (t tour) run(ctx context.Context) error {
	if err := t.script(ctx); err != nil {
		return t.rulecast.Explain(err)
	}
	heading("4. Your turn. In another terminal, open the database:")
	indent(t.mysql.ShellCommand(database))
	heading("and change a rule, or add one:")
	indent("UPDATE rules SET expr = 'amount > 900', decision = 'block' WHERE id = 'big-order';")
	if !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stdout.Fd())) {
		heading("There is no terminal, so the demo ends here and removes its servers.")
		return errTourOver
	}
	heading("Kafka is at " + t.broker + " (" + taggedTopic + ", " + alertsTopic + "), the status page at http://" + t.http + ".\n" +
		"Ctrl-C stops and removes everything. Once you commit a change, orders that hit a rule show up here.")
	return t.follow(ctx)
}

func (t tour) script(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, scriptTimeout)
	defer cancel()

	heading("1. Ten orders a second flow through Kafka. There are no rules yet, so rulecast only adds the product's row:")
	if err := t.show(ctx, 1, record.isOrder); err != nil {
		return err
	}

	heading("2. A rule is committed in MySQL. Nothing restarts.")
	if err := t.showCommit(ctx, "2-big-order.sql"); err != nil {
		return err
	}
	heading("The next orders over 500 are tagged:")
	if err := t.show(ctx, 2, record.isHit); err != nil {
		return err
	}

	heading("3. A second rule counts each device's orders over five minutes.")
	if err := t.showCommit(ctx, "3-device-burst.sql"); err != nil {
		return err
	}
	heading("Within seconds some device places its fourth order, and this alert goes out:")
	return t.show(ctx, 1, record.isAlert)
}

func (t tour) showCommit(ctx context.Context, name string) error {
	statements, err := t.commit(ctx, name)
	indent(statements)
	return err
}

// show prints the next n records that are wanted.
func (t tour) show(ctx context.Context, n int, wanted func(record) bool) error {
	for n > 0 {
		r, err := t.output.next(ctx)
		if err != nil {
			return err
		}
		if wanted(r) {
			indent(r.folded())
			n--
		}
	}
	return nil
}

// follow reports the user's own changes and what they do. It is quiet before the first, so that the
// instructions stay on the screen.
func (t tour) follow(ctx context.Context) error {
	scripted := t.output.batch
	for reported := scripted; ; {
		r, err := t.output.next(ctx)
		if err != nil {
			return err
		}
		for ; reported < t.output.batch; reported++ {
			if err := t.showBatch(ctx, reported+1); err != nil {
				return err
			}
		}
		if reported > scripted && r.isHit() {
			indent(r.folded())
		}
	}
}

func (t tour) showBatch(ctx context.Context, id int64) error {
	var status, reason string
	err := t.db.QueryRowContext(ctx, "SELECT status, COALESCE(error, '') FROM rule_batches WHERE id = ?", id).Scan(&status, &reason)
	if err != nil {
		return err
	}
	if reason != "" {
		status += ", and the rules stay as they were: " + console.Escape(reason)
	}
	heading(fmt.Sprintf("Batch %d is %s.", id, status))
	return nil
}

func heading(text string) { fmt.Printf("\n%s\n\n", text) }

func indent(text string) {
	for line := range strings.Lines(text) {
		fmt.Println("   ", strings.TrimRight(line, "\n"))
	}
}
