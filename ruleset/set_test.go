package ruleset_test

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"rulecast/internal/event"
	"rulecast/ruleset"
	"rulecast/ruleset/condition"
)

func empty() *ruleset.Set {
	return ruleset.Empty(ruleset.Options{KeyField: "user_id", TypeField: "type", TimeField: "ts"})
}

func edit(t testing.TB, set *ruleset.Set, change func(*ruleset.Builder)) *ruleset.Set {
	t.Helper()
	builder := set.Edit()
	change(builder)
	next, err := builder.Build(set.Batch + 1)
	require.NoError(t, err)
	return next
}

func withRules(t testing.TB, set *ruleset.Set, rows ...ruleset.RuleRow) *ruleset.Set {
	t.Helper()
	rules, errs := set.CompileAll(rows)
	return edit(t, set, func(b *ruleset.Builder) {
		for i, rule := range rules {
			require.NoError(t, errs[i], rows[i].Expr)
			b.PutRule(rule, 1)
		}
	})
}

func withoutRule(t testing.TB, set *ruleset.Set, id string) *ruleset.Set {
	t.Helper()
	return edit(t, set, func(b *ruleset.Builder) { b.DeleteRule(id) })
}

var rule = ruleset.NewRuleRow

// ruleWith overrides columns, which are given as JSON members.
func ruleWith(t testing.TB, id, expr, columns string) (row ruleset.RuleRow) {
	t.Helper()
	require.NoError(t, json.Unmarshal(fmt.Appendf(nil, `{"id":%q,"expr":%q,%s}`, id, expr, columns), &row))
	return row
}

// read scans an event and joins its lookups.
func read(t testing.TB, set *ruleset.Set, data string) *condition.Env {
	env, scratch := &condition.Env{Row: make([]event.Value, set.Width), Lists: set}, new(event.Scratch)
	_, err := set.Scanner.Scan([]byte(data), env.Row, scratch)
	require.NoError(t, err, data)
	for _, lookup := range set.Lookups {
		found := [][]byte{nil}
		lookup.Find([]event.Value{lookup.Key.Eval(env)}, found, new(event.Keys))
		require.NoError(t, lookup.Read(found[0], env.Row, scratch))
	}
	return env
}

func hits(t testing.TB, set *ruleset.Set, data string) []string {
	env := read(t, set, data)
	rules := slices.DeleteFunc(set.Candidates(env, nil), func(r *ruleset.Rule) bool { return !r.Condition.Holds(env) })
	slices.SortFunc(rules, ruleset.Order)
	return ids(slices.Values(rules))
}

func ids(rules iter.Seq[*ruleset.Rule]) (ids []string) {
	for r := range rules {
		ids = append(ids, r.ID)
	}
	return ids
}

func scanned(set *ruleset.Set) (names []string) {
	for _, field := range set.Fields() {
		names = append(names, field.Path.String())
	}
	return names
}

func TestEditsLeaveTheOldSetAsItWas(t *testing.T) {
	old := withRules(t, empty(), rule("a", "amount > 5"), rule("b", "amount > 6"))
	next := withoutRule(t, withRules(t, old, rule("a", "price > 5")), "b")

	require.Equal(t, []string{"a", "b"}, hits(t, old, `{"amount":9,"price":1}`))
	require.Empty(t, hits(t, next, `{"amount":9,"price":1}`))
	require.Equal(t, []string{"a"}, hits(t, next, `{"price":9}`))
	require.ElementsMatch(t, []string{"price", "user_id", "type", "ts"}, scanned(next))
	require.Same(t, old.Rule("a").Counters, next.Rule("a").Counters)
}

func TestHitsAreOrderedByPriorityThenID(t *testing.T) {
	set := withRules(t, empty(), rule("b", "1"), ruleWith(t, "z", "1", `"priority":2`), rule("a", "1"), ruleWith(t, "A", "1", `"priority":-1`))
	require.Equal(t, []string{"z", "a", "b", "A"}, hits(t, set, `{}`))
}

func TestRuleThatIsOffIsNeverBadAndCostsNothing(t *testing.T) {
	const window = "COUNT(*) OVER (PARTITION BY ip RANGE INTERVAL 1 HOUR PRECEDING) > 1"
	set := withRules(t, empty(), ruleWith(t, "a", window, `"mask":{"ip":"hash"}`))
	set = withRules(t, set, ruleWith(t, "a", window, `"mask":{"ip":"hash"},"mode":"off"`), ruleWith(t, "b", "==", `"mask":5,"mode":"off"`))

	require.Equal(t, []string{"a", "b"}, ids(set.Rules()))
	require.Empty(t, set.Candidates(read(t, set, `{"ip":1}`), nil))
	require.Empty(t, set.Series)
	require.Empty(t, set.Masks)
	require.NotContains(t, scanned(set), "ip")
}

