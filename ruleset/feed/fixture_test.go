package feed_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"rulecast/integration/servers/servertest"
	"rulecast/migrations"
	"rulecast/ruleset"
	"rulecast/ruleset/feed"
)

const patience = time.Minute

var fields = ruleset.Options{KeyField: "user_id", TypeField: "type", TimeField: "ts", SpillDir: os.TempDir()}

func TestMain(m *testing.M) {
	slog.SetLogLoggerLevel(slog.LevelWarn)
	os.Exit(m.Run())
}

func migrate(t testing.TB, db *servertest.Database) *servertest.Database {
	t.Helper()
	_, err := migrations.Up(t.Context(), db.DSN)
	require.NoError(t, err)
	return db
}

func newDatabase(t testing.TB) *servertest.Database { return migrate(t, servertest.NewDatabase(t)) }

// An instance is a running Feed.
type instance struct {
	*feed.Feed
	t    testing.TB
	stop func() error
}

func launch(t testing.TB, options feed.Options) *instance {
	t.Helper()
	options.ServerID, options.Rules = servertest.ServerID(), fields
	f, err := feed.New(options)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- f.Run(ctx) }()
	stop := sync.OnceValue(func() error {
		cancel()
		return <-done
	})
	t.Cleanup(func() { _ = stop() })
	return &instance{f, t, stop}
}

func start(t testing.TB, options feed.Options) *instance {
	t.Helper()
	in := launch(t, options)
	in.await(1)
	return in
}

func (in *instance) await(batch int64) *ruleset.Set {
	in.t.Helper()
	ctx, cancel := context.WithTimeout(in.t.Context(), patience)
	defer cancel()
	if err := in.Wait(ctx, batch); err != nil {
		health := in.Health()
		require.FailNow(in.t, "no batch", "%d: %v; %+v; Run: %v", batch, err, health, in.stop())
	}
	return in.Current()
}

// awaitContents waits until the Set holds exactly these lines of contents.
func (in *instance) awaitContents(want ...string) {
	in.t.Helper()
	eventually(in.t, want, func() []string { return contents(in.Current()) })
}

func eventually(t testing.TB, want []string, get func() []string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Equal(c, strings.Join(want, "\n"), strings.Join(get(), "\n"))
	}, patience, 5*time.Millisecond)
}

// contents has a line for each rule, list row and lookup row.
func contents(set *ruleset.Set) (lines []string) {
	for rule := range set.Rules() {
		lines = append(lines, fmt.Sprintf("%s v%d: %s", rule.ID, rule.Version, rule.Expr))
	}
	rules := len(lines)
	for row := range set.ListRows() {
		lines = append(lines, fmt.Sprintf("list %s: %s", row.List, row.Value))
	}
	for _, lookup := range set.Lookups {
		for key, object := range lookup.Rows.All() {
			lines = append(lines, fmt.Sprintf("lookup %s: %s %s", lookup.Name, key, json.RawMessage(object)))
		}
	}
	slices.Sort(lines[rules:])
	return lines
}

func batches(db *servertest.Database) []string {
	return db.Strings("SELECT CONCAT_WS(' ', id, status, source, IF(gap, 'gap', NULL)) FROM rule_batches ORDER BY id")
}
