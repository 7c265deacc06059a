package cdc

import (
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
)

// Canal reports a statement in one of three ways: as DDL, as unparsed, or only as a new position.

func (s *stream) OnDDL(header *replication.EventHeader, _ mysql.Position, e *replication.QueryEvent) error {
	return s.onStatement(header, newStatement(string(e.Schema), string(e.Query)))
}

func (s *stream) OnUnparsedQuery(header *replication.EventHeader, next mysql.Position, e *replication.QueryEvent, _ error) error {
	return s.OnDDL(header, next, e)
}

// OnPosSynced fetches the text that canal left out: a COMMIT or a ROLLBACK, a change in statement
// format, or something harmless that must not have every table read again.
func (s *stream) OnPosSynced(header *replication.EventHeader, _ mysql.Position, _ mysql.GTIDSet, _ bool) error {
	if header == nil || header == s.handled ||
		header.EventType != replication.QUERY_EVENT && header.EventType != replication.MARIADB_QUERY_COMPRESSED_EVENT {
		return nil
	}
	event, err := s.eventAt(header.LogPos - header.EventSize)
	if err != nil {
		return err
	}
	if event.end == header.LogPos && (event.kind == "Query" || event.kind == "Query_compressed") {
		return s.onStatement(header, listedStatement(event.info))
	}
	s.open().doubtAll(s.follower.tables, "a statement's text could not be read")
	for _, t := range s.catalog.all {
		if err := t.refresh(s.ctx, s.server); err != nil {
			return err
		}
	}
	return s.finishIfLast(header)
}

// eventAt is zero where the server cannot list it: in a compressed transaction, or a file purged since.
func (s *stream) eventAt(offset uint32) (loggedEvent, error) {
	events, err := s.server.eventsAt(s.ctx, s.at(offset), 1)
	if len(events) > 0 {
		return events[0], nil
	}
	if errorCode(err) != 0 {
		err = nil
	}
	return loggedEvent{}, err
}

func (s *stream) onStatement(header *replication.EventHeader, query statement) error {
	if header == s.handled {
		return nil
	}
	s.handled = header
	g := s.open()
	switch {
	case query.startsWith("COMMIT"): // ends a change to a table without transactions
		return s.finish(header.LogPos)
	case query.startsWith("ROLLBACK"): // undoes some of the rows so far, and nothing tells which
		if g.doubtAll(g.touched(), "a transaction was rolled back in part"); !query.startsWith("ROLLBACK", "TO") {
			return s.finish(header.LogPos)
		}
	case query.startsWith("XA", "END"):
		return s.onPrepare(header, query.xid())
	case query.startsWith("XA", "COMMIT"):
		prepared, seen := s.prepared[query.xid()]
		g.tx.runs, g.tx.Statements, g.tx.Doubt, g.tx.Reason = prepared.runs, prepared.Statements, prepared.Doubt, prepared.Reason
		if !seen { // prepared before this stream began
			g.doubtAll(s.follower.tables, xaCommitted)
		}
		delete(s.prepared, query.xid())
	case query.startsWith("XA", "ROLLBACK"):
		delete(s.prepared, query.xid())
	default:
		if err := s.doubtAffected(header, query); err != nil {
			return err
		}
	}
	return s.finishIfLast(header)
}

func (s *stream) finishIfLast(header *replication.EventHeader) error {
	if s.group.standalone || s.group.end == header.LogPos {
		return s.finish(header.LogPos)
	}
	return nil
}

func (s *stream) doubtAffected(header *replication.EventHeader, query statement) error {
	s.group.statement = query.text
	defer func() { s.group.statement = "" }()
	for _, t := range s.catalog.all {
		effect := query.effectOn(t.table)
		if effect == noEffect {
			continue
		}
		s.group.doubt(t.table, query.verb()+" was logged as a statement, without its rows")
		s.group.keepStatement()
		if effect == changesLayout && (t.layout == nil || s.at(header.LogPos).Compare(t.readAt) > 0) {
			if err := t.refresh(s.ctx, s.server); err != nil {
				return err
			}
		}
	}
	return nil
}

const xaCommitted = "an XA transaction committed"

// onPrepare ends the group at the event after XA END, which canal hides. Prepared rows wait for
// their outcome. They stay locked until then, so they are still exact when it comes.
func (s *stream) onPrepare(header *replication.EventHeader, xid string) error {
	last, err := s.eventAt(header.LogPos)
	if err != nil {
		return err
	}
	g := s.group
	switch listed := listedStatement(last.info); {
	case listed.startsWith("XA", "PREPARE"):
		s.prepared[xid], g.tx = g.tx, Transaction{}
	case !listed.startsWith("XA", "COMMIT"): // may be either that or a commit in one phase
		g.doubtAll(g.touched(), xaCommitted)
		s.prepared[xid] = g.tx
	}
	if end := max(g.end, last.end); end != 0 {
		return s.finish(end)
	}
	return nil
}
