package main

import (
	"context"
	"errors"
	"log/slog"

	"github.com/go-mysql-org/go-mysql/canal"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"golang.org/x/sync/errgroup"
)

// withCanal follows the binlog with nothing but canal while use runs. awaitCommit waits for the next transaction.
func (b *bench) withCanal(ctx context.Context, db *database, use func(awaitCommit func() error) error) error {
	config := canal.NewDefaultConfig()
	config.Addr, config.Password = b.mysql.Addr.String(), b.mysql.Password
	config.IncludeTableRegex = []string{"^" + db.name + `\.(rules|lists)$`}
	config.Dump.ExecutionPath = ""
	config.Logger = slog.New(slog.DiscardHandler)
	if b.mysql.MariaDB {
		config.Flavor = mysql.MariaDBFlavor
	}
	c, err := canal.NewCanal(config)
	if err != nil {
		return err
	}
	from, err := c.GetMasterPos()
	if err != nil {
		c.Close()
		return err
	}
	handler := &commitHandler{commits: make(chan struct{}, 1)}
	c.SetEventHandler(handler)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := c.RunFrom(from); !errors.Is(err, context.Canceled) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		defer c.Close()
		return use(func() error {
			select {
			case <-handler.commits:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	})
	return group.Wait()
}

type commitHandler struct {
	canal.DummyEventHandler
	commits chan struct{} // has room, as each commit is awaited before the next
}

func (h *commitHandler) OnXID(*replication.EventHeader, mysql.Position) error {
	h.commits <- struct{}{}
	return nil
}
