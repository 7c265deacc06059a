package ledger_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"rulecast/pipeline"
	"rulecast/ruleset"
	"rulecast/ruleset/ledger"
)

// A file in testdata is a run of transactions, parted by blank lines. Each has its changes, a line
// of dashes, and then the verdict and how the rules stand after it. The changes are:
//
//	rule ID EXPR [| {other columns}]
//	lookup NAME SOURCE EVENT_FIELD [| {other columns}]
//	list NAME VALUE
//	delete rule ID, delete lookup NAME, delete list NAME VALUE
//	source NAME COLUMN...   makes a table that lookups can load
func TestScenarios(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			w, accepting := newWorld(t), newWorld(t)
			accepting.accept = true
			for step := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n\n") {
				changes, want, found := strings.Cut(step, "----\n")
				require.True(t, found, step)
				require.Equal(t, want, w.commit(changes), changes)
				require.Equal(t, want, accepting.commit(changes), changes)
				w.checkRebuilds()
				accepting.checkRebuilds()
			}
		})
	}
}

// A world is the tables, a Ledger, and all entries that it has applied.
type world struct {
	t       *testing.T
	ledger  *ledger.Ledger
	sources map[string][]string
	tables  map[ledger.Key]ledger.Row
	log     []ledger.Entry
	accept  bool // instead of Apply
}

func newLedger() *ledger.Ledger {
	return ledger.New(ruleset.Empty(ruleset.Options{KeyField: "user_id", TypeField: "type", TimeField: "ts"}))
}

func newWorld(t *testing.T) *world {
	return &world{t: t, ledger: newLedger(), sources: map[string][]string{}, tables: map[ledger.Key]ledger.Row{}}
}

func (w *world) checks() ledger.Checks {
	return ledger.Checks{Judge: pipeline.Trial, Columns: func(l *ruleset.Lookup) ([]string, error) {
		switch {
		case w.sources[l.SourceTable] == nil:
			return nil, fmt.Errorf("%w: there is no %s", ledger.ErrBadSource, l.SourceTable)
		case l.Columns != nil:
			return l.Columns, nil
		}
		return w.sources[l.SourceTable], nil
	}}
}

type values map[string]json.RawMessage

func (v values) Value(column string) json.RawMessage { return v[column] }

func (w *world) parse(line string) ledger.Change {
	line, others, _ := strings.Cut(line, " | ")
	line, deleted := strings.CutPrefix(line, "delete ")
	kind, rest, _ := strings.Cut(line, " ")
	columns := map[string][]string{"rule": {"id", "expr"}, "list": {"list", "value"}, "lookup": {"name", "source_table", "event_field"}}[kind]
	require.NotNil(w.t, columns, line)
	row := values{}
	if others != "" {
		require.NoError(w.t, json.Unmarshal([]byte(others), &row))
	}
	for i, text := range strings.SplitN(rest, " ", len(columns)) {
		row[columns[i]] = fmt.Appendf(nil, "%q", text)
	}
	if deleted {
		return ledger.Delete(ledger.Table(kind+"s"), row)
	}
	return ledger.Put(ledger.Table(kind+"s"), row)
}

func (w *world) commit(text string) string {
	changes := w.ledger.NewChanges()
	for line := range strings.Lines(text) {
		switch words := strings.Fields(line); words[0] {
		case "#":
		case "source":
			w.sources[words[1]] = words[2:]
		default:
			changes.Add(w.parse(strings.TrimSpace(line)))
		}
	}
	tables := maps.Clone(w.tables)
	for change := range changes.All() {
		tables[change.Key] = change.Row
	}
	before := describe(w.ledger)
	batch, err := w.ledger.Propose(changes, w.checks())
	require.Equal(w.t, before, describe(w.ledger), "a proposal changes nothing")
	if err != nil {
		return "error: " + err.Error()
	}
	if batch == nil {
		return "no batch"
	}
	w.tables = tables
	require.NoError(w.t, batch.Entries(func(e ledger.Entry) error {
		w.log = append(w.log, e)
		return nil
	}))
	if w.accept {
		require.NoError(w.t, w.ledger.Accept(batch))
	} else {
		require.NoError(w.t, w.ledger.Apply(batch.ID, batch.Entries))
	}
	return strings.Join(append([]string{fmt.Sprint("batch ", batch.ID, " ", batch.Status)}, describe(w.ledger)...), "\n")
}

func describe(l *ledger.Ledger) []string {
	var live, lists []string
	for rule := range l.Set().Rules() {
		live = append(live, strings.TrimSuffix(fmt.Sprintf("%s v%d %s", rule.ID, rule.Version, rule.Mode), " live"))
	}
	for _, lookup := range l.Set().Lookups {
		live = append(live, "lookup "+lookup.Name)
	}
	for row := range l.Set().ListRows() {
		lists = append(lists, row.List+"/"+row.Value)
	}
	slices.Sort(lists)
	lines := []string{strings.TrimSpace("live: " + strings.Join(append(live, lists...), ", "))}
	for _, e := range l.Held() {
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("held in %s: %s: %s", e.Group, e.Key, e.Error), ": "))
	}
	return lines
}

func entriesOf(all []ledger.Entry) ledger.Entries {
	return func(visit func(ledger.Entry) error) error {
		for _, e := range all {
			if err := visit(e); err != nil {
				return err
			}
		}
		return nil
	}
}

// checkRebuilds holds the Ledger to the tables, to all its entries at once, and to each row's newest entry.
func (w *world) checkRebuilds() {
	comparison, digest := w.ledger.Compare(), uint64(0)
	for key, row := range w.tables {
		if digest += row.Hash(); row != "" {
			comparison.Add(ledger.Change{Key: key, Row: row})
		}
	}
	differences, err := comparison.Changes()
	require.NoError(w.t, err)
	assert.Empty(w.t, slices.Collect(differences.All()))
	assert.Equal(w.t, digest, w.ledger.Digest())

	newest := map[ledger.Key]ledger.Entry{}
	for _, e := range w.log {
		e.Before = ""
		newest[e.Key] = e
	}
	for _, entries := range [][]ledger.Entry{w.log, slices.Collect(maps.Values(newest))} {
		rebuilt := newLedger()
		require.NoError(w.t, rebuilt.Apply(w.ledger.Set().Batch, entriesOf(entries)))
		assert.Equal(w.t, describe(w.ledger), describe(rebuilt))
		assert.Equal(w.t, digest, rebuilt.Digest())
	}
}
