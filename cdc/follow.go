package cdc

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"golang.org/x/sync/errgroup"

	"rulecast/internal/pause"
)

// Follow calls deliver, on the caller's goroutine and in commit order, with each transaction after
// from that concerns the tables. An idle one comes as soon as it has caught up, and then about once a
// second. A table need not exist yet.
//
// It reconnects for as long as it takes, and returns only the error of ctx or of deliver, or
// ErrUnusable if the server-id is taken. To follow other tables, end it and call it again.
func (s *Source) Follow(ctx context.Context, serverID uint32, from Position, tables []Table, deliver func(*Transaction) error) error {
	if serverID == 0 {
		return fmt.Errorf("%w: the server-id must not be 0", ErrUnusable)
	}
	f := &follower{source: s, serverID: serverID, tables: tables, position: from}
	transactions := make(chan *Transaction)
	group, ctx := errgroup.WithContext(ctx)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	group.Go(func() error {
		defer close(transactions)
		return f.run(ctx, transactions)
	})
	err := s.relay(ctx, transactions, deliver)
	cancel()
	if stopped := group.Wait(); err == nil {
		return stopped
	}
	return err
}

// relay passes transactions on, and sums up the idle ones, of which a busy server has thousands a second.
func (s *Source) relay(ctx context.Context, transactions <-chan *Transaction, deliver func(*Transaction) error) error {
	ticker := time.NewTicker(heartbeatPeriod)
	defer ticker.Stop()
	var reached Position
	for ctx.Err() == nil {
		var next *Transaction
		select {
		case tx, open := <-transactions:
			if !open {
				return nil
			}
			if reached = tx.Position; tx.Idle() && !tx.caughtUp {
				continue
			}
			next = tx
		case <-ticker.C:
			if reached == (Position{}) || s.Health().Err != nil {
				continue
			}
			next = &Transaction{Position: reached}
		}
		if err := deliver(next); err != nil {
			return err
		}
	}
	return nil
}

// A follower runs one stream after another, each from where the last one got to.
type follower struct {
	source   *Source
	serverID uint32
	tables   []Table
	position Position
	backlog  Position // the end of the binlog when the stream began, until that is reached
	lost     string   // why the binlog cannot be read on from position
}

func (f *follower) run(ctx context.Context, out chan<- *Transaction) error {
	retry := backoff.NewExponentialBackOff()
	retry.InitialInterval, retry.MaxInterval = 20*time.Millisecond, 2*time.Second
	for {
		before := f.position
		err := f.connect(ctx, out)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if errors.Is(err, ErrUnusable) {
			return err
		}
		if f.lost = whyLost(err); f.lost == "" {
			f.reportDown(err)
		}
		if f.position != before {
			retry.Reset()
		}
		if !pause.For(ctx, retry.NextBackOff()) {
			return ctx.Err()
		}
	}
}

// connect holds the server-id while it streams.
func (f *follower) connect(ctx context.Context, out chan<- *Transaction) error {
	if err := f.source.claim.take(ctx, f.source, f.serverID); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return f.source.claim.keep(ctx) })
	group.Go(func() error {
		_, err := withServer(ctx, f.source, func(srv *server) (struct{}, error) {
			return struct{}{}, f.stream(ctx, srv, out)
		})
		return err
	})
	return group.Wait()
}

// advance hands a transaction over, and only then counts it as passed.
func (f *follower) advance(ctx context.Context, out chan<- *Transaction, tx *Transaction) error {
	position := tx.Position
	if position.Covers(f.backlog) {
		tx.caughtUp, f.backlog = true, Position{}
	}
	select {
	case out <- tx:
		f.position = position
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// resume checks that this server's binlog goes on from the position, and else skips to its end.
func (f *follower) resume(ctx context.Context, srv *server, out chan<- *Transaction) error {
	head, _, err := srv.settledHead(ctx)
	if err != nil {
		return err
	}
	f.backlog = head
	if f.lost == "" {
		f.lost = head.whyNotAfter(f.position)
	}
	switch {
	case f.lost != "":
		slog.Warn("skipping to the end of the binlog", "reason", f.lost, "from", f.position.String(), "to", head.String())
		return f.advance(ctx, out, &Transaction{Position: head, Doubt: f.tables, Reason: f.lost, Gap: true})
	case f.position.Covers(head):
		f.position = head // which has GTIDs if they were turned on meanwhile
	case f.position.Server != head.Server:
		f.position = Position{Server: head.Server, GTIDs: f.position.GTIDs}
	case head.GTIDs == "":
		f.position.GTIDs = ""
	}
	return nil
}

// errPartialJSON stands for canal's refusal of an event type, which it has no value for.
const errPartialJSON = "PartialUpdateRowsEvent not supported"

// whyLost explains an error that would come back on every try, and is "" for any other.
func whyLost(err error) string {
	if refusal, ok := errors.AsType[*mysql.MyError](err); ok && refusal.Code == mysql.ER_MASTER_FATAL_ERROR_READING_BINLOG {
		return "the server no longer has the binlog from the saved position"
	}
	if _, ok := errors.AsType[*replication.EventError](err); ok {
		return "the binlog holds an event that cannot be decoded"
	}
	if strings.Contains(err.Error(), errPartialJSON) {
		return "a session logged partial JSON updates"
	}
	return ""
}

// errEvicted is how MariaDB tells a client that another has connected with its server-id.
const errEvicted = 4052

func (f *follower) reportDown(err error) {
	if refusal, ok := errors.AsType[*mysql.MyError](err); ok && refusal.Code == errEvicted {
		err = f.source.claim.refusal("is also in use by a replica or another binlog client")
	}
	f.source.dropIdleConns()
	f.source.updateHealth(func(h *Health) {
		if h.Err == nil || h.Err.Error() != err.Error() {
			slog.Warn("the binlog stream is down; retrying", "error", err.Error())
		}
		h.Err = err
	})
}

func (f *follower) reportUp() {
	f.source.updateHealth(func(h *Health) {
		if h.Err != nil {
			slog.Info("the binlog stream is back")
		}
		*h = Health{Heard: time.Now()}
	})
}
