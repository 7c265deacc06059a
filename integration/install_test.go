package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"rulecast/integration/harness"
	"rulecast/integration/servers"
	"rulecast/integration/servers/servertest"
)

func TestInstalledFromAnArchive(t *testing.T) {
	dist, home := t.TempDir(), t.TempDir()
	platform := runtime.GOOS + "-" + runtime.GOARCH
	name := "rulecast-v1.2.3-" + platform
	runIn(t, harness.Root(t), "make", "dist", "VERSION=v1.2.3", "PLATFORMS="+platform, "DIST="+dist)
	runIn(t, home, "tar", "-xzf", filepath.Join(dist, name+".tar.gz"))

	binary := filepath.Join(home, name, "rulecast")
	require.Contains(t, runIn(t, home, binary, "version"), "rulecast v1.2.3 ")
	require.FileExists(t, filepath.Join(home, name, "docs", "operations.md"))
	requireMainJob(t, binary)
}

// This one sees what is committed, not the working tree.
func TestInstalledFromAClone(t *testing.T) {
	clone, home := t.TempDir(), t.TempDir()
	runIn(t, clone, "git", "clone", "--depth=1", "file://"+harness.Root(t), ".")
	// Without paths in it, the build shares its cache with that of the archive.
	runIn(t, clone, "env", "GOBIN="+home, "CGO_ENABLED=0", "go", "install", "-trimpath", "./cmd/rulecast")
	require.NoError(t, os.RemoveAll(clone))

	requireMainJob(t, filepath.Join(home, "rulecast"))
}

func runIn(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	output, err := servers.Output(cmd)
	require.NoError(t, err)
	return output
}

// requireMainJob has binary migrate a database, and count Kafka orders by a rule that is committed while it runs.
func requireMainJob(t *testing.T, binary string) {
	t.Helper()
	site := harness.NewWith(t, servertest.SharedMySQL(t), binary)
	pipeline := site.NewPipeline(2)
	instance := pipeline.Start()
	instance.AwaitReady()
	site.MustRun("apply", site.File(`INSERT INTO rules (id, expr, tag, alert) VALUES ('burst',
		'COUNT(*) OVER (PARTITION BY device_id RANGE INTERVAL 5 MINUTE PRECEDING) > 2', 'burst', TRUE);`))
	const order = `{"device_id":"d1","ts":1800000000}`
	pipeline.Produce(order, order, order)

	var tags []string
	for _, tagged := range harness.ParseRecords[harness.Tagged](t, pipeline.Read(pipeline.Out).Await(3)) {
		tags = append(tags, tagged.Tags...)
	}
	require.Equal(t, []string{"burst"}, tags)
	require.Equal(t, "burst", harness.ParseRecords[harness.Alert](t, pipeline.Read(pipeline.Alerts).Await(1))[0].Rule)
	require.NoError(t, instance.Stop())
}
