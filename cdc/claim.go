package cdc

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"strconv"
	"time"
)

const (
	// claimLease is how long a claim outlives a holder that has gone silent.
	claimLease = 5 * time.Second
	// claimWait outlasts the lease, so that an instance is not refused for its own past life.
	claimWait = claimLease + 2*time.Second
)

// A claim reserves a server-id with a named lock. The servers do not help: MySQL lets two clients
// share an id in silence, and MariaDB has them evict each other for ever.
type claim struct {
	conn     *sql.Conn
	id       uint32
	everHeld bool
}

// take reserves the id, or keeps it if the connection that holds it still answers.
func (c *claim) take(ctx context.Context, s *Source, id uint32) error {
	if c.conn != nil && c.id == id && c.renew(ctx) == nil {
		return nil
	}
	c.release()
	srv, err := s.connect(ctx)
	if err != nil {
		return err
	}
	c.conn, c.id = srv.conn, id
	if err := c.lock(ctx, srv); err != nil {
		c.release()
		return err
	}
	c.everHeld = true
	return nil
}

func (c *claim) lock(ctx context.Context, srv *server) error {
	if srv.settings["server_id"] == strconv.FormatUint(uint64(c.id), 10) {
		return c.refusal("is the server's own")
	}
	if _, err := c.conn.ExecContext(ctx, "SET wait_timeout = ?", int(claimLease.Seconds())); err != nil {
		return err
	}
	var taken bool
	name := fmt.Sprintf("rulecast server-id %d", c.id)
	if err := c.conn.QueryRowContext(ctx, "SELECT GET_LOCK(?, ?)", name, claimWait.Seconds()).Scan(&taken); err != nil {
		return err
	}
	if !taken {
		return c.refusal("is already in use by another rulecast instance")
	}
	return nil
}

// refusal is fatal only at the start: an instance that is at work is worth more waiting than stopped.
func (c *claim) refusal(why string) error {
	err := fmt.Errorf("server-id %d %s: give each instance a --server-id of its own", c.id, why)
	if c.everHeld {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnusable, err)
}

// keep renews the claim until ctx ends or the server stops answering.
func (c *claim) keep(ctx context.Context) error {
	ticker := time.NewTicker(heartbeatPeriod)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
			if err := c.renew(ctx); err != nil {
				return err
			}
		}
	}
}

func (c *claim) renew(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, claimLease)
	defer cancel()
	if err := c.conn.PingContext(ctx); err != nil {
		return fmt.Errorf("the server does not answer: %w", err)
	}
	return nil
}

// release closes the connection for good, since in the pool it would keep its lock.
func (c *claim) release() {
	if c.conn != nil {
		_ = c.conn.Raw(func(any) error { return driver.ErrBadConn })
		c.conn = nil
	}
}
