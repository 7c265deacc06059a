package change

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jmoiron/sqlx"

	"rulecast/internal/mysqlconn"
)

const (
	lockSeconds = 30

	errLockTimeout     = 1205
	errDeadlock        = 1213
	errPartialRollback = 1196
)

// A transaction is one connection, which takes one statement at a time.
type transaction struct {
	db   *sqlx.DB
	conn *sqlx.Conn

	// As the session began:
	sqlMode, timeZone string
	began             time.Time // by the server's clock
}

// open leaves to the server and the DSN how SQL is read, as they would for any other client.
func open(dsn string) (*sql.DB, error) {
	given, err := mysql.ParseDSN(dsn)
	if err != nil {
		return nil, err
	}
	config, err := mysqlconn.Parse(dsn)
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"sql_mode", "time_zone"} {
		if delete(config.Params, name); given.Params[name] != "" {
			config.Params[name] = given.Params[name]
		}
	}
	config.MultiStatements, config.ClientFoundRows = false, false
	config.ReadTimeout = 0 // a statement may change millions of rows
	return mysqlconn.Open(config)
}

func connect(ctx context.Context, dsn string) (*transaction, error) {
	db, err := open(dsn)
	if err != nil {
		return nil, err
	}
	tx := &transaction{db: sqlx.NewDb(db, "mysql")}
	if tx.conn, err = tx.db.Connx(ctx); err != nil {
		return nil, errors.Join(mysqlconn.ConnectError(err), tx.db.Close())
	}
	var now int64
	err = tx.conn.QueryRowContext(ctx, "SELECT @@sql_mode, @@time_zone, UNIX_TIMESTAMP()").Scan(&tx.sqlMode, &tx.timeZone, &now)
	if err != nil {
		return nil, errors.Join(err, tx.close(ctx))
	}
	tx.began = time.Unix(now, 0)
	return tx, nil
}

// begin takes no view of the tables yet: the first read does. With lockRules, others cannot change
// a rule or lookup until the end, so that the verdict still holds at the commit.
func (tx *transaction) begin(ctx context.Context, lockRules bool) error {
	statements := []string{
		fmt.Sprint("SET innodb_lock_wait_timeout = ", lockSeconds), "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION",
	}
	if lockRules {
		// Two can lock an empty table at once, and would then deadlock. So they take turns.
		var turn bool
		err := tx.conn.GetContext(ctx, &turn, "SELECT GET_LOCK(CONCAT('rulecast.change.', CRC32(DATABASE())), ?)", lockSeconds)
		if err != nil {
			return err
		}
		if !turn {
			return fmt.Errorf("another apply or rollback has been running for %d seconds: let it end, then try again", lockSeconds)
		}
		statements = append(statements, "SELECT COUNT(*) FROM rules USE INDEX () FOR UPDATE", "SELECT COUNT(*) FROM lookups USE INDEX () FOR UPDATE")
	}
	for _, statement := range statements {
		if _, err := tx.conn.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// interpret sets how statements are read, which reading the tables has changed.
func (tx *transaction) interpret(ctx context.Context, timeZone string) error {
	_, err := tx.conn.ExecContext(ctx, "SET time_zone = ?, sql_mode = CONCAT_WS(',', NULLIF(?, ''), 'STRICT_ALL_TABLES')", timeZone, tx.sqlMode)
	return err
}

func (tx *transaction) commit(ctx context.Context) error {
	if _, err := tx.conn.ExecContext(context.WithoutCancel(ctx), "COMMIT"); err != nil {
		return fmt.Errorf("the commit may or may not have happened: see rulecast history (%w)", err)
	}
	return nil
}

// close rolls back what is not committed. If the link is broken, the server does.
func (tx *transaction) close(ctx context.Context) error {
	defer tx.db.Close()
	defer tx.conn.Close()
	var (
		level, text string
		code        int
	)
	if _, err := tx.conn.ExecContext(ctx, "ROLLBACK"); err == nil &&
		tx.conn.QueryRowContext(ctx, "SHOW WARNINGS LIMIT 1").Scan(&level, &code, &text) == nil && code == errPartialRollback {
		return errors.New("through a view, trigger or function, the statements wrote to a table without transactions, and that part stays")
	}
	return nil
}

// explainLocks adds the cure to an error that comes of another's transaction.
func explainLocks(err error) error {
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok && (refusal.Number == errLockTimeout || refusal.Number == errDeadlock) {
		return fmt.Errorf("%w: someone has uncommitted changes to these tables (see information_schema.innodb_trx): try again once they end", err)
	}
	return err
}