func TestMasksAreThoseOfLiveRules(t *testing.T) {
	set := withRules(t, empty(),
		ruleWith(t, "a", "1", `"mask":{"card.number":"last4","cvv":"remove"}`),
		ruleWith(t, "b", "1", `"mask":{"cvv":"remove"}`),
		ruleWith(t, "c", "1", `"mask":{"name":"redact"},"mode":"shadow"`))
	cvv := ruleset.Mask{Field: "cvv", Method: ruleset.Remove}
	require.Equal(t, []ruleset.Mask{{Field: "card.number", Method: ruleset.Last4}, cvv}, set.Masks)
	require.Equal(t, []ruleset.Mask{cvv}, withoutRule(t, set, "a").Masks)
}

func TestEqualWindowsShareASeries(t *testing.T) {
	over := func(call, key, length string) string {
		return fmt.Sprintf("%s OVER (PARTITION BY %s RANGE INTERVAL %s PRECEDING) > 3", call, key, length)
	}
	set := withRules(t, empty(),
		rule("hour", over("SUM(amount)", "ip", "1 HOUR")),
		rule("same", over("sum( `amount` )", "ip", "60 MINUTE")),
		rule("day", over("MAX(amount)", "ip", "1 DAY")))
	require.Len(t, set.Series, 1)
	require.Len(t, set.Series[0].Measures, 2)
	require.Equal(t, set.Rule("hour").WindowSlots, set.Rule("same").WindowSlots)
	require.NotEqual(t, set.Rule("hour").WindowSlots, set.Rule("day").WindowSlots)

	left := withoutRule(t, withoutRule(t, set, "hour"), "day")
	require.Equal(t, set.Series[0].ID, left.Series[0].ID)
	require.Equal(t, left.Rule("same").WindowSlots, left.Series[0].Slots)
	require.Len(t, set.Series[0].Measures, 2)

	apart := withRules(t, left,
		rule("key", over("SUM(amount)", "card", "1 HOUR")),
		rule("argument", over("SUM(tax)", "ip", "1 HOUR")),
		ruleWith(t, "type", over("SUM(amount)", "ip", "1 HOUR"), `"event_type":"order"`))
	require.Len(t, apart.Series, 4)
}

func TestRowsAndWindowSlotsStayNarrowUnderEdits(t *testing.T) {
	set := withLookup(t, empty(), "shop", "shop_id", map[string]string{"1": `{"level":3}`})
	set = edit(t, set, func(b *ruleset.Builder) { b.PutListRow(ruleset.ListRow{List: "bad", Value: "x"}) })
	set = withRules(t, set, rule("kept", "shop.level = 3 AND ip IN (SELECT value FROM lists WHERE list = 'bad')"))
	first := set
	held, err := set.Compile(rule("held", "coupon = 'x'"))
	require.NoError(t, err)

	for i := range 1000 {
		set = withRules(t, set, rule("edited", fmt.Sprintf("f%d > 0 AND COUNT(*) OVER (RANGE INTERVAL %d SECOND PRECEDING) > 0", i, i+1)))
		require.Less(t, set.Width, 100)
		require.Equal(t, 1, set.WindowWidth)
	}
	set = edit(t, withoutRule(t, set, "edited"), func(b *ruleset.Builder) { b.PutRule(held, 1) })

	require.False(t, set.SameSlots(first))
	require.Equal(t, []string{"held", "kept"}, hits(t, set, `{"shop_id":1,"ip":"x","coupon":"x"}`))
	require.Same(t, first.Rule("kept").Counters, set.Rule("kept").Counters)
}

func TestReaders(t *testing.T) {
	set := withRules(t, empty(),
		rule("both", "shop.level > 1 AND shop.name = 'x'"),
		rule("name", "shop.name = 'y'"),
		rule("other", "shops.level > 1"))
	require.ElementsMatch(t, []string{"both", "name"}, ids(set.LookupReaders("shop")))
	require.Equal(t, []string{"both"}, ids(set.ColumnReaders("shop", "level")))
	require.Equal(t, []string{"level", "name"}, set.ColumnsRead("shop"))

	set = withoutRule(t, withRules(t, set, rule("name", "1")), "both")
	require.Empty(t, ids(set.LookupReaders("shop")))
}
