package feed

import (
	"encoding/json"
	"slices"

	"rulecast/cdc"
	"rulecast/ruleset/history"
	"rulecast/ruleset/ledger"
)

// ruleTables translates between cdc's rows and the ledger's.
type ruleTables struct{ rules, lists, lookups, authors cdc.Table }

func newRuleTables(source *cdc.Source) ruleTables {
	return ruleTables{
		rules:   source.Table(string(ledger.Rules)),
		lists:   source.Table(string(ledger.Lists)),
		lookups: source.Table(string(ledger.Lookups)),
		authors: source.Table("rule_authors"),
	}
}

// all returns the tables that operators edit.
func (t ruleTables) all() []cdc.Table { return []cdc.Table{t.rules, t.lists, t.lookups} }

func (t ruleTables) has(table cdc.Table) bool { return slices.Contains(t.all(), table) }

func (t ruleTables) each(visit func(ledger.Change)) cdc.Visitor {
	return func(table cdc.Table, row cdc.Row) error {
		visit(ledger.Put(ledger.Table(table.Name), row))
		return nil
	}
}

func (t ruleTables) changes(tx *cdc.Transaction, l *ledger.Ledger) *ledger.Changes {
	changes := l.NewChanges()
	for change := range tx.Changes() {
		if !t.has(change.Table) {
			continue
		}
		// An update may change the key.
		if change.Before.Exists() {
			changes.Add(ledger.Delete(ledger.Table(change.Table.Name), change.Before))
		}
		if change.After.Exists() {
			changes.Add(ledger.Put(ledger.Table(change.Table.Name), change.After))
		}
	}
	return changes
}

func (t ruleTables) origin(tx *cdc.Transaction) history.Origin {
	origin := history.Origin{
		Source: history.Binlog, Position: tx.Position, Start: tx.Start, GTID: tx.GTID,
		CommittedAt: tx.CommittedAt, Statements: tx.Statements,
	}
	for change := range tx.Changes() {
		if change.Table == t.authors && json.Unmarshal(change.After.Value("author"), &origin.Author) == nil {
			break
		}
	}
	return origin
}
