package cdc

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// A server is one connection, and the settings of the server at its other end.
type server struct {
	conn     *sql.Conn
	settings map[string]string
	layouts  *sync.Map // the Source's
}

func (s *Source) connect(ctx context.Context) (*server, error) {
	// A pooled connection may be half-open, and then the others are too.
	ctx, cancel := context.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return nil, fmt.Errorf("connecting to MySQL at %s: %w", s.config.Addr, err)
	}
	settings, err := readSettings(ctx, conn)
	if err != nil {
		_ = conn.Close()
		s.dropIdleConns()
		return nil, fmt.Errorf("MySQL at %s does not answer: %w", s.config.Addr, err)
	}
	return &server{conn, settings, &s.layouts}, nil
}

// withServer runs do on one connection, so that all it learns is about one server.
func withServer[T any](ctx context.Context, s *Source, do func(*server) (T, error)) (result T, err error) {
	if s.within != nil {
		srv, err := s.borrow(ctx)
		if err != nil {
			return result, err
		}
		return do(srv)
	}
	srv, err := s.connect(ctx)
	if err != nil {
		return result, err
	}
	defer srv.conn.Close()
	return do(srv)
}

// borrow gives another's connection the settings that results depend on.
func (s *Source) borrow(ctx context.Context) (*server, error) {
	for _, name := range []string{"sql_mode", "sql_quote_show_create", "sql_select_limit", "time_zone"} {
		if _, err := s.within.ExecContext(ctx, "SET "+name+" = "+s.config.Params[name]); err != nil {
			return nil, err
		}
	}
	settings, err := readSettings(ctx, s.within)
	return &server{s.within, settings, &s.layouts}, err
}

func readSettings(ctx context.Context, conn *sql.Conn) (map[string]string, error) {
	return queryPairs(ctx, conn, `SHOW GLOBAL VARIABLES WHERE Variable_name IN (
		'version', 'server_id', 'server_uuid', 'server_uid', 'gtid_mode', 'lower_case_table_names', 'log_bin',
		'binlog_format', 'binlog_row_image', 'binlog_row_value_options')`)
}

func queryPairs(ctx context.Context, conn *sql.Conn, query string) (map[string]string, error) {
	rows, err := queryText(ctx, conn, query)
	pairs := make(map[string]string, len(rows))
	for _, row := range rows {
		pairs[row[0]] = row[1]
	}
	return pairs, err
}

func (s *server) isMariaDB() bool { return strings.Contains(s.settings["version"], "MariaDB") }

func (s *server) identity() string {
	if s.isMariaDB() {
		return mariaDBPrefix + s.settings["server_id"] + "/" + s.settings["server_uid"]
	}
	return s.settings["server_uuid"]
}

// binlogStatus is the row of file, offset, binlog-do-db and binlog-ignore-db.
func (s *server) binlogStatus(ctx context.Context) ([]string, error) {
	query := "SHOW BINARY LOG STATUS"
	if order, err := mysql.CompareServerVersions(s.settings["version"], "8.2.0-0"); s.isMariaDB() || err != nil || order < 0 {
		query = "SHOW MASTER STATUS"
	}
	rows, err := queryText(ctx, s.conn, query)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, errors.New(binlogOff)
	}
	return rows[0], nil
}

// binlogEnd is where the server will write next. The last transactions before it may not be visible yet.
func (s *server) binlogEnd(ctx context.Context) (mysql.Position, error) {
	status, err := s.binlogStatus(ctx)
	if err != nil {
		return mysql.Position{}, err
	}
	return parsePlace(status[0], status[1])
}

func parsePlace(file, offset string) (mysql.Position, error) {
	number, err := strconv.ParseUint(offset, 10, 64)
	return mysql.Position{Name: file, Pos: uint32(number)}, err // events, too, count in 32 bits
}

// Head returns the end of the binlog: it covers every transaction whose COMMIT has returned.
func (s *Source) Head(ctx context.Context) (Position, error) {
	return withServer(ctx, s, func(srv *server) (Position, error) { return srv.head(ctx) })
}

func (s *server) head(ctx context.Context) (Position, error) {
	head := Position{Server: s.identity()}
	if s.isMariaDB() || s.settings["gtid_mode"] == "ON" {
		query := "SELECT @@GLOBAL.gtid_executed"
		if s.isMariaDB() {
			query = "SELECT @@GLOBAL.gtid_binlog_pos"
		}
		if err := s.conn.QueryRowContext(ctx, query).Scan(&head.GTIDs); err != nil {
			return Position{}, err
		}
		head.GTIDs = strings.ReplaceAll(head.GTIDs, "\n", "")
	}
	end, err := s.binlogEnd(ctx)
	head.File, head.Offset = end.Name, end.Pos
	return head, err
}

// settleTimeout bounds the wait for commits in flight, which a very busy server always has.
const settleTimeout = 500 * time.Millisecond

// settledHead returns the end of the binlog once what lies before it is visible to SELECT, and in
// its GTIDs: a transaction reaches the binlog first, then the tables, then gtid_executed.
func (s *server) settledHead(ctx context.Context) (head Position, settled bool, err error) {
	if head, err = s.head(ctx); err != nil {
		return head, false, err
	}
	for start := time.Now(); !settled && time.Since(start) < settleTimeout; {
		if settled, err = s.hasCommitted(ctx, head.place()); err != nil {
			return head, false, err
		}
	}
	if !s.isMariaDB() && s.settings["gtid_mode"] == "ON" {
		later, err := s.head(ctx)
		head.GTIDs = later.GTIDs
		return head, settled, err
	}
	return head, settled, nil
}

// hasCommitted reports whether all that the server had logged up to place is surely committed.
func (s *server) hasCommitted(ctx context.Context, place mysql.Position) (bool, error) {
	switch {
	case s.isMariaDB():
		status, err := queryPairs(ctx, s.conn, `SHOW STATUS LIKE 'Binlog\_snapshot\_%'`)
		if err != nil {
			return false, err
		}
		committed, err := parsePlace(status["Binlog_snapshot_file"], status["Binlog_snapshot_position"])
		return committed.Compare(place) >= 0, err
	case s.settings["gtid_mode"] == "ON":
		var inFlight string
		err := s.conn.QueryRowContext(ctx, "SELECT @@GLOBAL.gtid_owned").Scan(&inFlight)
		return inFlight == "", err
	default:
		var name, inFlight string
		err := s.conn.QueryRowContext(ctx, "SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'").Scan(&name, &inFlight)
		return inFlight == "0", err
	}
}

// A loggedEvent is a row of SHOW BINLOG EVENTS, which tells what canal keeps to itself.
type loggedEvent struct {
	kind, info string
	end        uint32
}

func (s *server) eventsAt(ctx context.Context, place mysql.Position, count int) ([]loggedEvent, error) {
	rows, err := queryText(ctx, s.conn, "SHOW BINLOG EVENTS IN ? FROM ? LIMIT ?", place.Name, place.Pos, count)
	if err != nil {
		return nil, err
	}
	events := make([]loggedEvent, len(rows))
	for i, row := range rows {
		end, err := parsePlace(row[0], row[4])
		if err != nil {
			return nil, err
		}
		events[i] = loggedEvent{kind: row[2], info: row[5], end: end.Pos}
	}
	return events, nil
}
