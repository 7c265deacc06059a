package ledger_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"rulecast/ruleset"
	"rulecast/ruleset/ledger"
)

func TestAComparisonFindsEveryKindOfDifference(t *testing.T) {
	w := newWorld(t)
	w.commit("rule same x\nrule edited x\nrule gone x\nrule bad ==\nlist l same\nlist l noted\nlist l gone")

	tables := []string{"rule same x", "rule edited y", "rule new x", "rule bad ==", "list l same", `list l noted | {"note":""}`, "list m new"}
	comparison := w.ledger.Compare()
	for _, line := range tables {
		comparison.Add(w.parse(line))
	}
	changes, err := comparison.Changes()
	require.NoError(t, err)
	assert.ElementsMatch(t, []ledger.Change{
		w.parse(tables[1]), w.parse(tables[2]), w.parse(tables[5]), w.parse(tables[6]), w.parse("delete rule gone"), w.parse("delete list l gone"),
	}, changes)
}

func TestAnOutageIsNoVerdict(t *testing.T) {
	w, away := newWorld(t), errors.New("MySQL is away")
	w.commit("")
	_, err := w.ledger.Propose([]ledger.Change{w.parse("lookup p products id")}, ledger.Checks{
		Columns: func(*ruleset.Lookup) ([]string, error) { return nil, away },
	})
	assert.ErrorIs(t, err, away)
}

func TestAnApplyThatFailsChangesNothing(t *testing.T) {
	w := newWorld(t)
	w.commit("rule a x")
	before, digest := describe(w.ledger), w.ledger.Digest()
	list, rule := w.parse("list l v"), w.parse("rule a NEWER_FUNCTION(x)")

	err := w.ledger.Apply(2, entriesOf([]ledger.Entry{
		{Key: list.Key, After: list.Row, Outcome: ledger.WentLive}, {Key: rule.Key, After: rule.Row, Outcome: ledger.WentLive, Version: 2},
	}))
	require.ErrorIs(t, err, ledger.ErrIncompatible)
	assert.Equal(t, before, describe(w.ledger))
	assert.Equal(t, digest, w.ledger.Digest())
}

func TestABatchsErrorStaysShort(t *testing.T) {
	w := newWorld(t)
	w.commit("")
	var changes []ledger.Change
	for i := range 1000 {
		changes = append(changes, w.parse(fmt.Sprintf("rule r%d ==", i)))
	}
	batch, err := w.ledger.Propose(changes, w.checks())
	require.NoError(t, err)
	lines := slices.Collect(strings.Lines(batch.Error))
	assert.Len(t, lines, 11)
	assert.Equal(t, "and 990 more bad rows: see rule_held", lines[10])
}

func FuzzListKey(f *testing.F) {
	f.Add("a/b%2F", "c/d%")
	f.Add("", "/")
	f.Fuzz(func(t *testing.T, list, value string) {
		gotList, gotValue := ledger.ListKey(list, value).ListValue()
		assert.Equal(t, []string{list, value}, []string{gotList, gotValue})
	})
}
