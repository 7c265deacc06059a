package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jmoiron/sqlx"

	"rulecast/cdc"
	"rulecast/internal/console"
	"rulecast/migrations"
	"rulecast/ruleset"
	"rulecast/ruleset/audit"
	"rulecast/ruleset/feed"
	"rulecast/ruleset/history"
)

// MySQLOptions are those that `run` will get.
type MySQLOptions struct {
	Load       feed.LoadOptions
	ServerID   uint32 // 0: not checked
	HasMaskKey bool
}

// MySQL checks the settings, the tables, the grants and the rules. It stops where the rest would only repeat a failure.
func (d *Doctor) MySQL(ctx context.Context, o MySQLOptions) {
	d.begin("MySQL")
	db, err := history.Open(o.Load.DSN)
	if err != nil {
		d.tell("", err)
		return
	}
	defer db.Close()
	if !d.binlog(ctx, db, o.Load.DSN) {
		return
	}
	d.settings(ctx, db)
	if err := migrations.Check(ctx, db.DB); err != nil {
		if history.IsDenied(err) {
			err = grantError(ctx, db, err.Error(), []grant{{"SELECT", "*"}})
		}
		d.tell("", err)
		return
	}
	d.tell(fmt.Sprint("the tables have format ", migrations.Version), checkTables(ctx, db))
	d.tell("the account may write the history", checkGrants(ctx, db))
	d.triggers(ctx, db)
	if o.ServerID != 0 {
		d.serverID(ctx, db, o.ServerID)
	}
	d.rules(ctx, o)
}

// binlog reports whether the server lets the account in.
func (d *Doctor) binlog(ctx context.Context, db *sqlx.DB, dsn string) bool {
	source, err := cdc.Open(dsn)
	if err != nil {
		d.tell("", err)
		return false
	}
	defer source.Close()
	problems, err := source.Check(ctx)
	if err != nil {
		d.tell("", fmt.Errorf("%w: check the address in --mysql, and that the server is running", err))
		return false
	}
	if !slices.ContainsFunc(problems, func(p cdc.Problem) bool { return p.Fatal }) {
		d.tell("the account can follow the binlog", nil)
	}
	for _, problem := range problems {
		if problem.Fatal {
			d.tell("", errors.New(problem.Text))
		} else {
			d.warn(problem.Text)
		}
	}
	return db.PingContext(ctx) == nil
}

// settings are those beyond what following the binlog needs. MariaDB lacks the last two, and needs neither.
func (d *Doctor) settings(ctx context.Context, db *sqlx.DB) {
	var settings []struct {
		Name  string `db:"Variable_name"`
		Value string `db:"Value"`
	}
	err := db.SelectContext(ctx, &settings,
		"SHOW GLOBAL VARIABLES WHERE Variable_name IN ('read_only', 'gtid_mode', 'binlog_rows_query_log_events')")
	if err != nil {
		d.tell("", err)
	}
	for _, s := range settings {
		switch {
		case s.Name == "read_only" && s.Value != "OFF":
			d.tell("", errors.New("the server is read-only, and rulecast writes its history there: point --mysql at the primary"))
		case s.Name == "gtid_mode" && s.Value != "ON":
			d.write("note", "GTIDs are off, so a failover would leave a gap in the history: if you have replicas, turn gtid_mode on")
		case s.Name == "binlog_rows_query_log_events" && s.Value != "ON":
			d.write("note", "the history keeps each change, but not its SQL: for that, run SET PERSIST binlog_rows_query_log_events = ON")
		}
	}
}

func (d *Doctor) serverID(ctx context.Context, db *sqlx.DB, id uint32) {
	var own uint32
	if err := db.GetContext(ctx, &own, "SELECT @@server_id"); err != nil {
		d.tell("", err)
		return
	}
	running, err := audit.New(db).Instances(ctx)
	switch at := slices.IndexFunc(running, func(in audit.Instance) bool { return in.ServerID == id }); {
	case own == id:
		d.tell("", fmt.Errorf("server-id %d is the server's own: give --server-id another", id))
	case at >= 0:
		d.warn(fmt.Sprintf("%s is running: a second instance needs a --server-id of its own", running[at]))
	default:
		d.tell(fmt.Sprintf("no instance of this database has server-id %d", id), err)
	}
}

// rules loads them as a start would.
func (d *Doctor) rules(ctx context.Context, o MySQLOptions) {
	draft, err := feed.OpenDraft(ctx, o.Load)
	if err != nil {
		d.tell("", err)
		return
	}
	defer draft.Close()
	set, err := draft.Set(ctx)
	if err != nil {
		d.tell("", err)
		return
	}
	d.tell(console.Count(set.RuleCount(), "rule")+" and "+console.Count(len(set.Lookups), "lookup")+" can be loaded", nil)
	const shown = 5
	bad := 0
	for _, e := range draft.Ledger.Held() {
		if e.Error != "" {
			if bad++; bad <= shown {
				d.warn(fmt.Sprintf("%s is held: %s", e.Key, e.Error))
			}
		}
	}
	if bad > shown {
		d.warn(console.Count(bad-shown, "more bad row") + ": rulecast status lists them")
	}
	if !o.HasMaskKey && slices.ContainsFunc(set.Masks, func(m ruleset.Mask) bool { return m.Method == ruleset.Hash }) {
		d.warn("a rule has a hash mask, which redacts for lack of a key: set --mask-key")
	}
}
