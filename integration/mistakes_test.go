package integration

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"rulecast/integration/harness"
	"rulecast/integration/servers/servertest"
)

func TestEachCommandNamesTheFixForAWrongLogin(t *testing.T) {
	t.Parallel()
	site := harness.New(t)
	wrongPassword := site.Server.Config(site.Name)
	wrongPassword.Passwd = "wrong"
	for dsn, fix := range map[string]string{
		wrongPassword.FormatDSN(): "check the user and password",
		site.Server.DSN("absent"): "CREATE DATABASE",
	} {
		for _, command := range [][]string{{"migrate"}, {"status"}, {"replay", site.File("")}, {"run", "--server-id", "5", "--http", ""}} {
			assert.Contains(t, mustFail(t, site, append(command, "--mysql", dsn)...), fix, command[0])
		}
	}
}

func TestReplayRefusesAJSONArray(t *testing.T) {
	t.Parallel()
	site := harness.New(t)
	const event = `{"ts":1800000000}`
	for _, text := range []string{"[" + event + "]", "\uFEFF[\r\n" + event + "\r\n]\r\n"} {
		assert.Contains(t, mustFail(t, site, "replay", site.File(text)), "jq -c")
	}
	assert.Len(t, site.Replay([]string{"[1]", "[" + event + "]", event}).DeadLetters, 2)
}

func TestAClosedPipeIsACleanStop(t *testing.T) {
	t.Parallel()
	site := harness.New(t)
	site.MustExec(`INSERT INTO rules (id, expr) VALUES ('n', 'COUNT(*) OVER (RANGE INTERVAL 1 HOUR PRECEDING) > 0')`)
	const event = `{"ts":1800000000}` + "\n"
	args := []string{"run", "--server-id", fmt.Sprint(servertest.ServerID()), "--state-dir", t.TempDir(), "--http", ""}
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer writer.Close()
	require.NoError(t, reader.Close())

	var log strings.Builder
	run := site.Command(args...)
	run.Stdin, run.Stdout, run.Stderr = strings.NewReader(event), writer, &log
	require.EqualError(t, run.Run(), "exit status 141", &log)
	assert.NotContains(t, log.String(), "broken pipe")
	assert.Empty(t, site.Strings("SELECT name FROM rule_instances"))

	again := site.Command(args...)
	again.Stdin = strings.NewReader(event)
	assert.Contains(t, harness.Finish(t, again).Stdout, `"values":[2]`, "the window was saved")
}
