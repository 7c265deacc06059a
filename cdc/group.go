package cdc

import (
	"slices"
	"strings"
)

const (
	statementBudget = 64 << 10
	// packedBudget is what one table's rows may take in a transaction. Past it, the table is
	// read again instead, which streams.
	packedBudget = 256 << 20
	runSize      = 1 << 20
)

// A group gathers the events of one transaction until its outcome is known.
type group struct {
	tx         Transaction
	end        uint32 // where the group ends, which only MySQL tells beforehand
	standalone bool   // MariaDB's mark of a group that is one statement

	statement      string // the text of the rows to come
	statementBytes int
	packed         map[Table]int
}

func (g *group) doubts(table Table) bool { return slices.Contains(g.tx.Doubt, table) }

// doubt gives up on a table's rows for this transaction.
func (g *group) doubt(table Table, reason string) {
	if g.doubts(table) {
		return
	}
	g.tx.Doubt = append(g.tx.Doubt, table)
	g.tx.runs = slices.DeleteFunc(g.tx.runs, func(r run) bool { return r.table == table })
	if g.tx.Reason == "" {
		g.tx.Reason = reason
	}
}

// touched lists the tables that have rows or doubt so far.
func (g *group) touched() []Table {
	tables := slices.Clone(g.tx.Doubt)
	for table := range g.packed {
		if !g.doubts(table) {
			tables = append(tables, table)
		}
	}
	return tables
}

func (g *group) doubtAll(tables []Table, reason string) {
	for _, table := range tables {
		g.doubt(table, reason)
	}
}

// add copies one event's rows. Many small events share a run; a long run is cut, so that growing it
// never copies much.
func (g *group) add(r run) {
	if g.packed == nil {
		g.packed = map[Table]int{}
	}
	if g.packed[r.table] += len(r.values); g.packed[r.table] > packedBudget {
		g.doubt(r.table, "a transaction is too large to hold")
		return
	}
	if n := len(g.tx.runs); n > 0 {
		last := &g.tx.runs[n-1]
		if last.table == r.table && last.hasBefore == r.hasBefore && last.hasAfter == r.hasAfter && len(last.values) < runSize {
			last.values = append(last.values, r.values...)
			return
		}
	}
	r.values = slices.Clone(r.values)
	g.tx.runs = append(g.tx.runs, r)
}

// keepStatement records the current statement, now that it is known to concern a followed table.
func (g *group) keepStatement() {
	text := g.statement[:min(len(g.statement), statementBudget-g.statementBytes)]
	if g.statement = ""; text != "" {
		g.statementBytes += len(text)
		g.tx.Statements = append(g.tx.Statements, strings.Clone(strings.ToValidUTF8(text, "?")))
	}
}
