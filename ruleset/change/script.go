package change

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"

	"rulecast/ruleset/audit"
	"rulecast/ruleset/feed"
	"rulecast/ruleset/ledger"
)

// A Script is an Edit in SQL. It runs in the time zone and sql_mode that any other client would
// have, except that a value which does not fit is always an error.
type Script struct {
	Name string // for errors
	Text string

	statements []statement
}

func (s *Script) prepare(ctx context.Context, tx *transaction, _ *audit.Reader) (r reach, err error) {
	if s.statements, err = split(s.Text, !strings.Contains(tx.sqlMode, "NO_BACKSLASH_ESCAPES")); err != nil {
		return r, fmt.Errorf("%s: %w", s.Name, err)
	}
	tables, err := s.written(ctx, tx)
	for _, table := range tables {
		if table.Transactions == "NO" {
			return r, fmt.Errorf("%s: %s.%s is a %s table, whose changes cannot be rolled back: run ALTER TABLE … ENGINE = InnoDB, or use the mysql client",
				s.Name, table.Schema, table.Name, table.Engine)
		}
		ours := table.Local && slices.Contains(ledger.Tables, ledger.Table(table.Name))
		r.rules = r.rules || ours && ledger.Table(table.Name) != ledger.Lists
		r.otherTables = r.otherTables || !ours
	}
	return r, err
}

type writtenTable struct {
	Schema       string `db:"schema_name"`
	Name         string `db:"name"`
	Engine       string `db:"engine_name"`
	Transactions string `db:"transactions"`
	Local        bool   `db:"is_local"`
}

// written returns the tables that the statements may write. Those they are joined with are among them.
func (s *Script) written(ctx context.Context, tx *transaction) (tables []writtenTable, err error) {
	distinct := map[string]bool{}
	for _, st := range s.statements {
		for _, word := range st.head {
			distinct[word] = true
		}
	}
	words := slices.Collect(maps.Keys(distinct))
	query, args, err := sqlx.In(`
		SELECT t.table_schema AS schema_name, t.table_name AS name, t.table_schema = DATABASE() AS is_local,
			COALESCE(t.engine, '') AS engine_name, COALESCE(e.transactions, '') AS transactions
		FROM information_schema.tables t LEFT JOIN information_schema.engines e ON e.engine = t.engine
		WHERE t.table_name IN (?) AND (t.table_schema = DATABASE() OR t.table_schema IN (?))`, words, words)
	if err == nil {
		err = tx.conn.SelectContext(ctx, &tables, query, args...)
	}
	return tables, err
}

func (s *Script) run(ctx context.Context, tx *transaction, _ *feed.Draft) error {
	if err := tx.interpret(ctx, tx.timeZone); err != nil {
		return err
	}
	var idle []int
	for _, st := range s.statements {
		result, err := tx.conn.ExecContext(ctx, st.text)
		if err != nil {
			return fmt.Errorf("%s: line %d: %w", s.Name, st.line, err)
		}
		if rows, err := result.RowsAffected(); err == nil && rows == 0 {
			idle = append(idle, st.line)
		}
	}
	if idle != nil {
		slog.Warn("some statements change no row", "file", s.Name, "statements", len(idle), "first_on_line", idle[0])
	}
	return nil
}

func (s *Script) advice() string { return "" }
