package cdc

import (
	"context"
	"errors"
	"time"

	"github.com/go-mysql-org/go-mysql/canal"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/go-mysql-org/go-mysql/schema"
)

// A stream is one run of canal. It handles canal's events, all on one goroutine, and makes transactions of them.
type stream struct {
	canal.DummyEventHandler
	ctx      context.Context //nolint:containedctx // Canal's callbacks take none.
	follower *follower
	out      chan<- *Transaction
	server   *server
	canal    *canal.Canal
	catalog  *catalog

	file     string
	gtids    mysql.GTIDSet // up to and including the open group; nil with GTIDs off
	group    *group        // nil between transactions
	handled  *replication.EventHeader
	prepared map[string]Transaction // the XA transactions without an outcome
	scratch  []byte
}

// stream runs canal from the follower's position until something fails.
func (f *follower) stream(ctx context.Context, srv *server, out chan<- *Transaction) error {
	if err := f.resume(ctx, srv, out); err != nil {
		return err
	}
	tables, err := readCatalog(ctx, srv, f.tables)
	if err != nil {
		return err
	}
	if err := f.backdate(ctx, srv, tables); err != nil {
		return err
	}
	config, hangUp, err := f.source.canalConfig(ctx, srv, f.serverID)
	if err != nil {
		return err
	}
	defer hangUp()
	config.IncludeTableRegex = tables.filter()
	c, err := canal.NewCanal(config)
	if err != nil {
		if problem := f.source.Preflight(ctx); errors.Is(problem, ErrUnusable) {
			return errors.New(problem.Error()) // it names the fix, and is no reason to stop trying
		}
		return err
	}
	defer func() {
		hangUp()
		c.Close()
	}()
	s := &stream{
		ctx: ctx, follower: f, out: out, server: srv, canal: c, catalog: tables,
		file: f.position.File, gtids: f.position.gtidSet(), prepared: map[string]Transaction{},
	}
	c.SetEventHandler(s)
	for table := range tables.byName {
		s.withholdLayout(table)
	}
	if err := f.advance(ctx, out, &Transaction{Position: f.position}); err != nil {
		return err
	}
	// Canal does not tell when the server has accepted the stream, but a refusal comes at once.
	defer time.AfterFunc(heartbeatPeriod, f.reportUp).Stop()
	if s.gtids != nil {
		err = c.StartFromGTID(s.gtids.Clone())
	} else {
		err = c.RunFrom(f.position.place())
	}
	if err == nil { // canal takes a cancelled handler for a clean stop
		return context.Canceled
	}
	return err
}

// withholdLayout keeps canal from fetching today's columns and applying them to old rows.
func (s *stream) withholdLayout(table Table) {
	s.canal.SetTableCache([]byte(table.Schema), []byte(table.Name), &schema.Table{Schema: table.Schema, Name: table.Name})
}

func (s *stream) OnTableChanged(_ *replication.EventHeader, database, name string) error {
	if table := (Table{database, name}); s.catalog.byName[s.catalog.logged(table)] != nil {
		s.withholdLayout(table)
	}
	return nil
}

func (s *stream) OnTableNotFound(_ *replication.EventHeader, e *replication.RowsEvent) error {
	for _, t := range s.catalog.byName[s.catalog.logged(Table{string(e.Table.Schema), string(e.Table.Table)})] {
		s.open().doubt(t.table, "the table is gone")
	}
	return nil
}

func (s *stream) OnRotate(_ *replication.EventHeader, e *replication.RotateEvent) error {
	s.file = string(e.NextLogName)
	if s.group != nil { // the server crashed while it wrote this one; the next GTID settles it
		return nil
	}
	position := s.follower.position
	if start := s.at(uint32(e.Position)); start.Compare(position.place()) > 0 {
		position.File, position.Offset = start.Name, start.Pos
		if s.gtids == nil {
			// Canal hides the events that open a file. Without them, an idle stream would never cover the head.
			opening, err := s.server.eventsAt(s.ctx, start, 2)
			if err != nil && errorCode(err) == 0 {
				return err
			}
			if len(opening) == 2 && opening[1].kind == "Previous_gtids" {
				position.Offset = opening[1].end
			}
		}
	}
	return s.follower.advance(s.ctx, s.out, &Transaction{Position: position})
}

func (s *stream) OnGTID(header *replication.EventHeader, event mysql.BinlogGTIDEvent) error {
	start := header.LogPos - header.EventSize
	if s.group != nil {
		s.group.doubtAll(s.group.touched(), "a transaction has no outcome in the binlog")
		if err := s.finish(start); err != nil {
			return err
		}
	}
	g := s.open()
	g.tx.Start, g.tx.CommittedAt = start, time.Unix(int64(header.Timestamp), 0).UTC()
	if tagged, ok := event.(*replication.GtidTaggedLogEvent); ok {
		event = &tagged.GTIDEvent
	}
	switch e := event.(type) {
	case *replication.MariadbGTIDEvent:
		g.standalone = e.IsStandalone()
	case *replication.GTIDEvent:
		g.end, g.tx.CommittedAt = start+uint32(e.TransactionLength), e.OriginalCommitTime().UTC()
		if header.EventType == replication.ANONYMOUS_GTID_EVENT {
			s.gtids = nil
			return nil
		}
	}
	gtid, err := event.GTIDNext()
	if err != nil {
		return err
	}
	if g.tx.GTID = gtid.String(); s.gtids == nil {
		return nil
	}
	return s.gtids.Update(g.tx.GTID)
}

func (s *stream) OnRowsQueryEvent(e *replication.RowsQueryEvent) error {
	s.open().statement = string(e.Query[:min(len(e.Query), statementBudget)])
	return nil
}

func (s *stream) OnXID(header *replication.EventHeader, _ mysql.Position) error {
	return s.finish(header.LogPos)
}

func (s *stream) open() *group {
	if s.group == nil {
		s.group = new(group)
	}
	return s.group
}

func (s *stream) at(offset uint32) mysql.Position { return mysql.Position{Name: s.file, Pos: offset} }

// finish delivers the open group, which ends at offset.
func (s *stream) finish(offset uint32) error {
	tx := &s.open().tx
	s.group = nil
	tx.Position = Position{Server: s.follower.position.Server, File: s.file, Offset: offset}
	if s.gtids != nil {
		tx.Position.GTIDs = s.gtids.String()
	}
	return s.follower.advance(s.ctx, s.out, tx)
}
