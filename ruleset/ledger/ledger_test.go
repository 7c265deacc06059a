package ledger_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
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
	}, slices.Collect(changes.All()))
}

func TestAnOutageIsNoVerdict(t *testing.T) {
	w, away := newWorld(t), errors.New("MySQL is away")
	w.commit("")
	changes := w.ledger.NewChanges()
	changes.Add(w.parse("lookup p products id"))
	_, err := w.ledger.Propose(changes, ledger.Checks{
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
	changes := w.ledger.NewChanges()
	for i := range 1000 {
		changes.Add(w.parse(fmt.Sprintf("rule r%d ==", i)))
	}
	batch, err := w.ledger.Propose(changes, w.checks())
	require.NoError(t, err)
	lines := slices.Collect(strings.Lines(batch.Error))
	assert.Len(t, lines, 11)
	assert.Equal(t, "and 990 more bad rows: see rule_held", lines[10])
}

func TestAColumnOverTheLimitIsBadAndNotKept(t *testing.T) {
	w := newWorld(t)
	w.commit("")
	samples := `"must_match":[{"x":"` + strings.Repeat("x", 1<<20) + `"}]`
	assert.Contains(t, w.commit("rule a TRUE | {"+samples+"}"), `rule "a": must_match is over the limit of 1 MiB`)
	assert.Less(t, len(w.log[0].After), 200)
	assert.Equal(t, "batch 3 applied\nlive: a v1 off", w.commit(`rule a TRUE | {"mode":"off",`+samples+"}"))
}

func TestNoRowIsDeeperThanMySQLParses(t *testing.T) {
	nested := func(levels int) string {
		return `rule a TRUE | {"must_not_match":[` + strings.Repeat(`{"x":`, levels-1) + "1" + strings.Repeat("}", levels-1) + "]}"
	}
	w := newWorld(t)
	w.commit("")
	assert.NotContains(t, w.commit(nested(99)), "over the limit")
	assert.Contains(t, w.commit(nested(100)), "must_not_match is over the limit of 1 MiB or 99 levels")
}

func TestChangesBeyondMemoryKeepEachRowsLast(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	add := func(changes *ledger.Changes) map[ledger.Key]ledger.Row {
		last := map[ledger.Key]ledger.Row{}
		for i := range 8000 {
			change := ledger.Change{Key: ledger.Key{Table: ledger.Rules, Name: fmt.Sprint(random.IntN(3000))}}
			if i%5 > 0 {
				change.Row = ledger.Row(fmt.Sprintf("%5000d", i))
			}
			changes.Add(change)
			last[change.Key] = change.Row
		}
		return last
	}
	changes := ledger.New(ruleset.Empty(ruleset.Options{SpillDir: t.TempDir()})).NewChanges()
	want := add(changes)
	for range 2 {
		got := slices.Collect(changes.All())
		require.Len(t, got, len(want))
		for i, change := range got {
			require.True(t, change.Row == want[change.Key], change.Key)
			require.True(t, i == 0 || got[i-1].Key.Name < change.Key.Name, change.Key)
		}
	}

	nowhere := ledger.New(ruleset.Empty(ruleset.Options{SpillDir: filepath.Join(t.TempDir(), "missing")}))
	changes = nowhere.NewChanges()
	add(changes)
	_, err := nowhere.Propose(changes, ledger.Checks{})
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func FuzzListKey(f *testing.F) {
	f.Add("a/b%2F", "c/d%")
	f.Add("", "/")
	f.Fuzz(func(t *testing.T, list, value string) {
		gotList, gotValue := ledger.ListKey(list, value).ListValue()
		assert.Equal(t, []string{list, value}, []string{gotList, gotValue})
	})
}
