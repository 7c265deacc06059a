package history_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"rulecast/cdc"
	"rulecast/integration/servers/servertest"
	"rulecast/migrations"
	"rulecast/ruleset"
	"rulecast/ruleset/history"
	"rulecast/ruleset/ledger"
)

func newHistory(t *testing.T) (*history.History, *servertest.Database) {
	db := servertest.NewDatabase(t)
	_, err := migrations.Up(t.Context(), db.DSN)
	require.NoError(t, err)
	// None of these may change a result.
	pool, err := history.Open(db.DSN + "?charset=latin1&loc=Asia%2FTokyo&sql_mode=NO_BACKSLASH_ESCAPES&autocommit=0")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, pool.Close()) })
	return history.New(pool), db
}

func newLedger() *ledger.Ledger { return ledger.New(ruleset.Empty(ruleset.Options{})) }

func at(offset uint32) history.Origin {
	return history.Origin{Source: history.Binlog, Position: cdc.Position{Server: "s", File: "binlog.000001", Offset: offset}}
}

func rule(id, expr string) ledger.Change {
	return ledger.Change{Key: ledger.Key{Table: ledger.Rules, Name: id}, Row: ledger.Row(fmt.Sprintf(`{"id":%q,"expr":%q}`, id, expr))}
}

func listed(value string) ledger.Change {
	row := fmt.Sprintf(`{"list":"l","value":%q,"expires_at":null,"note":null}`, value)
	return ledger.Change{Key: ledger.ListKey("l", value), Row: ledger.Row(row)}
}

func deleted(change ledger.Change) ledger.Change { return ledger.Change{Key: change.Key} }

func propose(t *testing.T, l *ledger.Ledger, all ...ledger.Change) *ledger.RuleBatch {
	changes := l.NewChanges()
	for _, change := range all {
		changes.Add(change)
	}
	batch, err := l.Propose(changes, ledger.Checks{})
	require.NoError(t, err)
	return batch
}

// manyRows take several round trips.
func manyRows() (changes []ledger.Change) {
	for i := range 2500 {
		changes = append(changes, listed(fmt.Sprintf("%0200d", i)))
	}
	return changes
}

func standing(l *ledger.Ledger) []string {
	lines := []string{fmt.Sprint(l.Set().Batch, l.Digest())}
	for e := range l.Entries() {
		lines = append(lines, fmt.Sprintf("%+v", e))
	}
	slices.Sort(lines)
	return lines
}

func TestEveryWayOfReadingGivesTheSameLedger(t *testing.T) {
	h, db := newHistory(t)
	const awkward = `'); DROP TABLE rules; -- ? \ 😀`
	writer, follower := newLedger(), newLedger()
	var past [][]string
	for i, changes := range [][]ledger.Change{
		{rule("a", "x"), rule("a ", "x"), rule("A", "x"), rule("bad", "=="), listed(awkward)},
		{rule("a", awkward), deleted(listed(awkward)), listed("waits")},
		{deleted(rule("A", "")), deleted(rule("bad", ""))},
		append(manyRows(), rule("a", "y")),
		{deleted(listed("waits")), rule("A", "again")},
	} {
		batch := propose(t, writer, changes...)
		require.NoError(t, h.Append(t.Context(), batch, at(uint32(i))))
		require.NoError(t, writer.Apply(batch.ID, batch.Entries))
		past = append(past, standing(writer))

		record, err := h.Get(t.Context(), batch.ID)
		require.NoError(t, err)
		assert.Equal(t, []any{batch.Status, batch.Error, at(uint32(i)).Position}, []any{record.Status, record.Error, record.Position})
		require.NoError(t, follower.Apply(record.ID, record.Entries))
		require.Equal(t, past[i], standing(follower))

		restored := newLedger()
		mark, err := h.Restore(t.Context(), restored)
		require.NoError(t, err)
		assert.Equal(t, history.Mark{Batch: batch.ID, Position: record.Position}, mark)
		require.Equal(t, past[i], standing(restored))
	}
	for i, want := range past {
		rebuilt := newLedger()
		require.NoError(t, h.Rebuild(t.Context(), rebuilt, int64(i+1)))
		require.Equal(t, want, standing(rebuilt))
	}
	assert.ErrorIs(t, h.Rebuild(t.Context(), newLedger(), 6), history.ErrNoBatch)
	assert.Equal(t, []string{"2503"}, db.Strings("SELECT COUNT(*) FROM rule_heads"), "a start reads no row that is gone")
}

