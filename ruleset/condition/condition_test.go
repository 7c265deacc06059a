package condition_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"rulecast/internal/aggregate"
	"rulecast/internal/event"
	"rulecast/ruleset/condition"
)

// lines returns the lines of a test file that are neither blank nor comments.
func lines(t testing.TB, name string) (kept []string) {
	data, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimRight(line, "\n"); line != "" && line[0] != '#' {
			kept = append(kept, line)
		}
	}
	require.NotEmpty(t, kept)
	return kept
}

// envOf scans an event for the slots of the only condition that was compiled against fields.
func envOf(t testing.TB, fields *event.Fields, slots []int, data string) *condition.Env {
	wanted := make([]event.Field, len(slots))
	for _, slot := range slots {
		wanted[slot] = event.Field{Path: fields.Path(slot), Slot: slot}
	}
	env := &condition.Env{Row: make([]event.Value, len(wanted))}
	_, err := event.NewScanner(wanted).Scan([]byte(data), env.Row, new(event.Scratch))
	require.NoError(t, err, data)
	return env
}

func TestRulings(t *testing.T) {
	data, zone := "{}", time.UTC
	for _, line := range lines(t, "rulings.txt") {
		switch directive, rest, _ := strings.Cut(line, " "); directive {
		case "event":
			data = rest
		case "zone":
			var err error
			zone, err = time.LoadLocation(rest)
			require.NoError(t, err)
		default:
			text, want, _ := strings.Cut(line, " ==> ")
			fields := new(event.Fields)
			expr, err := condition.NewCompiler(fields, zone).CompileExpr(text)
			if !assert.NoError(t, err, text) {
				continue
			}
			env := envOf(t, fields, expr.Slots, data)
			got := string(expr.Eval(env).AppendJSON(nil))
			if env.Err != nil {
				got += " and an error"
			}
			assert.Equal(t, want, got, text)
		}
	}
}

func TestErrors(t *testing.T) {
	compiler := condition.NewCompiler(new(event.Fields), time.UTC)
	compiler.TimeField = event.Path{"created_at"}
	cases := lines(t, "errors.txt")
	for i := 0; i < len(cases); i += 2 {
		text := strings.ReplaceAll(cases[i], "⏎", "\n")
		_, err := compiler.Compile(text)
		if assert.ErrorAs(t, err, new(*condition.Error), text) {
			assert.Equal(t, strings.TrimSpace(cases[i+1]), err.Error(), text)
		}
	}
}

func TestACompiledConditionNamesWhatItReads(t *testing.T) {
	const distinct = "count(DISTINCT if(Status='failed',card.bin,NULL))\n over (partition by u, lower(`v w`) order by ts range interval 2 week preceding)"
	const all = "COUNT(*) OVER (RANGE BETWEEN INTERVAL '90' SECOND PRECEDING AND CURRENT ROW)"
	fields := new(event.Fields)
	c, err := condition.NewCompiler(fields, nil).Compile(distinct + " > " + all + " /* why */ AND u NOT IN (select `value` from lists where list = \"it's\")")
	require.NoError(t, err)

	assert.Equal(t, []int{0, 1, 2, 3}, c.Slots)
	assert.Equal(t, []string{"it's"}, c.Lists)
	require.Len(t, c.Windows, 2)
	assert.Equal(t, condition.Window{Source: all, Func: aggregate.Count, Length: 90 * time.Second}, c.Windows[1])
	w := c.Windows[0]
	assert.Equal(t, distinct, w.Source)
	assert.Equal(t, aggregate.CountDistinct, w.Func)
	assert.Equal(t, 14*24*time.Hour, w.Length)
	assert.Equal(t, []int{0, 1}, w.Arg.Slots)
	require.Len(t, w.Keys, 2)
	assert.True(t, w.Keys[0].IsField())
	assert.False(t, w.Keys[1].IsField())

	env := envOf(t, fields, c.Slots, `{"u":7}`)
	env.Lists, env.Windows = words{}, []event.Value{event.FromInt(3), event.FromInt(2)}
	assert.True(t, c.Holds(env))
	slices.Reverse(env.Windows)
	assert.False(t, c.Holds(env))
}

// Stored window state is found by these texts, so a change here loses users' counts.
func TestTheTextOfAnExprIsStable(t *testing.T) {
	for source, want := range map[string]string{
		"(( `user`.id )) -- why":                    "user.id",
		"`a.b.c.d`":                                 "`a.b.c.d`",
		`status!="it's" && !x || y mod 2.0`:         "((status <> 'it''s') AND (NOT x)) OR (y % 2.0)",
		"a-(b-c)*-1 not between 1 and true":         "NOT ((a - ((b - c) * (-1))) BETWEEN 1 AND 1)",
		"items->>'$[0].sku' not in ('a',null)":      "NOT (JSON_UNQUOTE(JSON_EXTRACT(items, '$[0].sku')) IN ('a', NULL))",
		"ucase(trim(substr(a from 2)))":             "UPPER(TRIM(BOTH ' ' FROM SUBSTRING(a, 2)))",
		"case a when 1 then convert(b,decimal) end": "CASE a WHEN 1 THEN CAST(b AS DECIMAL(10,0)) ELSE NULL END",
		"timestampdiff(day,a,date '2027-01-02')":    "TIMESTAMPDIFF(DAY, a, CAST('2027-01-02' AS DATE))",
		"a like 'x|%' escape '|' is not true":       "NOT ((a LIKE 'x|%' ESCAPE '|') IS TRUE)",
	} {
		expr, err := condition.NewCompiler(new(event.Fields), nil).CompileExpr(source)
		require.NoError(t, err)
		assert.Equal(t, want, expr.Text)
	}
}

func TestAnExprHasNeitherWindowsNorLists(t *testing.T) {
	for _, text := range []string{"SUM(a) OVER (RANGE INTERVAL 1 DAY PRECEDING)", "a IN (SELECT value FROM lists WHERE list = 'x')"} {
		_, err := condition.NewCompiler(new(event.Fields), nil).CompileExpr(text)
		assert.ErrorContains(t, err, "cannot be used here")
	}
}
