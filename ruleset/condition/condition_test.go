package condition_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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

// envOf scans an event for all the fields that were compiled so far.
func envOf(t testing.TB, fields *event.Fields, data string) *condition.Env {
	wanted := make([]event.Field, fields.Len())
	for slot := range wanted {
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
			env := envOf(t, fields, data)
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
