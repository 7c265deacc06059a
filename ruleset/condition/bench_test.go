package condition_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"rulecast/internal/event"
	"rulecast/ruleset/condition"
)

const order = `{"ts":1784982567493,"user_id":"u0012345","product_id":4711,"amount":157.65,"qty":3,` +
	`"currency":"EUR","ip":"10.12.200.7","user":{"country":"DE"}}`

var usualConditions = []string{
	"amount > 100",
	"amount > 100 AND currency = 'EUR' AND user.country <> 'US'",
	"user.country IN ('US', 'BR', 'IN', 'CN', 'FR', 'DE')",
	"product_id IN (1, 2, 3, 4, 5, 4711)",
	"ip LIKE '10.12.%'",
	"amount BETWEEN 100 AND 200",
	"amount * qty > 400",
	"amount / qty > 50",
	"HOUR(ts) < 23",
	"product_id NOT IN (SELECT value FROM lists WHERE list = 'words')",
}

func usual(t testing.TB, text string) (*condition.Condition, *condition.Env) {
	fields := new(event.Fields)
	c, err := condition.NewCompiler(fields, nil).Compile(text)
	require.NoError(t, err)
	env := envOf(t, fields, c.Slots, order)
	env.Lists = words{}
	require.True(t, c.Holds(env), text)
	return c, env
}

func TestUsualConditionsDoNotAllocate(t *testing.T) {
	for _, text := range usualConditions {
		c, env := usual(t, text)
		assert.Zero(t, testing.AllocsPerRun(10, func() { c.Holds(env) }), text)
	}
}

func BenchmarkHolds(b *testing.B) {
	for _, text := range usualConditions {
		b.Run(text, func(b *testing.B) {
			c, env := usual(b, text)
			for b.Loop() {
				c.Holds(env)
			}
		})
	}
}

func BenchmarkCompile(b *testing.B) {
	compiler := condition.NewCompiler(new(event.Fields), nil)
	for i := 0; b.Loop(); i++ {
		if _, err := compiler.Compile(fmt.Sprintf("merchant_id = 'm%05d' AND amount > %d.50", i, i)); err != nil {
			b.Fatal(err)
		}
	}
}
