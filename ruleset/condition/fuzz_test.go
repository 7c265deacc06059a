package condition_test

import (
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"rulecast/internal/event"
	"rulecast/ruleset/condition"
)

// FuzzCompile holds that any text is either refused with a position and a hint, or evaluates without
// a panic to values that can be written out, and keeps the promise of its guards.
func FuzzCompile(f *testing.F) {
	g := generator{rand.New(rand.NewPCG(1, 0))}
	f.Add("COUNT(DISTINCT s) OVER (PARTITION BY n, t ORDER BY ts RANGE INTERVAL 5 MINUTE PRECEDING) > 1 -- why", g.event())
	for range 40 {
		f.Add(g.expand("<any>", 3), g.event())
	}
	f.Fuzz(evaluateAnything)
}

// TestIllTypedConditions puts each kind of value where the grammar has another.
func TestIllTypedConditions(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(*firstSeed, 1))}
	for range *seeds * expressionsPerSeed {
		text := pick(g, grammar[pick(g, "bool", "num", "int", "text", "time")]...)
		text = symbol.ReplaceAllStringFunc(text, func(name string) string {
			return pick(g, name, name, name, pick(g, "<any>", "<document>", "<textfield>", "<numfield>", "NULL", "wide", "-1e64", "1e-30"))
		})
		evaluateAnything(t, g.expand(text, 2), g.event())
	}
}

// TestMangledConditions drops, repeats and exchanges the tokens of good and bad conditions.
func TestMangledConditions(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(*firstSeed, 2))}
	token, bad, data := regexp.MustCompile(`'[^']*'|\w+|\s+|.`), lines(t, "errors.txt"), g.event()
	tokens := func() []string {
		return token.FindAllString(pick(g, g.expand("<any>", 2), bad[2*g.IntN(len(bad)/2)]), -1)
	}
	for range *seeds * expressionsPerSeed {
		mangled, other := tokens(), tokens()
		from, start := g.IntN(len(mangled)), g.IntN(len(other))
		inserted := other[start:min(start+g.IntN(6), len(other))]
		mangled = slices.Replace(mangled, from, min(from+g.IntN(4), len(mangled)), inserted...)
		evaluateAnything(t, strings.Join(mangled, ""), data)
	}
}

func evaluateAnything(t *testing.T, text string, data []byte) {
	fields := new(event.Fields)
	explanation, err := condition.NewCompiler(fields, nil).Explain(text)
	if err != nil {
		var refusal *condition.Error
		require.ErrorAs(t, err, &refusal, text)
		require.NotEmpty(t, refusal.Hint, text)
		require.LessOrEqual(t, refusal.Column, utf8.RuneCountInString(strings.Split(text, "\n")[refusal.Line-1])+1, text)
		return
	}
	if v, _ := event.FromJSON(data); !v.IsObject() {
		return
	}
	env := envOf(t, fields, explanation.Slots, string(data))
	env.Lists = words{}
	for _, w := range explanation.Windows {
		require.Contains(t, text, w.Source)
		value := event.FromInt(1)
		if w.Arg != nil {
			value = w.Arg.Eval(env)
		}
		env.Windows = append(env.Windows, value)
	}
	for _, part := range explanation.Parts(*env) {
		written := part.Value.AppendJSON(nil)
		require.True(t, json.Valid(written) && utf8.Valid(written), "%s gives %q", part.Text, written)
	}
	checkGuards(t, explanation.Condition, env, text)
}
