package condition_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"rulecast/internal/event"
	"rulecast/ruleset/condition"
)

// misses is the promise of a Guard, written plainly.
func misses(g *condition.Guard, env condition.Env) bool {
	switch {
	case g == nil:
		return false
	case g.All != nil:
		return slices.ContainsFunc(g.All, func(part *condition.Guard) bool { return misses(part, env) })
	case g.Any != nil:
		return !slices.ContainsFunc(g.Any, func(part *condition.Guard) bool { return !misses(part, env) })
	case g.Expr == nil:
		return testMisses(g, env.Row[g.Slot])
	default:
		env.Err = nil
		return testMisses(g, g.Expr.Eval(&env)) && env.Err == nil
	}
}

func testMisses(g *condition.Guard, v event.Value) bool {
	is := func(constant event.Value, orders ...int) bool {
		order, err := event.Compare(v, constant)
		return err == nil && slices.Contains(orders, order)
	}
	switch {
	case v.IsNull():
		return true
	case g.Equals != nil:
		return !slices.ContainsFunc(g.Equals, func(constant event.Value) bool { return !is(constant, -1, 1) })
	case g.Prefix+g.Substring != "":
		return !strings.HasPrefix(v.String(), g.Prefix) || !strings.Contains(v.String(), g.Substring)
	default:
		return is(g.Min, -1, 0, 1) && is(g.Max, -1, 0, 1) && (is(g.Min, -1) || !g.Max.IsNull() && is(g.Max, 1))
	}
}

// checkGuards fails if an index could skip a condition that hits or errs.
func checkGuards(t *testing.T, c *condition.Condition, env *condition.Env, text string) {
	if env.Err = nil; c.Holds(env) || env.Err != nil {
		require.False(t, misses(c.Guard, *env), text)
	}
}

func describe(fields *event.Fields, guards ...*condition.Guard) (described []string) {
	for _, g := range guards {
		if g == nil {
			continue
		}
		subject := fields.Path(g.Slot).String()
		if g.Expr != nil {
			subject = g.Expr.Text
		}
		switch {
		case g.All != nil:
			subject = fmt.Sprint("all", describe(fields, g.All...))
		case g.Any != nil:
			subject = fmt.Sprint("any", describe(fields, g.Any...))
		case g.Equals != nil:
			subject += fmt.Sprint(g.Equals)
		case g.Prefix+g.Substring != "":
			subject += ":" + g.Prefix + "%" + g.Substring
		default:
			subject += fmt.Sprintf(":%v..%v", g.Min, g.Max)
		}
		described = append(described, subject)
	}
	return described
}

func TestGuards(t *testing.T) {
	for text, want := range map[string]string{
		"a = 1 AND (b > 2 AND 5 >= b) AND a <> b":               "all[a[1] b:2..NULL b:NULL..5]",
		"a IN ('x', NULL, 2 + 1)":                               "a[x 3]",
		"a BETWEEN -1 AND 1.5 OR b = 1":                         "any[a:-1..1.5 b[1]]",
		"lower(a) = 'x'":                                        "LOWER(a)[x]",
		`a LIKE 'x\_y_%' OR a REGEXP '^z[0-9]'`:                 "any[a:x_y% a:z%]",
		"a REGEXP 'one|two'":                                    "any[a:%one a:%two]",
		"a = 1 OR b <> 1":                                       "",
		"NOT a = 2 AND a = b AND (a = b) = 1":                   "",
		"a REGEXP '(?i)^x'":                                     "",
		"a = DATE '2027-01-02'":                                 "",
		"ABS(SUM(a) OVER (RANGE INTERVAL 1 DAY PRECEDING)) > 1": "",
	} {
		fields := new(event.Fields)
		c, err := condition.NewCompiler(fields, nil).Compile(text)
		require.NoError(t, err)
		assert.Equal(t, want, strings.Join(describe(fields, c.Guard), ""), text)
	}
}

func TestACleanMissDropsTheErrorsOfOtherConjuncts(t *testing.T) {
	for text, want := range map[string]error{
		"bad > 5 AND n = 1":       nil,
		"n = 1 AND bad > 5":       nil,
		"bad > 5 AND missing = 1": nil,
		"bad > 5 AND n = 2":       event.ErrNotNumber,
		"bad > 5 OR n = 1":        event.ErrNotNumber,
	} {
		fields := new(event.Fields)
		c, err := condition.NewCompiler(fields, nil).Compile(text)
		require.NoError(t, err)
		env := envOf(t, fields, c.Slots, `{"bad":"x","n":2}`)
		assert.False(t, c.Holds(env), text)
		assert.Equal(t, want, env.Err, text)
	}
}
