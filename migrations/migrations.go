// Package migrations creates and upgrades rulecast's tables.
//
// Up may run any number of times, also at once from several machines, and again after it was cut
// short. The number of the newest migration is the format version of everything stored in MySQL.
package migrations

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"slices"

	"github.com/go-sql-driver/mysql"
	"github.com/pressly/goose/v3"

	"rulecast/internal/mysqlconn"
)

//go:embed *.sql
var files embed.FS

// Version is the format of the tables that this build reads and writes.
const Version = 3

const (
	versionTable = "rule_migrations"

	errNoSuchTable = 1146
)

// ErrFormat means that the database is not at Version.
var ErrFormat = errors.New("wrong table format")

// A Result says what Up did.
type Result struct {
	// From is the format version that Up found: 0 in a new database, Version if nothing was to do.
	From int64
	// NoTriggers says why the server refused the triggers, and how to allow them. It is nil if
	// they are in place. Without them authors are not recorded, and all else works.
	NoTriggers error
}

// Up brings the DSN's database to Version, and installs the triggers where the server allows.
func Up(ctx context.Context, dsn string) (Result, error) {
	config, err := mysqlconn.Parse(dsn)
	if err != nil {
		return Result{}, err
	}
	config.ReadTimeout = 0                  // DDL, and waiting for another migration, may take long
	config.Collation = "utf8mb4_general_ci" // for the views' literals: two binary collations cannot be compared
	db, err := mysqlconn.Open(config)
	if err != nil {
		return Result{}, err
	}
	defer db.Close()

	// The lock lasts as long as its connection, so a migration that dies frees it.
	guard, err := db.Conn(ctx)
	if err != nil {
		return Result{}, mysqlconn.ConnectError(err)
	}
	defer guard.Close()
	var locked bool
	if err := guard.QueryRowContext(ctx, "SELECT GET_LOCK('rulecast.migrate', 600)").Scan(&locked); err != nil {
		return Result{}, fmt.Errorf("wait for other migrations: %w", err)
	}
	if !locked {
		return Result{}, errors.New("another rulecast migrate has been running on this server for ten minutes: let it end, then try again")
	}
	return up(ctx, db)
}

func up(ctx context.Context, db *sql.DB) (Result, error) {
	from, err := storedVersion(ctx, db)
	if err != nil {
		return Result{}, err
	}
	if from > Version {
		return Result{}, formatError(from)
	}
	if from == 0 {
		if err := checkNamesFree(ctx, db); err != nil {
			return Result{}, err
		}
	}
	provider, err := goose.NewProvider(goose.DialectMySQL, db, files, goose.WithTableName(versionTable))
	if err != nil {
		return Result{}, err
	}
	if _, err := provider.Up(ctx); err != nil {
		return Result{}, fmt.Errorf("migrate: %w", err)
	}
	err = installTriggers(ctx, db)
	if errors.Is(err, errTriggersRefused) {
		return Result{From: from, NoTriggers: err}, nil
	}
	return Result{From: from}, err
}

// checkNamesFree refuses to adopt another application's table that has one of our plain names.
func checkNamesFree(ctx context.Context, db *sql.DB) error {
	var foreign string
	err := db.QueryRowContext(ctx, `
		SELECT table_name FROM information_schema.columns
		WHERE table_schema = DATABASE() AND table_name IN ('rules', 'lists', 'lookups')
		GROUP BY table_name
		HAVING SUM(column_name IN ('must_not_match', 'list', 'event_field')) = 0`).Scan(&foreign)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("list tables: %w", err)
	}
	return fmt.Errorf("this database has a table %q that is not rulecast's: give rulecast a database of its own", foreign)
}

// Check returns an ErrFormat that names the fix, unless the database is at Version. It only reads.
func Check(ctx context.Context, db *sql.DB) error {
	version, err := storedVersion(ctx, db)
	if err != nil || version == Version {
		return err
	}
	return formatError(version)
}

func storedVersion(ctx context.Context, db *sql.DB) (int64, error) {
	var version int64
	err := db.QueryRowContext(ctx, "SELECT COALESCE(MAX(version_id), 0) FROM "+versionTable).Scan(&version)
	if err != nil && !hasCode(err, errNoSuchTable) {
		return 0, fmt.Errorf("read the tables' format version: %w", err)
	}
	return version, nil
}

func formatError(found int64) error {
	switch {
	case found == 0:
		return fmt.Errorf("%w: this database is not migrated: run rulecast migrate", ErrFormat)
	case found < Version:
		return fmt.Errorf("%w: the database has version %d, and this rulecast needs %d: run rulecast migrate", ErrFormat, found, Version)
	default:
		return fmt.Errorf("%w: the database has version %d, newer than this rulecast's %d: upgrade rulecast", ErrFormat, found, Version)
	}
}

func hasCode(err error, codes ...uint16) bool {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains(codes, refusal.Number)
}
