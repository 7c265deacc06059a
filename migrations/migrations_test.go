package migrations_test

import (
	"database/sql"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"rulecast/integration/servers/servertest"
	"rulecast/migrations"
)

func migrated(t *testing.T) *servertest.Database {
	t.Helper()
	db := servertest.NewDatabase(t)
	result, err := migrations.Up(t.Context(), db.DSN)
	require.NoError(t, err)
	require.NoError(t, result.NoTriggers)
	return db
}

// account returns the name and DSN of a new account with these privileges on the database.
func account(db *servertest.Database, privileges string) (name, dsn string) {
	config := db.Server.Config(db.Name)
	config.User, config.Passwd = servertest.Name("user"), "secret"
	db.MustExec(fmt.Sprintf("CREATE USER %[1]s IDENTIFIED BY 'secret'; GRANT %[2]s ON %[3]s.* TO %[1]s", config.User, privileges, db.Name))
	return config.User, config.FormatDSN()
}

func TestManyAtOnceMigrateOnce(t *testing.T) {
	db := servertest.NewDatabase(t)
	results := make([]migrations.Result, 4)
	var group errgroup.Group
	for i := range results {
		group.Go(func() (err error) {
			results[i], err = migrations.Up(t.Context(), db.DSN)
			return err
		})
	}
	require.NoError(t, group.Wait())

	done := migrations.Result{From: migrations.Version}
	assert.ElementsMatch(t, []migrations.Result{{From: 0}, done, done, done}, results)
	require.NoError(t, migrations.Check(t.Context(), db.DB))
	for _, view := range []string{"rule_changes", "rule_held", "rule_versions", "rule_status", "rule_instances"} {
		assert.Equal(t, []string{"0"}, db.Strings("SELECT COUNT(*) FROM "+view))
	}
}

func TestAMigrationCutShortIsFinished(t *testing.T) {
	db := migrated(t)
	db.MustExec("INSERT INTO rules (id, expr) VALUES ('kept', 'TRUE'); DELETE FROM rule_migrations WHERE version_id > 0; DROP TABLE rule_heads")

	_, err := migrations.Up(t.Context(), db.DSN)
	require.NoError(t, err)
	assert.Equal(t, []string{"kept"}, db.Strings("SELECT id FROM rules"))
	assert.Empty(t, db.Strings("SELECT row_key FROM rule_heads"))
}

func TestOtherFormatsAreNamed(t *testing.T) {
	assert.ErrorContains(t, migrations.Check(t.Context(), servertest.NewDatabase(t).DB), "not migrated: run rulecast migrate")

	db := migrated(t)
	db.MustExec("DELETE FROM rule_migrations WHERE version_id > 1")
	assert.ErrorContains(t, migrations.Check(t.Context(), db.DB), "has version 1, and this rulecast needs")

	db.MustExec("INSERT INTO rule_migrations (version_id, is_applied) VALUES (99, TRUE)")
	assert.ErrorContains(t, migrations.Check(t.Context(), db.DB), "upgrade rulecast")
	_, err := migrations.Up(t.Context(), db.DSN)
	assert.ErrorIs(t, err, migrations.ErrFormat)
}

func TestAnotherApplicationsTableIsLeftAlone(t *testing.T) {
	db := servertest.NewDatabase(t)
	db.MustExec("CREATE TABLE lists (id INT, title TEXT)")
	_, err := migrations.Up(t.Context(), db.DSN)
	assert.ErrorContains(t, err, `table "lists" that is not rulecast's`)
	assert.Equal(t, []string{"lists"}, db.Strings("SHOW TABLES"))
}

func TestKeysCompareByteForByte(t *testing.T) {
	db := migrated(t)
	db.MustExec("INSERT INTO lists (list, value) VALUES ('l', 'a'), ('l', 'A'), ('l', 'a '), ('l', 'á')")
	assert.Equal(t, []string{"a"}, db.Strings("SELECT value FROM lists WHERE value = 'a'"))

	_, err := db.ExecContext(t.Context(), "INSERT INTO rules (id, expr, rollout_percent) VALUES ('r', 'TRUE', 100.01)")
	assert.ErrorContains(t, err, "rules")
}

