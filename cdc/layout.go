package cdc

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/go-mysql-org/go-mysql/mysql"
)

var (
	// ErrNoTable marks a table that does not exist, or that the server refuses to read however often it is asked.
	ErrNoTable = errors.New("cannot read table")
	// ErrLocked marks a table that another session keeps locked.
	ErrLocked = errors.New("is locked")
)

// passingErrors are the server's own troubles, which say nothing of a table.
var passingErrors = []uint16{
	mysql.ER_OUTOFMEMORY, mysql.ER_OUT_OF_RESOURCES, mysql.ER_SERVER_SHUTDOWN, mysql.ER_USER_LIMIT_REACHED,
	mysql.ER_NET_ERROR_ON_WRITE, mysql.ER_NET_WRITE_INTERRUPTED, mysql.ER_LOCK_DEADLOCK, mysql.ER_QUERY_INTERRUPTED,
	mysql.ER_TABLE_DEF_CHANGED, errSessionKilled, errConnectionKilled, errIdleTooLong,
}

const (
	errConnectionKilled = 1927 // MariaDB's
	errSessionKilled    = 3169
	errIdleTooLong      = 4031
)

// A layout is a table's columns at one time.
type layout struct {
	names   []string
	columns []column
	digest  uint64
}

// A column is what it takes to bring values into the normal form. The binlog tells none of it by default.
type column struct {
	kind     kind
	dataType string
	charset  string   // of text
	unsigned bool     // of integers
	scale    int32    // of DECIMAL
	width    int      // of fixed-size bytes, whose trailing zeros the binlog drops
	labels   []string // of ENUM and SET
}

type kind uint8

const (
	kindBinary kind = iota
	kindInteger
	kindDecimal
	kindFloat
	kindDouble
	kindText
	kindEnum
	kindSet
	kindTemporal
	kindTimestamp
	kindJSON     // MySQL's, which is stored parsed
	kindJSONText // MariaDB's, which is text with a check
	kindAddress  // MariaDB's INET4, INET6 and UUID, which are bytes in the binlog
)

// kinds maps data types that are neither text nor binary strings.
var kinds = map[string]kind{
	"tinyint": kindInteger, "smallint": kindInteger, "mediumint": kindInteger, "int": kindInteger, "bigint": kindInteger,
	"bit": kindInteger, "year": kindInteger, "decimal": kindDecimal, "float": kindFloat, "double": kindDouble,
	"enum": kindEnum, "set": kindSet, "json": kindJSON,
	"date": kindTemporal, "time": kindTemporal, "datetime": kindTemporal, "timestamp": kindTimestamp,
	"inet4": kindAddress, "inet6": kindAddress, "uuid": kindAddress,
}

var addressWidths = map[string]int{"inet4": 4, "inet6": 16, "uuid": 16}

// Columns returns the names of a table's columns.
func (s *Source) Columns(ctx context.Context, table Table) ([]string, error) {
	return withServer(ctx, s, func(srv *server) ([]string, error) {
		l, err := srv.layout(ctx, table)
		return l.names, err
	})
}

// layout waits for DDL under way. Inside a transaction, the layout then holds until its end.
func (s *server) layout(ctx context.Context, table Table) (l layout, err error) {
	if _, err := s.conn.ExecContext(ctx, "SELECT * FROM "+table.quoted()+" LIMIT 0"); err != nil {
		return l, s.explainTableError(ctx, table, err)
	}
	rows, err := queryText(ctx, s.conn, `
		SELECT column_name, data_type, column_type, character_set_name, numeric_scale, character_octet_length
		FROM information_schema.columns WHERE table_schema = ? AND table_name = ? ORDER BY ordinal_position`,
		table.Schema, table.Name)
	if err != nil {
		return l, err
	}
	if len(rows) == 0 {
		return l, fmt.Errorf("%w %s: it has just been dropped", ErrNoTable, table)
	}
	definition := ""
	if s.isMariaDB() {
		created, err := queryText(ctx, s.conn, "SHOW CREATE TABLE "+table.quoted())
		if err != nil {
			return l, s.explainTableError(ctx, table, err)
		}
		definition = created[0][1]
	}
	for _, row := range rows {
		c := newColumn(row[1], row[2], row[3], row[4], row[5])
		if c.kind == kindText && strings.Contains(definition, "CHECK (json_valid("+quote(row[0])+"))") {
			c.kind = kindJSONText
		}
		l.names, l.columns = append(l.names, row[0]), append(l.columns, c)
	}
	l.digest = xxhash.Sum64String(fmt.Sprint(l.names, l.columns))
	s.layouts.Store(table, l.digest)
	return l, nil
}

