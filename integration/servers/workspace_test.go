package servers_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"rulecast/integration/servers"
)

func TestWorkspaceEndsWithAKilledParent(t *testing.T) {
	if os.Getenv("BE_THE_PARENT") != "" {
		beTheParent(t)
	}
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
	parent.Env = append(parent.Environ(), "BE_THE_PARENT=1")
	stdout, err := parent.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, parent.Start())
	output := bufio.NewReader(stdout)
	dir, err := output.ReadString('\n')
	require.NoError(t, err)

	_, err = io.ReadAll(output) // returns only once the child, which shares the pipe, is gone as well
	require.NoError(t, err)
	require.EqualError(t, parent.Wait(), "signal: killed")
	require.Eventually(t, func() bool {
		_, err := os.Stat(strings.TrimSpace(dir))
		return os.IsNotExist(err)
	}, time.Minute, 10*time.Millisecond)
}

func beTheParent(t *testing.T) {
	workspace, err := servers.NewWorkspace("orphan")
	require.NoError(t, err)
	child := exec.Command("sleep", "3600")
	child.Stdout = os.Stdout
	_, err = workspace.Start("child", child)
	require.NoError(t, err)
	fmt.Println(workspace.Dir)
	require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGKILL))
}
