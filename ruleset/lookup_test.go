package ruleset_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"rulecast/ruleset"
)

func withLookup(t testing.TB, set *ruleset.Set, name, eventField string, rows map[string]string) *ruleset.Set {
	lookup, err := set.CompileLookup(ruleset.LookupRow{Name: name, EventField: eventField})
	require.NoError(t, err)
	return edit(t, set, func(b *ruleset.Builder) {
		b.PutLookup(lookup)
		for key, object := range rows {
			b.PutLookupRow(name, key, []byte(object))
		}
	})
}

func TestLookupHidesTheEventsFieldWhileItExists(t *testing.T) {
	plain := withRules(t, empty(), rule("vip", "shop.level = 9"), rule("unknown", "shop IS NULL"))
	set := withLookup(t, plain, "shop", "shop_id", map[string]string{"7": `{"level":9}`})
	const forged = `{"shop_id":8,"shop":{"level":9}}`

	require.Equal(t, []string{"vip"}, hits(t, set, `{"shop_id":7.0,"shop":{"level":1}}`))
	require.Equal(t, []string{"unknown"}, hits(t, set, forged))
	require.Equal(t, []string{"vip"}, hits(t, plain, forged))
	require.Equal(t, []string{"vip"}, hits(t, edit(t, set, func(b *ruleset.Builder) { b.DeleteLookup("shop") }), forged))
}

func TestLookupKeyedByTheFieldThatItHides(t *testing.T) {
	set := ruleset.Empty(ruleset.Options{KeyField: "user.id", TypeField: "type", TimeField: "ts"})
	set = withLookup(t, set, "user", "user.id", map[string]string{"u1": `{"level":9}`})
	set = withRules(t, set, rule("vip", "user.level = 9"), rule("forged", "user.id IS NOT NULL"))

	require.Equal(t, []string{"vip"}, hits(t, set, `{"user":{"id":"u1"}}`))
	require.Empty(t, hits(t, set, `{"user":{"id":"u2","level":9}}`))
	require.Equal(t, "u2", read(t, set, `{"user":{"id":"u2"}}`).Row[set.KeySlot].String())
}

func TestLookupsChainButNotInACircle(t *testing.T) {
	set := withLookup(t, empty(), "category", "product.category_id", map[string]string{"3": `{"name":"toys"}`})
	set = withLookup(t, set, "product", "product_id", map[string]string{"1": `{"category_id":3}`})
	set = withRules(t, set, rule("toys", "category.name = 'toys'"))
	require.NoError(t, set.CheckLookup("category"))
	require.Equal(t, []string{"toys"}, hits(t, set, `{"product_id":1}`))
	require.Empty(t, hits(t, set, `{"product":{"category_id":3}}`))

	require.ErrorContains(t, withLookup(t, set, "product", "category.name", nil).CheckLookup("product"), `the lookup "category"`)
}

func TestBadLookupColumnsAreNamed(t *testing.T) {
	for want, row := range map[string]ruleset.LookupRow{
		`name "a.b"`:                {Name: "a.b", EventField: "id"},
		"columns is not an array":   {Name: "a", EventField: "id", Columns: `"name"`},
		"defaults is not an object": {Name: "a", EventField: "id", Defaults: `[1]`},
		"event_field, ":             {Name: "a", EventField: "COUNT(*) OVER (RANGE INTERVAL 1 DAY PRECEDING)"},
	} {
		_, err := empty().CompileLookup(row)
		require.ErrorContains(t, err, want)
	}
}