// outdated reports whether the table has had another layout when it was last read.
func (s *server) outdated(table Table, l *layout) bool {
	latest, _ := s.layouts.Load(table)
	return latest != l.digest
}

func (s *server) explainTableError(ctx context.Context, table Table, err error) error {
	switch errorCode(err) {
	case mysql.ER_NO_SUCH_TABLE, mysql.ER_BAD_DB_ERROR, mysql.ER_WRONG_TABLE_NAME, mysql.ER_WRONG_DB_NAME,
		mysql.ER_TOO_LONG_IDENT, mysql.ER_NO_DB_ERROR, mysql.ER_UNKNOWN_TABLE, mysql.ER_VIEW_INVALID:
		return fmt.Errorf("%w %s: it does not exist", ErrNoTable, table)
	case mysql.ER_TABLEACCESS_DENIED_ERROR, mysql.ER_COLUMNACCESS_DENIED_ERROR, mysql.ER_DBACCESS_DENIED_ERROR:
		account, err := s.account(ctx)
		if err != nil {
			return err
		}
		return fmt.Errorf("%w %s: if it exists, run GRANT SELECT ON %s TO %s", ErrNoTable, table, table.quoted(), account)
	case mysql.ER_LOCK_WAIT_TIMEOUT:
		return fmt.Errorf("%s %w: %w", table, ErrLocked, err)
	}
	if code := errorCode(err); code != 0 && !slices.Contains(passingErrors, code) {
		return fmt.Errorf("%w %s: %w", ErrNoTable, table, err)
	}
	return fmt.Errorf("reading %s: %w", table, err)
}

var (
	quotedLabel  = regexp.MustCompile(`'((?:[^']|'')*)'`)
	labelEscapes = strings.NewReplacer("''", "'", `\\`, `\`, `\n`, "\n", `\r`, "\r", `\0`, "\x00")
)

func newColumn(dataType, columnType, charset, scale, octets string) column {
	c := column{dataType: dataType, kind: kinds[dataType]}
	switch c.kind {
	case kindBinary:
		if charset != "" && charset != "binary" {
			c.kind, c.charset = kindText, charset
		} else if dataType == "binary" {
			c.width, _ = strconv.Atoi(octets)
		}
	case kindInteger:
		c.unsigned = dataType == "bit" || strings.Contains(columnType, "unsigned")
	case kindDecimal:
		digits, _ := strconv.ParseInt(scale, 10, 32)
		c.scale = int32(digits)
	case kindEnum, kindSet:
		for _, match := range quotedLabel.FindAllStringSubmatch(columnType, -1) {
			c.labels = append(c.labels, labelEscapes.Replace(match[1]))
		}
	case kindAddress:
		c.width = addressWidths[dataType]
	default:
	}
	return c
}

// selectAll is the query whose text appendNormal takes. Adding zero turns BIT into a number, drops
// ZEROFILL's padding, and has FLOAT printed with all its digits.
func (l layout) selectAll(table Table) string {
	terms := make([]string, len(l.columns))
	for i, c := range l.columns {
		terms[i] = quote(l.names[i])
		switch c.kind {
		case kindInteger, kindDecimal:
			terms[i] += "+0"
		case kindFloat, kindDouble:
			terms[i] += "+0e0"
		default:
		}
	}
	return "SELECT " + strings.Join(terms, ", ") + " FROM " + table.quoted()
}
