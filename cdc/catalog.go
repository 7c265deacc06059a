package cdc

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
)

// A followed is a table, its layout, and the stretch of the binlog in which that layout is known to hold.
// The server only tells today's layout, which says nothing of rows from before the last DDL.
type followed struct {
	table  Table
	layout *layout        // nil while the table is missing or locked
	readAt mysql.Position // the end of the binlog when the layout was read
	since  mysql.Position // rows up to here may have had another layout

	lockedAt time.Time // when reading the layout last timed out
}

// lockedRest keeps a table that is loaded under a lock from making the stream wait at each of its transactions.
const lockedRest = 5 * time.Second

// refresh reads today's layout, and trusts it from now on.
func (t *followed) refresh(ctx context.Context, srv *server) error {
	if t.layout = nil; time.Since(t.lockedAt) < lockedRest {
		return nil
	}
	// DDL reaches the binlog before it commits, so a view from the start could be too old.
	err := inTransaction(ctx, srv.conn, asOfEachQuery, func() error {
		l, err := srv.layout(ctx, t.table)
		if err != nil {
			return err
		}
		t.layout = &l
		t.readAt, err = srv.binlogEnd(ctx)
		t.since = t.readAt
		return err
	})
	if errors.Is(err, ErrLocked) {
		t.lockedAt = time.Now()
	}
	if errors.Is(err, ErrNoTable) || errorCode(err) != 0 {
		t.layout = nil
		return nil // one table's trouble must not stop the others
	}
	return err
}

// A catalog finds followed tables by the names that the binlog uses.
type catalog struct {
	all        []*followed
	byName     map[Table][]*followed
	ignoreCase bool
}

func readCatalog(ctx context.Context, srv *server, tables []Table) (*catalog, error) {
	c := &catalog{byName: map[Table][]*followed{}, ignoreCase: srv.settings["lower_case_table_names"] != "0"}
	seen := map[Table]bool{}
	for _, table := range tables {
		if seen[table] {
			continue
		}
		seen[table] = true
		t := &followed{table: table}
		if err := t.refresh(ctx, srv); err != nil {
			return nil, err
		}
		c.all = append(c.all, t)
		c.byName[c.logged(table)] = append(c.byName[c.logged(table)], t)
	}
	return c, nil
}

func (c *catalog) logged(table Table) Table {
	if c.ignoreCase {
		return Table{strings.ToLower(table.Schema), strings.ToLower(table.Name)}
	}
	return table
}

// filter is canal's IncludeTableRegex. It is never empty, which would mean every table.
func (c *catalog) filter() []string {
	patterns := []string{"^$"}
	for table := range c.byName {
		pattern := "^" + regexp.QuoteMeta(table.String()) + "$"
		if c.ignoreCase {
			pattern = "(?i)" + pattern
		}
		patterns = append(patterns, pattern)
	}
	return patterns
}

// backdate trusts each layout from its table's last DDL on, by reading ahead through the backlog.
// Canal would show that DDL only after the rows that it makes unreadable.
func (f *follower) backdate(ctx context.Context, srv *server, c *catalog) error {
	var end mysql.Position
	for _, t := range c.all {
		if t.since = (mysql.Position{}); t.readAt.Compare(end) > 0 {
			end = t.readAt
		}
	}
	if f.position.place().Compare(end) >= 0 {
		return nil
	}
	return f.readStatements(ctx, srv, end, func(s statement, at mysql.Position) {
		for _, t := range c.all {
			if at.Compare(t.readAt) <= 0 && s.effectOn(t.table) == changesLayout {
				t.since = at
			}
		}
	})
}

// readStatements visits the binlog's statements up to end, without decoding any row.
func (f *follower) readStatements(ctx context.Context, srv *server, end mysql.Position, visit func(statement, mysql.Position)) error {
	config, hangUp, err := f.source.canalConfig(ctx, srv, f.serverID)
	if err != nil {
		return err
	}
	syncer := replication.NewBinlogSyncer(replication.BinlogSyncerConfig{
		Host: config.Addr, User: config.User, Password: config.Password, Dialer: config.Dialer, TLSConfig: config.TLSConfig,
		ServerID: config.ServerID, Flavor: config.Flavor, Logger: config.Logger,
		HeartbeatPeriod: config.HeartbeatPeriod, ReadTimeout: config.ReadTimeout, EventCacheCount: config.EventCacheCount,
		DisableRetrySync: true, DiscardGTIDSet: true,
		RowsEventDecodeFunc: func(rows *replication.RowsEvent, data []byte) error {
			_, err := rows.DecodeHeader(data)
			return err
		},
	})
	defer syncer.Close()
	defer hangUp()
	var events *replication.BinlogStreamer
	if gtids := f.position.gtidSet(); gtids != nil {
		events, err = syncer.StartSyncGTID(gtids)
	} else {
		events, err = syncer.StartSync(f.position.place())
	}
	if err != nil {
		return err
	}
	for at := (mysql.Position{}); at.Compare(end) < 0; {
		event, err := events.GetEvent(ctx)
		if err != nil {
			return err
		}
		at.Pos = max(at.Pos, event.Header.LogPos)
		switch e := event.Event.(type) {
		case *replication.RotateEvent:
			at = mysql.Position{Name: string(e.NextLogName), Pos: uint32(e.Position)}
		case *replication.QueryEvent:
			if string(e.Query) != "BEGIN" {
				visit(newStatement(string(e.Schema), string(e.Query)), at)
			}
		}
	}
	return nil
}
