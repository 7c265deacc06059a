package ruleset_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"rulecast/ruleset"
	"rulecast/ruleset/condition"
)

// A generator draws rules and events from few, awkward values, so that they often meet.
type generator struct{ *rand.Rand }

var (
	numbers = []string{"0", "5", "7", "7.0", "7.5", "10", "-3", "501", "0.1", "0.10000000000000000001",
		"9007199254740992", "9007199254740993", "18446744073709551615"}
	texts = append([]string{"", " 7", "00501", "1e1", "7a", "a", "ab", "abc", "b", "é", "[1]"}, numbers...)
)

func (g generator) oneOf(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) comparison(field string) string {
	quoting := g.IntN(3) // never, always, at random
	constant := func() string {
		if quoting == 1 || quoting == 2 && g.IntN(2) == 0 {
			return "'" + g.oneOf(texts...) + "'"
		}
		return g.oneOf(numbers...)
	}
	operator := g.oneOf("=", "=", "<", "<=", ">", ">=", "<>", "<=>")
	return g.oneOf(
		field+" "+operator+" "+constant(),
		constant()+" "+operator+" "+field,
		fmt.Sprintf("%s %s (%s, %s, %s)", field, g.oneOf("IN", "IN", "NOT IN"), constant(), constant(), g.oneOf(constant(), constant(), "NULL")),
		fmt.Sprintf("%s BETWEEN %s AND %s", field, constant(), constant()),
		fmt.Sprintf("%s LIKE '%s%s%s'", field, g.oneOf("", "", "%", "_"), g.oneOf(texts...), g.oneOf("%", "%", "_", "", "%c")),
		fmt.Sprintf("%s REGEXP '%s'", field, g.oneOf("^7", "^ab?", "^a|b", "^50[0-9]", "^(a|7)", "(?i)^A", "^7$", "bc", "a?b+", "(0|1)1$", "(ab|50)+", "x*7", "7|")),
		field+g.oneOf(" + 1 > 6", " IS NULL"),
	)
}

func (g generator) condition(depth int) string {
	if depth == 0 || g.IntN(4) == 0 {
		expr := g.oneOf("ABS(a)", "LOWER(b)", "IFNULL(c, 7)", "a->'$[0]'", "b->>'$'", "CAST(c AS JSON)", "(a > b)")
		if g.IntN(40) == 0 { // a date compares only with what is one
			return "DATE(a) " + g.oneOf("=", "<", ">=") + g.oneOf(" '1970-01-01'", " '1970-01-01 00:00:00'", " '1970-01-02'")
		}
		return g.comparison(g.oneOf("a", "a", "b", "c", expr))
	}
	parts := make([]string, 2+g.IntN(2))
	for i := range parts {
		parts[i] = g.condition(depth - 1)
	}
	return g.oneOf("", "", "", "", "", "NOT ") + "(" + strings.Join(parts, g.oneOf(" AND ", " AND ", " OR ")) + ")"
}

func (g generator) rule(id string) ruleset.RuleRow {
	row := rule(id, g.condition(1+g.IntN(2)))
	row.Mode = ruleset.Mode(g.oneOf("live", "live", "live", "shadow", "off"))
	if g.IntN(3) == 0 {
		row.EventType = new(g.oneOf("order", "7", ""))
	}
	return row
}

func (g generator) event() string {
	value := func() string {
		return g.oneOf(g.oneOf(numbers...), `"`+g.oneOf(texts...)+`"`, g.oneOf("null", "true", "[1]", `{"x":1}`, "1e99", "7.00", "6", `"aa"`))
	}
	return fmt.Sprintf(`{"type":%s,"a":%s,"b":%s,"c":%s}`, g.oneOf(`"order"`, `"7"`, "7.0", `""`, "null"), value(), value(), value())
}

type outcome struct {
	id, expr    string
	hit, failed bool
}

// outcomes lists the rules that hit or err.
func outcomes(rules []*ruleset.Rule, env *condition.Env) (found []outcome) {
	slices.SortFunc(rules, ruleset.Order)
	for _, r := range rules {
		env.Err = nil
		if hit := r.Condition.Holds(env); hit || env.Err != nil {
			found = append(found, outcome{r.ID, r.Expr, hit, env.Err != nil})
		}
	}
	return found
}

