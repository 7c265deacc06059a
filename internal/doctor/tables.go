package doctor

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"

	"rulecast/migrations"
	"rulecast/ruleset/history"
)

// checkTables finds what has been done to the tables since they were migrated.
func checkTables(ctx context.Context, db *sqlx.DB) error {
	for _, name := range []string{"rules", "lists", "lookups", "rule_status", "rule_versions", "rule_changes", "rule_held", "rule_instances"} {
		if _, err := db.ExecContext(ctx, "SELECT * FROM "+name+" LIMIT 0"); history.IsDenied(err) {
			return grantError(ctx, db, "the account may not read "+name, []grant{{"SELECT", "*"}})
		} else if err != nil {
			return fmt.Errorf("%w: create %s again, as rulecast migrate makes it in an empty database", err, name)
		}
	}
	var other []string
	err := db.SelectContext(ctx, &other, `
		SELECT table_name FROM information_schema.tables
		WHERE table_schema = DATABASE() AND table_name IN ('rules', 'lists', 'lookups', 'rule_batches', 'rule_log', 'rule_heads') AND engine <> 'InnoDB'`)
	if other != nil {
		return fmt.Errorf("%[1]s is no InnoDB table, so its changes need not be whole transactions: run ALTER TABLE %[1]s ENGINE = InnoDB", other[0])
	}
	return err
}

type grant struct{ privileges, table string }

// writes are what an instance does to its tables. Any column serves to ask about an UPDATE.
var writes = []struct {
	grant
	column string
}{
	{grant{"INSERT", "rule_batches"}, ""},
	{grant{"INSERT", "rule_log"}, ""},
	{grant{"INSERT, UPDATE, DELETE", "rule_heads"}, "held"},
	{grant{"INSERT, UPDATE", "rule_position"}, "batch_id"},
	{grant{"INSERT, UPDATE, DELETE", "rule_stats"}, "hits"},
	{grant{"INSERT, UPDATE", "rule_sightings"}, "seen"},
	{grant{"INSERT, UPDATE, DELETE", "rule_heartbeats"}, "batch"},
}

// checkGrants has the server prepare each write, which it checks but does not run. So roles and wildcards count.
func checkGrants(ctx context.Context, db *sqlx.DB) error {
	var missing []grant
	for _, w := range writes {
		statements := map[string]string{
			"INSERT": "INSERT INTO " + w.table + " VALUES ()",
			"UPDATE": "UPDATE " + w.table + " SET " + w.column + " = 0",
			"DELETE": "DELETE FROM " + w.table,
		}
		for privilege := range strings.SplitSeq(w.privileges, ", ") {
			prepared, err := db.PrepareContext(ctx, statements[privilege])
			if history.IsDenied(err) {
				missing = append(missing, w.grant)
				break
			}
			if err == nil {
				err = prepared.Close()
			}
			if err != nil {
				return err
			}
		}
	}
	if missing == nil {
		return nil
	}
	return grantError(ctx, db, "the account may not write the history", missing)
}

// grantError ends with statements that can be pasted.
func grantError(ctx context.Context, db *sqlx.DB, problem string, grants []grant) error {
	var account, database string
	if err := db.QueryRowContext(ctx, "SELECT CURRENT_USER(), DATABASE()").Scan(&account, &database); err != nil {
		return err
	}
	quote := func(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }
	at := strings.LastIndexByte(account, '@')
	lines := []string{problem + ": run"}
	for _, g := range grants {
		lines = append(lines, fmt.Sprintf("GRANT %s ON %s.%s TO %s@%s;", g.privileges, quote(database), g.table, quote(account[:at]), quote(account[at+1:])))
	}
	return errors.New(strings.Join(lines, "\n"))
}

var seesTriggers = regexp.MustCompile(`^GRANT .*(ALL PRIVILEGES|TRIGGER).* ON `)

// triggers goes by the newest batch if the account has no grant that shows them.
func (d *Doctor) triggers(ctx context.Context, db *sqlx.DB) {
	const fix = "run rulecast migrate with an account that may create triggers"
	var grants []string
	if err := db.SelectContext(ctx, &grants, "SHOW GRANTS"); err != nil {
		d.tell("", err)
		return
	}
	if slices.ContainsFunc(grants, seesTriggers.MatchString) {
		if missing, err := migrations.MissingTriggers(ctx, db.DB); missing > 0 {
			d.warn("triggers are missing, so authors may go unrecorded, and only grants protect the history: " + fix)
		} else {
			d.tell("the triggers that record authors are in place", err)
		}
		return
	}
	var author sql.NullString
	switch err := db.GetContext(ctx, &author, "SELECT author FROM rule_batches WHERE source = 'binlog' ORDER BY id DESC LIMIT 1"); {
	case errors.Is(err, sql.ErrNoRows):
		d.write("skip", "this account cannot see the triggers that record authors, and no batch shows yet whether they work")
	case err == nil && !author.Valid:
		d.warn("the last change has no author, so the triggers were missing: " + fix)
	default:
		d.tell("authors are recorded", err)
	}
}