func TestOneOfManyWritersWins(t *testing.T) {
	h, db := newHistory(t)
	results := make([]error, 4)
	var group errgroup.Group
	for i := range results {
		batch := propose(t, newLedger(), append(manyRows(), rule(fmt.Sprint(i), "x"))...)
		group.Go(func() error {
			if results[i] = h.Append(t.Context(), batch, at(1)); errors.Is(results[i], history.ErrTaken) {
				return nil
			}
			return results[i]
		})
	}
	require.NoError(t, group.Wait())
	winner := slices.Index(results, nil)
	assert.NotContains(t, results[winner+1:], nil)
	assert.Equal(t, []string{fmt.Sprint(winner)}, db.Strings("SELECT rule_id FROM rule_versions"))
}

func TestABatchThatFailsHalfWayLeavesNothing(t *testing.T) {
	h, db := newHistory(t)
	tooLong := propose(t, newLedger(), append(manyRows(), rule(strings.Repeat("z", 721), "x"))...)
	require.ErrorContains(t, h.Append(t.Context(), tooLong, at(1)), "row_key")

	require.NoError(t, h.Append(t.Context(), propose(t, newLedger(), rule("a", "x")), at(1)))
	assert.Equal(t, []string{"a"}, db.Strings("SELECT row_key FROM rule_log UNION SELECT row_key FROM rule_heads"))
}

func TestNoNumberIsSkipped(t *testing.T) {
	h, _ := newHistory(t)
	batch := propose(t, newLedger(), rule("a", "x"))
	batch.ID = 2
	assert.ErrorIs(t, h.Append(t.Context(), batch, at(1)), history.ErrRewound)
}

func TestWhatASessionForgesCannotBlockTheHistory(t *testing.T) {
	h, db := newHistory(t)
	origin := at(1)
	origin.CommittedAt, origin.Statements = time.Unix(0, 0), []string{"SET note = 'caf\xe9'", "DO 1"}
	require.NoError(t, h.Append(t.Context(), propose(t, newLedger()), origin))
	assert.Equal(t, []string{"SET note = 'caf\uFFFD';\nDO 1"}, db.Strings("SELECT statements FROM rule_batches WHERE committed_at = recorded_at"))
}

func TestASavedPositionCountsOnlyForTheNewestBatch(t *testing.T) {
	h, _ := newHistory(t)
	l := newLedger()
	record := func(offset uint32) {
		batch := propose(t, l, rule("a", fmt.Sprint(offset)))
		require.NoError(t, h.Append(t.Context(), batch, at(offset)))
		require.NoError(t, l.Apply(batch.ID, batch.Entries))
	}
	save := func(batch int64, offset uint32) {
		require.NoError(t, h.Save(t.Context(), history.Mark{Batch: batch, Position: at(offset).Position}))
	}
	resumesAt := func() uint32 {
		mark, err := h.Restore(t.Context(), newLedger())
		require.NoError(t, err)
		return mark.Position.Offset
	}
	record(10)
	save(1, 20)
	assert.Equal(t, uint32(20), resumesAt())
	record(30)
	assert.Equal(t, uint32(30), resumesAt())
	save(2, 40)
	save(1, 25) // an instance that lags
	assert.Equal(t, uint32(40), resumesAt())
}
