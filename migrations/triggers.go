package migrations

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"
)

// Triggers are no numbered migration, because a server may refuse them today and allow them later.

const (
	errTableAccess    = 1142
	errNeedsPrivilege = 1227
	errNeedsSuper     = 1419
)

var errTriggersRefused = errors.New("the server does not allow triggers, so authors will not be recorded and only grants protect the history")

const (
	// sign puts the account into the binlog, which names none itself. The server logs a row only
	// if it changes, so a statement of a million rows adds few events. SYSDATE is there because a
	// session can freeze NOW. Each connection has its own slot, so writers do not wait for each other.
	sign = `INSERT INTO rule_authors VALUES (CONNECTION_ID() % 65536, USER(), NOW(6), SYSDATE(4))
		ON DUPLICATE KEY UPDATE author = USER(), statement_at = NOW(6), written_at = SYSDATE(4)`
	// countersign stops an account that may write rule_authors from giving another's name.
	countersign = `SET NEW.author = USER()`
	refuse      = `SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'the rule history is append-only'`
)

type trigger struct{ table, timing, event, body string }

func (t trigger) name() string { return "rulecast_" + t.table + "_" + strings.ToLower(t.event) }

var triggers = []trigger{
	{"rule_authors", "BEFORE", "INSERT", countersign},
	{"rule_authors", "BEFORE", "UPDATE", countersign},
	{"rules", "AFTER", "INSERT", sign},
	{"rules", "AFTER", "UPDATE", sign},
	{"rules", "AFTER", "DELETE", sign},
	{"lists", "AFTER", "INSERT", sign},
	{"lists", "AFTER", "UPDATE", sign},
	{"lists", "AFTER", "DELETE", sign},
	{"lookups", "AFTER", "INSERT", sign},
	{"lookups", "AFTER", "UPDATE", sign},
	{"lookups", "AFTER", "DELETE", sign},
	{"rule_batches", "BEFORE", "UPDATE", refuse},
	{"rule_batches", "BEFORE", "DELETE", refuse},
	{"rule_log", "BEFORE", "UPDATE", refuse},
	{"rule_log", "BEFORE", "DELETE", refuse},
}

// MissingTriggers counts the triggers that Up would create. To an account without the TRIGGER grant, all are missing.
func MissingTriggers(ctx context.Context, db *sql.DB) (int, error) {
	missing, err := missingTriggers(ctx, db)
	return len(missing), err
}

func missingTriggers(ctx context.Context, db *sql.DB) ([]trigger, error) {
	var present []string
	err := sqlx.NewDb(db, "mysql").SelectContext(ctx, &present, `
		SELECT CONCAT(trigger_name, ' on ', event_object_table) FROM information_schema.triggers
		WHERE trigger_schema = DATABASE()`)
	if err != nil {
		return nil, fmt.Errorf("list triggers: %w", err)
	}
	return slices.DeleteFunc(slices.Clone(triggers), func(t trigger) bool { return slices.Contains(present, t.name()+" on "+t.table) }), nil
}

// installTriggers creates the triggers that are missing, as they are after a table swap.
func installTriggers(ctx context.Context, db *sql.DB) error {
	missing, err := missingTriggers(ctx, db)
	if err != nil {
		return err
	}
	for _, t := range missing {
		// A table that was swapped out has taken the trigger, and so its name, along.
		_, err := db.ExecContext(ctx, "DROP TRIGGER IF EXISTS "+t.name())
		if err == nil {
			_, err = db.ExecContext(ctx, fmt.Sprintf("CREATE TRIGGER %s %s %s ON %s FOR EACH ROW %s", t.name(), t.timing, t.event, t.table, t.body))
		}
		if hasCode(err, errTableAccess, errNeedsPrivilege, errNeedsSuper) {
			return fmt.Errorf("%w: grant TRIGGER, run SET GLOBAL log_bin_trust_function_creators = ON, and migrate again (%w)", errTriggersRefused, err)
		}
		if err != nil {
			return fmt.Errorf("create trigger %s: %w", t.name(), err)
		}
	}
	return nil
}
