// Package change edits the rule tables in one transaction, which it judges as an instance would
// before it commits. What would not go live is rolled back, and leaves nothing in the history.
package change

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"rulecast/internal/console"
	"rulecast/ruleset"
	"rulecast/ruleset/audit"
	"rulecast/ruleset/audit/show"
	"rulecast/ruleset/feed"
	"rulecast/ruleset/ledger"
)

// An Edit is a *Script or a *Rollback.
type Edit interface {
	// prepare does what needs no lock, and refuses what it can.
	prepare(ctx context.Context, tx *transaction, history *audit.Reader) (reach, error)
	// run writes to the tables, which stand as in the Draft.
	run(ctx context.Context, tx *transaction, before *feed.Draft) error
	// advice is added to a rejection.
	advice() string
}

// reach says what an Edit may write besides lists.
type reach struct {
	rules       bool // or lookups
	otherTables bool
}

// An Editor changes the rules of one database.
type Editor struct {
	DSN     string
	Rules   ruleset.Options // as the instances have them
	Judge   ledger.Judge
	History *audit.Reader
}

// shownChanges bounds a Result, as a change can be millions of rows.
const shownChanges = 50

// A Result is what an Edit does to the rule tables, and to held rows that it releases.
type Result struct {
	Changes []audit.Change
	More    int // changes that are left out
	// OtherTables says that it may also write elsewhere, as to a lookup's source table.
	OtherTables bool

	// These tell the Edit's batch from the others.
	mark  *ledger.Change // nil if it makes none
	after int64
	since time.Time

	running []audit.Instance // just before the commit
}

// MakesBatch reports whether a row of the rule tables changes.
func (r *Result) MakesBatch() bool { return r.mark != nil }

// Commit makes the Edit, unless an instance would hold any of it.
func (e Editor) Commit(ctx context.Context, edit Edit) (result Result, err error) {
	err = e.attempt(ctx, edit, toCommit, func(a *attempt) (err error) {
		if _, result, err = a.judge(ctx); err != nil {
			return err
		}
		if result.after, err = e.History.Newest(ctx); err != nil {
			return err
		}
		if result.running, err = e.History.Instances(ctx); err != nil {
			return err
		}
		return a.tx.commit(ctx)
	})
	return result, err
}

// Try is Commit, but rolls back in any case.
func (e Editor) Try(ctx context.Context, edit Edit) (result Result, err error) {
	err = e.attempt(ctx, edit, toValidate, func(a *attempt) (err error) {
		_, result, err = a.judge(ctx)
		return err
	})
	return result, err
}

// Sets is Try, and also returns what is live without the Edit and with it, lookup rows included.
func (e Editor) Sets(ctx context.Context, edit Edit) (before, after *ruleset.Set, result Result, err error) {
	err = e.attempt(ctx, edit, toJudgeEvents, func(a *attempt) (err error) {
		a.draft.LogHeld()
		if before, err = a.draft.Set(ctx); err != nil {
			return err
		}
		var batch *ledger.RuleBatch
		if batch, result, err = a.judge(ctx); err != nil {
			return err
		}
		if batch != nil {
			if err := a.draft.Ledger.Apply(batch.ID, batch.Entries); err != nil {
				return err
			}
		}
		after, err = a.draft.Set(ctx)
		return err
	})
	return before, after, result, err
}

// An attempt is an open transaction, and the tables as it sees them before the Edit.
type attempt struct {
	tx    *transaction
	draft *feed.Draft
	edit  Edit
	reach reach
}

// A purpose says what an attempt is for.
type purpose int

const (
	toCommit purpose = iota
	toValidate
	toJudgeEvents
)

func (e Editor) attempt(ctx context.Context, edit Edit, why purpose, do func(*attempt) error) (err error) {
	a := &attempt{edit: edit}
	if a.tx, err = connect(ctx, e.DSN); err != nil {
		return err
	}
	defer func() { err = errors.Join(explainLocks(err), a.tx.close(ctx)) }()
	if a.reach, err = edit.prepare(ctx, a.tx, e.History); err != nil {
		return err
	}
	if err := a.tx.begin(ctx, why == toCommit && a.reach.rules); err != nil {
		return err
	}
	options := feed.LoadOptions{DSN: e.DSN, Rules: e.Rules, Judge: e.Judge, Within: a.tx.conn.Conn, NoEvents: why != toJudgeEvents}
	if a.draft, err = feed.OpenDraft(ctx, options); err != nil {
		return err
	}
	defer a.draft.Close()
	return do(a)
}

// judge runs the Edit, and fails unless it would go live. The batch is nil if it makes none.
func (a *attempt) judge(ctx context.Context) (*ledger.RuleBatch, Result, error) {
	result := Result{OtherTables: a.reach.otherTables, since: a.tx.began}
	if err := a.edit.run(ctx, a.tx, a.draft); err != nil {
		return nil, result, err
	}
	if a.reach.otherTables {
		if err := a.draft.ReloadLookups(ctx); err != nil {
			return nil, result, err
		}
	}
	changes, err := a.draft.Changes(ctx)
	if err != nil {
		return nil, result, err
	}
	batch, err := a.draft.Ledger.Propose(changes, a.draft.Checks(ctx))
	if err != nil || batch == nil {
		return nil, result, err
	}
	blamed, err := result.note(batch)
	switch {
	case err != nil || batch.Status == ledger.Applied:
		return batch, result, err
	case blamed:
		return nil, result, fmt.Errorf("an instance would reject this, so nothing is changed:\n%s%s", batch.Error, a.edit.advice())
	}
	return nil, result, fmt.Errorf("this touches a held group and would be held with it, so nothing is changed: "+
		"mend the group's bad rows in the same change, or delete them first:\n%s", batch.Error)
}

// note takes in a batch, and reports whether a row that the Edit wrote is bad.
func (r *Result) note(batch *ledger.RuleBatch) (blamed bool, err error) {
	shown, total := map[ledger.Table]int{}, 0
	err = batch.Entries(func(e ledger.Entry) error {
		if e.Op != "" && r.mark == nil {
			r.mark = &ledger.Change{Key: e.Key, Row: e.After}
		}
		blamed = blamed || e.Op != "" && e.Error != ""
		if total++; shown[e.Table] < shownChanges {
			shown[e.Table]++
			r.Changes = append(r.Changes, audit.ChangeOf(e))
		}
		return nil
	})
	slices.SortStableFunc(r.Changes, audit.RulesFirst)
	r.More = total - len(r.Changes)
	return blamed, err
}

// Show writes the changes as the history would.
func (r *Result) Show(page *console.Page) {
	show.Changes(page, r.Changes)
	if r.More > 0 {
		page.Linef("  and %s", console.Count(r.More, "more row"))
	}
}