func TestRefusedTriggersAreReportedAndInstalledLater(t *testing.T) {
	db := servertest.NewDatabase(t)
	_, dsn := account(db, "ALL")
	result, err := migrations.Up(t.Context(), dsn)
	require.NoError(t, err)
	assert.ErrorContains(t, result.NoTriggers, "log_bin_trust_function_creators")
	require.NoError(t, migrations.Check(t.Context(), db.DB))

	result, err = migrations.Up(t.Context(), db.DSN)
	require.NoError(t, err)
	require.NoError(t, result.NoTriggers)
	db.MustExec("INSERT INTO rules (id, expr) VALUES ('r', 'TRUE')")
	assert.Equal(t, []string{"root@localhost"}, db.Strings("SELECT author FROM rule_authors"))
}

func TestTriggersReturnAfterATableSwap(t *testing.T) {
	db := migrated(t)
	db.MustExec("CREATE TABLE fresh LIKE rules; RENAME TABLE rules TO old, fresh TO rules")
	_, err := migrations.Up(t.Context(), db.DSN)
	require.NoError(t, err)
	db.MustExec("INSERT INTO rules (id, expr) VALUES ('r', 'TRUE')")
	assert.Len(t, db.Strings("SELECT author FROM rule_authors"), 1)
}

func TestAnOperatorCannotSignWithAnotherName(t *testing.T) {
	db := migrated(t)
	name, dsn := account(db, "SELECT, INSERT, UPDATE, DELETE")
	operator, err := sql.Open("mysql", dsn)
	require.NoError(t, err)
	defer operator.Close()

	for _, statement := range []string{"INSERT INTO rule_authors VALUES (1, 'boss@hq', NOW(), NOW())", "UPDATE rule_authors SET author = 'boss@hq'"} {
		_, err = operator.ExecContext(t.Context(), statement)
		require.NoError(t, err)
		assert.Equal(t, []string{name}, db.Strings("SELECT SUBSTRING_INDEX(author, '@', 1) FROM rule_authors"))
	}
}

func TestTheHistoryIsAppendOnly(t *testing.T) {
	db := migrated(t)
	db.MustExec(`
		INSERT INTO rule_batches (id, status, source, gap, binlog_file, binlog_pos, resume_at) VALUES (1, 'applied', 'snapshot', FALSE, 'f', 4, '{}');
		INSERT INTO rule_log (batch_id, table_name, row_key, op, changed_in, outcome) VALUES (1, 'rules', 'r', 'delete', 1, 'applied')`)
	for _, statement := range []string{
		"UPDATE rule_batches SET author = 'other'", "DELETE FROM rule_batches",
		"UPDATE rule_changes SET op = 'insert'", "DELETE FROM rule_changes",
	} {
		_, err := db.ExecContext(t.Context(), statement)
		assert.ErrorContains(t, err, "append-only", statement)
	}
}

func TestViewsCanBeFilteredUnderAnyClientsCollation(t *testing.T) {
	db := migrated(t)
	db.SetMaxOpenConns(1)
	filters := db.Strings(`
		SELECT CONCAT(table_name, ' WHERE ', column_name) FROM information_schema.columns JOIN information_schema.views USING (table_schema, table_name)
		WHERE table_schema = DATABASE() AND collation_name IS NOT NULL`)
	require.Contains(t, filters, "rule_status WHERE state")
	for _, names := range []string{"utf8mb4", "utf8mb4 COLLATE utf8mb4_general_ci", "utf8mb4 COLLATE utf8mb4_unicode_ci", "utf8mb3", "latin1"} {
		db.MustExec("SET NAMES " + names + "; SET @text = 'live'")
		for _, filter := range filters {
			for _, test := range []string{" = 'live'", " IN ('live', 'held')", " LIKE 'l%'", " = @text"} {
				_, err := db.ExecContext(t.Context(), "SELECT 1 FROM "+filter+test)
				assert.NoError(t, err, "%s%s, with %s", filter, test, names)
			}
		}
	}
}
