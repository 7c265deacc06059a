package pipeline_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"rulecast/ruleset"
)

func TestMaxOrdersTextAsTheComparisonAroundItDoes(t *testing.T) {
	const over = " OVER (RANGE INTERVAL 1 HOUR PRECEDING)"
	set := newSet(t,
		ruleset.NewRuleRow("a", "MAX(x)"+over+" = 1000"),
		ruleset.NewRuleRow("b", "MAX(x)"+over+" = '900'"),
		ruleset.NewRuleRow("c", "MIN(x)"+over+" IN ('1000')"))
	for _, repeats := range []int{1, 100} { // a small key, and a hot one
		out := judgeText(t, set, strings.Repeat(`{"ts":1,"x":"900"}`+"\n"+`{"ts":1,"x":"1000"}`+"\n", repeats))
		lines := strings.Fields(out.tagged.String())
		for _, values := range []string{`"a","version":1,"values":[1000]`, `"b","version":1,"values":["900"]`, `"c","version":1,"values":["1000"]`} {
			require.Contains(t, lines[len(lines)-1], values)
		}
	}
}
