package ruleset_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"rulecast/ruleset"
)

func withListRows(t testing.TB, set *ruleset.Set, rows ...ruleset.ListRow) *ruleset.Set {
	return edit(t, set, func(b *ruleset.Builder) {
		for _, row := range rows {
			b.PutListRow(row)
		}
	})
}

func TestPaddedRowsAreOneValueAndSeparateRows(t *testing.T) {
	set := withListRows(t, empty(),
		ruleset.ListRow{List: "l", Value: "\uFEFF d1\r"},
		ruleset.ListRow{List: "l", Value: "d1", ExpiresAt: 100})
	require.Equal(t, 2, set.ListLen("l"))
	require.True(t, set.Contains("l", "d1", 200))
	require.False(t, set.Contains("l", " d1", 0))
	require.False(t, set.Contains("other", "d1", 0))

	set = edit(t, set, func(b *ruleset.Builder) { b.DeleteListRow("l", "\uFEFF d1\r") })
	require.True(t, set.Contains("l", "d1", 99))
	require.False(t, set.Contains("l", "d1", 100))
}

func TestDiffLists(t *testing.T) {
	same, gone := ruleset.ListRow{List: "a", Value: "1", Note: `""`}, ruleset.ListRow{List: "b", Value: "2"}
	was, is := ruleset.ListRow{List: "a", Value: "3"}, ruleset.ListRow{List: "a", Value: "3", ExpiresAt: 5, Note: `"why"`}
	added := ruleset.ListRow{List: "c", Value: "4"}
	before := withListRows(t, empty(), same, gone, was)
	after := withListRows(t, edit(t, before, func(b *ruleset.Builder) { b.DeleteListRow("b", "2") }), same, is, added)

	var changes [][2]*ruleset.ListRow
	for from, to := range ruleset.DiffLists(before, after) {
		changes = append(changes, [2]*ruleset.ListRow{from, to})
	}
	require.Equal(t, [][2]*ruleset.ListRow{{&was, &is}, {&gone, nil}, {nil, &added}}, changes)
	require.ElementsMatch(t, []ruleset.ListRow{same, is, added}, slices.Collect(after.ListRows()))
}
