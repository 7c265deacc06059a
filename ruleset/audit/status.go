package audit

import (
	"context"
	"fmt"
	"time"

	"rulecast/ruleset/ledger"
)

// A State is a value of rule_status.state.
type State string

// States lists them all.
var States = []State{"live", "shadow", "scheduled", "expired", "off", "held"}

// A Rule is a row of rule_status, with the columns that say what it does. Of a held rule they are
// those in the table, not those that stay live.
type Rule struct {
	ID        string     `db:"id" json:"id"`
	State     State      `db:"state" json:"state"`
	Version   int        `db:"version" json:"version,omitempty"` // the live one; 0 if none is
	Expr      string     `db:"expr" json:"expr"`
	Decision  string     `db:"decision" json:"decision,omitempty"`
	Tag       string     `db:"tag" json:"tag,omitempty"`
	Error     string     `db:"error" json:"error,omitempty"`
	Warnings  string     `db:"warnings" json:"warnings,omitempty"`
	Hits      int64      `db:"hits" json:"hits"`
	Errors    int64      `db:"errors" json:"errors"`
	LastHitAt *time.Time `db:"last_hit_at" json:"last_hit_at,omitempty"`
	WarmAt    *time.Time `db:"warm_at" json:"warm_at,omitempty"`
	ChangedIn int64      `db:"changed_in" json:"changed_in"`
}

// A RuleFilter picks a page of rules. Its zero value picks all.
type RuleFilter struct {
	After    string // the last id of the page before
	Search   string // part of the id
	State    State
	Troubled bool // only those that are held, or have warnings or errors
	Limit    int
}

// Rules returns rules by id. Its casts keep MySQL 9 from finding two collations in one expression.
func (r *Reader) Rules(ctx context.Context, f RuleFilter) ([]Rule, error) {
	return list[Rule](ctx, r, `
		SELECT s.id, s.state, COALESCE(s.version, 0) AS version, s.hits, s.errors, s.last_hit_at, s.warm_at, s.changed_in,
			COALESCE(CAST(s.error AS BINARY), '') AS error, COALESCE(s.warnings, '') AS warnings,
			COALESCE(CAST(JSON_VALUE(l.after_row, '$.expr' /*!80021 RETURNING CHAR */) AS BINARY), '') AS expr,
			COALESCE(CAST(JSON_VALUE(l.after_row, '$.decision') AS BINARY), '') AS decision,
			COALESCE(CAST(JSON_VALUE(l.after_row, '$.tag') AS BINARY), '') AS tag
		FROM (
			SELECT * FROM rule_status
			WHERE (? = '' OR id > ?) AND LOCATE(?, id) > 0 AND (? = '' OR state = CAST(? AS BINARY))
				AND (NOT ? OR error IS NOT NULL OR warnings <> '' OR errors > 0)
			ORDER BY id LIMIT ?) s
		LEFT JOIN rule_log l ON (l.batch_id, l.table_name, l.row_key) = (s.changed_in, 'rules', s.id)
		ORDER BY s.id`,
		f.After, f.After, f.Search, string(f.State), string(f.State), f.Troubled, orAll(f.Limit))
}

// A Summary is the size of things.
type Summary struct {
	Batch    int64         `json:"batch"` // the newest; 0 until an instance has run
	States   map[State]int `json:"states"`
	HeldRows int           `json:"held_rows"`
}

// RuleCount is the number of rules in any state.
func (s Summary) RuleCount() (count int) {
	for _, n := range s.States {
		count += n
	}
	return count
}

// Summary counts the rules and the held rows.
func (r *Reader) Summary(ctx context.Context) (s Summary, err error) {
	if s.Batch, err = r.Newest(ctx); err != nil {
		return s, err
	}
	counts, err := list[struct {
		State State `db:"state"`
		Rules int   `db:"rules"`
	}](ctx, r, "SELECT state, COUNT(*) AS rules FROM rule_status GROUP BY state")
	if err != nil {
		return s, err
	}
	s.States = map[State]int{}
	for _, count := range counts {
		s.States[count.State] = count.Rules
	}
	err = r.db.GetContext(ctx, &s.HeldRows, "SELECT COUNT(*) FROM rule_heads WHERE held = TRUE")
	return s, err
}

// A HeldRow is a row of rule_held.
type HeldRow struct {
	Table     ledger.Table `db:"table_name" json:"table_name"`
	Key       string       `db:"row_key" json:"row_key"`
	Group     string       `db:"held_group" json:"held_group"`
	ChangedIn int64        `db:"changed_in" json:"changed_in"`
	Error     string       `db:"error" json:"error,omitempty"` // empty if it only waits for others of its group
}

// Held returns held rows, the bad ones first.
func (r *Reader) Held(ctx context.Context, limit int) ([]HeldRow, error) {
	return list[HeldRow](ctx, r, `
		SELECT table_name, row_key, held_group, changed_in, COALESCE(error, '') AS error FROM rule_held h
		ORDER BY h.error IS NULL, changed_in, table_name, row_key LIMIT ?`, orAll(limit))
}

// An Instance is a row of rule_instances.
type Instance struct {
	Name       string    `db:"name" json:"name"`
	ServerID   uint32    `db:"server_id" json:"server_id"`
	Batch      int64     `db:"batch" json:"batch"`
	Partitions *string   `db:"partitions" json:"partitions"` // nil without Kafka
	LagRecords *int64    `db:"lag_records" json:"lag_records"`
	StartedAt  time.Time `db:"started_at" json:"started_at"`
	SeenAt     time.Time `db:"seen_at" json:"seen_at"`
}

func (i Instance) String() string { return fmt.Sprintf("%s (server-id %d)", i.Name, i.ServerID) }

const instanceColumns = "name, server_id, batch, partitions, lag_records, started_at, seen_at"

// Instances returns those that are running.
func (r *Reader) Instances(ctx context.Context) ([]Instance, error) {
	return list[Instance](ctx, r, "SELECT "+instanceColumns+" FROM rule_instances ORDER BY server_id")
}

// Silent returns the instances that stopped reporting within the last hour without saying so.
// Each has died, or cannot reach MySQL and judges on under its last batch.
func (r *Reader) Silent(ctx context.Context) ([]Instance, error) {
	return list[Instance](ctx, r, "SELECT "+instanceColumns+` FROM rule_heartbeats
		WHERE seen_at > NOW() - INTERVAL 1 HOUR AND server_id NOT IN (SELECT server_id FROM rule_instances)
		ORDER BY server_id`)
}

// A Status is how everything stands.
type Status struct {
	Summary
	Instances []Instance `json:"instances"`
	Silent    []Instance `json:"silent_instances"`
	Held      []HeldRow  `json:"held"`
	Rules     []Rule     `json:"rules"`
}

// Status returns a page of rules, at most as many held rows, and all the rest.
func (r *Reader) Status(ctx context.Context, f RuleFilter) (s Status, err error) {
	if s.Summary, err = r.Summary(ctx); err != nil {
		return s, err
	}
	if s.Instances, err = r.Instances(ctx); err != nil {
		return s, err
	}
	if s.Silent, err = r.Silent(ctx); err != nil {
		return s, err
	}
	if s.Held, err = r.Held(ctx, f.Limit); err != nil {
		return s, err
	}
	s.Rules, err = r.Rules(ctx, f)
	return s, err
}
