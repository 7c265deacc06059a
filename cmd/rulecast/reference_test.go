package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "write the flag reference of docs/commands.md from the code")

func TestFlagReferenceMatchesTheCode(t *testing.T) {
	const page, heading = "../../docs/commands.md", "| flag | commands | default | meaning |\n|---|---|---|---|\n"
	text, err := os.ReadFile(page)
	require.NoError(t, err)
	prose, documented, found := strings.Cut(string(text), heading)
	require.True(t, found)
	reference := flagReference(newParser(new(cli)).Model)
	if *update {
		require.NoError(t, os.WriteFile(page, []byte(prose+heading+reference), 0o600))
		return
	}
	assert.Equal(t, reference, documented, "run: go test ./cmd/rulecast -run FlagReference -update")
}

// flagReference has a row for each flag, and more than one where commands give it other meanings.
func flagReference(app *kong.Application) string {
	commands := map[[3]string][]string{}
	add := func(command string, flags []*kong.Flag) {
		for _, f := range flags {
			usage, fallback := "--"+f.Name, f.Default
			if f.PlaceHolder != "" {
				usage += " " + strings.ReplaceAll(f.PlaceHolder, "|", `\|`)
			}
			if f.Required {
				fallback = "required"
			}
			row := [3]string{usage, fallback, strings.NewReplacer("<", "&lt;", "|", `\|`).Replace(f.Help)}
			commands[row] = append(commands[row], command)
		}
	}
	add("all", app.Flags)
	for _, command := range app.Children {
		add(command.Name, command.Flags)
	}
	var table strings.Builder
	for _, row := range slices.SortedFunc(maps.Keys(commands), func(a, b [3]string) int { return slices.Compare(a[:], b[:]) }) {
		fmt.Fprintf(&table, "| `%s` | %s | %s | %s |\n", row[0], strings.Join(commands[row], ", "), row[1], row[2])
	}
	return table.String()
}

func TestEveryCommandHasAnExampleWhoseFlagsExist(t *testing.T) {
	app := newParser(new(cli)).Model
	for _, command := range app.Children {
		_, example, found := strings.Cut(command.Detail, "Example")
		require.True(t, found, command.Name)
		assert.Contains(t, example, "rulecast "+command.Name)
		for word := range strings.FieldsSeq(example) {
			if name, ok := strings.CutPrefix(word, "--"); ok {
				assert.True(t, slices.ContainsFunc(command.Flags, func(f *kong.Flag) bool { return f.Name == name }), "%s %s", command.Name, word)
			}
		}
	}
}

func TestMistypedWordsGetASuggestion(t *testing.T) {
	for typed, meant := range map[string]string{"rollback --dryrun": `"--dry-run"`, "status --jsno": `"--json"`, "histroy": `"history"`} {
		_, err := newParser(new(cli)).Parse(strings.Fields(typed))
		assert.ErrorContains(t, err, "did you mean")
		assert.ErrorContains(t, err, meant)
	}
}
