package integration

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"rulecast/integration/harness"
	"rulecast/integration/servers"
	"rulecast/integration/servers/servertest"
)

func buildDemo(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "demo")
	_, err := servers.Output(exec.CommandContext(t.Context(), "go", "build", "-o", path, "./demo"))
	require.NoError(t, err)
	return path
}

func TestDemoEndsByItself(t *testing.T) {
	demo := exec.CommandContext(t.Context(), buildDemo(t), "--rulecast", harness.Binary(t))
	temp := t.TempDir()
	demo.Env = append(demo.Environ(), "TMPDIR="+temp)
	result := harness.Finish(t, demo)

	require.Zero(t, result.ExitCode, result.Stderr)
	require.Regexp(t, `(?s)"product":\{.*INSERT INTO rules.*"tags":\["big"\].*"rule":"device-burst".*"value":4.*--defaults-file`, result.Stdout)
	left, err := os.ReadDir(temp)
	require.NoError(t, err)
	require.Empty(t, left)
}

// No test starts a Docker engine. This one runs the file's own commands, on this machine's addresses and paths.
func TestComposeCommandsTagOrders(t *testing.T) {
	var compose struct {
		Services map[string]struct{ Command []string }
	}
	text, err := os.ReadFile("../docker-compose.yml")
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, &compose))

	site := harness.New(t)
	pipeline := site.NewPipelineOn(servertest.Kafka(t, servers.KafkaOptions{}), 1)
	local := map[string]string{
		"kafka:19092": pipeline.Cluster.Bootstrap(), "/var/lib/rulecast": t.TempDir(), "0.0.0.0:9464": "127.0.0.1:0",
	}
	command := func(service string) []string {
		args := slices.Clone(compose.Services[service].Command)
		for i, arg := range args {
			args[i] = cmp.Or(local[arg], arg)
		}
		return args
	}

	_, err = servers.Output(pipeline.Cluster.Tool(t.Context(), "org.apache.kafka.tools.TopicCommand", command("topic")...))
	require.NoError(t, err)
	site.MustRun(command("migrate")...)
	sample, err := filepath.Glob("demo/sample/*.sql")
	require.NoError(t, err)
	for _, path := range sample {
		statements, err := os.ReadFile(path)
		require.NoError(t, err)
		site.MustExec(string(statements))
	}

	workspace, err := servers.NewWorkspace("compose")
	require.NoError(t, err)
	defer workspace.Close()
	rulecast, err := workspace.Start("rulecast", site.Command(command("rulecast")...))
	require.NoError(t, err)
	defer func() { t.Log(rulecast.Log()) }()
	_, err = workspace.Start("orders", exec.CommandContext(t.Context(), buildDemo(t), command("orders")...))
	require.NoError(t, err)

	alerts := harness.ParseRecords[harness.Alert](t, pipeline.Read("orders-alerts").Await(1))
	require.Equal(t, "device-burst", alerts[0].Rule)
	tagged := harness.ParseRecords[harness.Tagged](t, pipeline.Read("orders-tagged").Await(1))
	require.Contains(t, tagged[0].Lookups, "product")
	require.NoError(t, rulecast.Stop())
}
