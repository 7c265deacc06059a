package window

import (
	"fmt"

	"rulecast/internal/event"
)

// The model needs the package's insides, and the streams import the package, so the test that joins them is an external one.

type Model = model

var NewModel = newModel

func (m *model) Use(all []Series)             { m.use(all) }
func (m *model) Observe(at int64, key string) { m.observe(at, key) }

// Check counts one ask, and returns the model's verdicts unless they agree with the answers.
func (m *model) Check(named Series, key string, at int64, value event.Value, answers []Answer, recount bool) (disagreement string) {
	if !recount && !m.series[named.ID].cooldown {
		m.series[named.ID].insert(key, at, value)
		return ""
	}
	for i, want := range m.count(named, key, at, value) {
		if !want.agrees(answers[i]) {
			return fmt.Sprintf("%v of key %q at %d: want %+v, got %+v", named.Measures[i], key, at, want, answers[i])
		}
	}
	return ""
}
