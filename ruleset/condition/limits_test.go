package condition_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"rulecast/internal/event"
	"rulecast/ruleset/condition"
	"rulecast/ruleset/condition/syntax"
)

func nest(open, inside, end string, levels int) string {
	return strings.Repeat(open, levels) + inside + strings.Repeat(end, levels)
}

func TestLimitsOfAConditionsText(t *testing.T) {
	sized := func(size int) string { return "a = '" + strings.Repeat("x", size-6) + "'" }
	for _, c := range []struct{ text, want string }{
		{sized(syntax.MaxSize), ""},
		{sized(syntax.MaxSize + 1), "size limit of 64 KiB"},
		{nest("(", "a = 1", ")", syntax.MaxDepth), ""},
		{nest("ABS(", "a", ")", syntax.MaxDepth), ""},
		{nest("(", "a = 1", ")", syntax.MaxDepth+1), "depth limit of 200 levels"},
		{nest("NOT ", "a", "", 10_000), "depth limit"},
		{nest("-", "a", "", 60_000), "depth limit"},
		{nest("CASE WHEN ", "a", " THEN 1 END", 1000), "depth limit"},
		{nest("a = 1 OR ", "a = 2", "", 7000), ""},
		{nest("1 = ", "a", "", 15_000), ""},
		{nest("a + ", "a > 2", "", 15_000), ""},
		{"COUNT(*) OVER (RANGE INTERVAL 9600 HOUR PRECEDING)", ""},
		{"COUNT(*) OVER (RANGE INTERVAL 9601 HOUR PRECEDING)", "limit of 400 days"},
		{"a > 1e999999999", "limit of 65 digits"},
		{"a REGEXP '" + strings.Repeat("x{1000}", 1000) + "'", "over the size limit"},
		{nest("a REGEXP 'x{1000}' OR ", "1", "", 1000), "over the size limit"},
		{`a = 1 b "x" ` + strings.Repeat("+ c ", 5000), "column 7: "},
	} {
		_, err := condition.NewCompiler(new(event.Fields), nil).Compile(c.text)
		if c.want == "" {
			assert.NoError(t, err, "%.40s", c.text)
		} else {
			assert.ErrorContains(t, err, c.want, "%.40s", c.text)
		}
	}
}

func TestCostlyConditionsStopInBoundedMemory(t *testing.T) {
	data := `{"a":"a","big":"` + strings.Repeat("a", 1<<20) + `"}`
	for _, c := range []struct{ text, want string }{
		{nest("REPLACE(", "a", ", 'a', 'aaaaaaaaaaaaaaaa')", 50), "size limit of 16 MiB"},
		{nest("REPLACE(", "'a'", ", 'a', 'aaaaaaaaaaaaaaaa')", 50), "size limit of 16 MiB"},
		{nest("CONCAT(big, ", "a", ")", 100), "work limit"},
		{"CONCAT(" + nest("big, ", "a", "", 20) + ")", "size limit of 16 MiB"},
		{"REGEXP_REPLACE(big, '^.*$', '" + strings.Repeat("$0", 1000) + "')", "size limit of 16 MiB"},
		{"big REGEXP '(a|b){1000}[cd]'", "work limit"},
		{"big LIKE '%" + strings.Repeat("_", 5000) + "b_aa'", "work limit"},
		{"a REGEXP big", "work limit"},
		{nest("big = big AND ", "0", "", 4000), "work limit"},
	} {
		fields := new(event.Fields)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		expr, err := condition.NewCompiler(fields, nil).CompileExpr(c.text)
		require.NoError(t, err)
		env := envOf(t, fields, expr.Slots, data)
		expr.Eval(env)
		runtime.ReadMemStats(&after)
		assert.ErrorContains(t, env.Err, c.want, "%.40s", c.text)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(200<<20), "%.40s", c.text)
	}
}