func TestCandidatesGiveTheHitsAndErrorsOfAPlainScan(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(3, 4))}
	set, met, skipped := empty(), 0, 0
	for step := range 60 {
		rows := make([]ruleset.RuleRow, 1+g.IntN(8))
		if step%30 == 5 {
			rows = make([]ruleset.RuleRow, 800)
		}
		for i := range rows {
			rows[i] = g.rule(fmt.Sprint(g.IntN(1000)))
		}
		set = withoutRule(t, withRules(t, set, rows...), fmt.Sprint(g.IntN(1000)))

		for range 8 {
			data := g.event()
			env := read(t, set, data)
			eventType := env.Row[set.TypeSlot]
			all := slices.DeleteFunc(slices.Collect(set.Rules()), func(r *ruleset.Rule) bool {
				return r.Mode == ruleset.Off || r.EventType != nil && (eventType.IsNull() || eventType.Key() != *r.EventType)
			})
			candidates := set.Candidates(env, nil)
			require.Equal(t, outcomes(all, env), outcomes(candidates, env), data)
			met, skipped = met+len(candidates), skipped+len(all)-len(candidates)
		}
	}
	require.Greater(t, skipped, met/2, "the index left out too little for this test to mean much")
}

// A shape is a family of rules, of which event i hits only rule i.
type shape struct {
	name        string
	expr, event func(i int) string
}

func format(layout string) func(int) string {
	return func(i int) string {
		return strings.NewReplacer("#", fmt.Sprint(i), "§", fmt.Sprint(1<<62+i)).Replace(layout)
	}
}

var shapes = []shape{
	{"equal", format("currency = 'USD' AND merchant = 'm#' AND amount > 5"), format(`{"currency":"USD","merchant":"m#","amount":9}`)},
	{"in", format("merchant IN ('m#', 'n#')"), format(`{"merchant":"n#"}`)},
	{"or", format("merchant = 'm#' OR merchant = 'n#'"), format(`{"merchant":"n#"}`)},
	{"or-of-fields", format("merchant = 'm#' OR (device = 'd#' AND amount > 5)"), format(`{"merchant":"m#","device":"d#","amount":9}`)},
	{"or-of-ranges", format("amount BETWEEN #.1 AND #.2 OR amount BETWEEN -#.2 AND -#.1"), format(`{"amount":-#.15}`)},
	{"expression", format("amount * 2 BETWEEN #.1 * 2 AND #.9 * 2"), format(`{"amount":#.5}`)},
	{"like-inside", format("email LIKE '%+#@%'"), format(`{"email":"ann+#@example.com"}`)},
	{"regexp-inside", format("agent REGEXP '[a-z]+/(bot#;|crawl#;)'"), format(`{"agent":"x/bot#;"}`)},
	{"quoted-rule", format("merchant = '§'"), format(`{"merchant":§}`)},
	{"quoted-event", format("merchant = §"), format(`{"merchant":"§"}`)},
	{"between", format("currency = 'USD' AND amount BETWEEN #.1 AND #.9"), format(`{"currency":"USD","amount":#.5}`)},
	{"two-bounds", format("amount > #.1 AND amount < #.9"), format(`{"amount":"#.5"}`)},
	{"quoted-bounds", format("amount BETWEEN '#.1' AND '#.9'"), format(`{"amount":#.5}`)},
	{"like", format("ip LIKE '10.#.%'"), format(`{"ip":"10.#.1"}`)},
	{"regexp", format("sku REGEXP '^s#-[a-z]+$'"), format(`{"sku":"s#-x"}`)},
}

func (s shape) rows(count int) []ruleset.RuleRow {
	rows := make([]ruleset.RuleRow, count)
	for i := range rows {
		rows[i] = rule(fmt.Sprint(i), s.expr(i))
	}
	return rows
}

func TestExpectingAnEventAmongManyRulesAllocatesNothing(t *testing.T) {
	for _, expr := range []string{"merchant = 'm#'", "merchant = #", "merchant = '#'"} {
		set := withRules(t, empty(), shape{expr: format(expr)}.rows(5000)...)
		for _, merchant := range []string{`"m7"`, `"7"`, `7`, `-1`, `""`, `null`} {
			env := read(t, set, `{"type":"order","merchant":`+merchant+`}`)
			require.Zero(t, testing.AllocsPerRun(1, func() { set.Expect(env.Row) }), "%s on %s", expr, merchant)
		}
	}
}

func TestAnEventMeetsOnlyItsOwnRule(t *testing.T) {
	for _, shape := range shapes {
		t.Run(shape.name, func(t *testing.T) {
			set := withRules(t, empty(), shape.rows(500)...)
			for i := 0; i < 500; i += 7 {
				env := read(t, set, shape.event(i))
				candidates := set.Candidates(env, nil)
				require.Equal(t, []string{fmt.Sprint(i)}, ids(slices.Values(candidates)))
				require.Zero(t, testing.AllocsPerRun(1, func() { set.Candidates(env, candidates[:0]) }))
			}
		})
	}
}
