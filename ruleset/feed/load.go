package feed

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"

	"github.com/jmoiron/sqlx"

	"rulecast/cdc"
	"rulecast/internal/mysqlconn"
	"rulecast/migrations"
	"rulecast/ruleset"
	"rulecast/ruleset/feed/mirror"
	"rulecast/ruleset/history"
	"rulecast/ruleset/ledger"
)

// LoadOptions say which rules to read.
type LoadOptions struct {
	DSN   string
	Rules ruleset.Options
	Judge ledger.Judge
	Batch int64 // 0: the tables as they stand
	// Within, if set, is an open transaction through which tables are read: see cdc.Source.ReadWithin.
	Within *sql.Conn
	// NoEvents is for a Draft that only validates changes: see ledger.Checks.
	NoEvents bool
}

// Load returns a Set with today's lookup rows, and logs the rows that it leaves out as bad.
// It writes nothing, and needs only SELECT.
func Load(ctx context.Context, options LoadOptions) (set *ruleset.Set, err error) {
	draft, err := OpenDraft(ctx, options)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, draft.Close()) }()
	draft.LogHeld()
	return draft.Set(ctx)
}

// A Draft is a private Ledger, on which changes can be tried without recording them.
type Draft struct {
	Ledger *ledger.Ledger

	db      *sqlx.DB
	source  *cdc.Source
	mirrors *mirror.Mirrors
	judge   ledger.Judge
}

// OpenDraft reads a past batch, or the tables as they stand. What no instance has recorded yet
// counts as one more batch, in which each bad row is held alone.
func OpenDraft(ctx context.Context, options LoadOptions) (*Draft, error) {
	db, source, err := open(options.DSN)
	if err != nil {
		return nil, err
	}
	source.ReadWithin(options.Within)
	d := &Draft{
		Ledger: ledger.New(ruleset.Empty(options.Rules)),
		db:     db, source: source, mirrors: mirror.New(source, options.Rules.SpillDir, false), judge: options.Judge,
	}
	if err := d.read(ctx, options); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Draft) read(ctx context.Context, options LoadOptions) error {
	if err := d.db.PingContext(ctx); err != nil {
		return mysqlconn.ConnectError(err)
	}
	if err := migrations.Check(ctx, d.db.DB); err != nil {
		return err
	}
	if options.Batch != 0 {
		return history.New(d.db).Rebuild(ctx, d.Ledger, options.Batch)
	}
	if _, err := history.New(d.db).Restore(ctx, d.Ledger); err != nil {
		return err
	}
	changes, err := d.Changes(ctx)
	if err != nil {
		return err
	}
	checks := d.Checks(ctx)
	checks.NoEvents = options.NoEvents
	unrecorded, err := d.Ledger.ProposeApart(changes, checks)
	if err != nil || unrecorded == nil {
		return err
	}
	return d.Ledger.Accept(unrecorded)
}

// Changes reads the rule tables, and returns how they differ from the Ledger.
func (d *Draft) Changes(ctx context.Context) (*ledger.Changes, error) {
	tables, comparison := newRuleTables(d.source), d.Ledger.Compare()
	if err := d.source.Read(ctx, tables.all(), tables.each(comparison.Add)); err != nil {
		return nil, err
	}
	return comparison.Changes()
}

// ReloadLookups reads the lookups' tables again. Earlier Sets keep the rows they had.
func (d *Draft) ReloadLookups(ctx context.Context) error {
	d.mirrors.Forget()
	for _, m := range d.mirrors.Live() {
		if err := d.mirrors.Reload(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

// Checks are those of a running instance, for Ledger.Propose.
func (d *Draft) Checks(ctx context.Context) ledger.Checks { return d.mirrors.Checks(ctx, d.judge) }

// Set returns what is live in the Ledger, with today's lookup rows.
func (d *Draft) Set(ctx context.Context) (*ruleset.Set, error) {
	set, err := d.mirrors.Fill(ctx, d.Ledger.Set())
	if err != nil {
		return nil, err
	}
	return set, mirror.Join(d.mirrors.Problems(set))
}

// LogHeld warns of the rows that are not live as they stand in the tables.
func (d *Draft) LogHeld() {
	waiting := 0
	for _, e := range d.Ledger.Held() {
		if e.Error == "" {
			waiting++
			continue
		}
		slog.Warn("a bad row is held; its last good version, if any, is used", "table", string(e.Table), "row", e.Name, "error", e.Error)
	}
	if waiting > 0 {
		slog.Warn("good rows are held with the bad rows of their transactions: see rule_held", "rows", waiting)
	}
}

// Close frees the connections. Sets stay valid.
func (d *Draft) Close() error { return errors.Join(d.source.Close(), d.db.Close()) }
