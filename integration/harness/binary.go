// Package harness drives the rulecast binary, as a user would, against real servers.
//
// Its functions fail the test when they cannot do their job, so they belong on the test's own
// goroutine, unless they return an error. What a test starts ends with it, and shows its log if the test failed.
package harness

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"rulecast/integration/servers"
)

// Patience bounds every wait. It is long, since it only ends tests that fail anyway.
const Patience = 2 * time.Minute

var findRoot = sync.OnceValues(func() (string, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(string(module)), err
})

// Root is the checkout's top directory.
func Root(t testing.TB) string {
	t.Helper()
	root, err := findRoot()
	require.NoError(t, err)
	return root
}

var build = sync.OnceValues(func() (*servers.Workspace, error) {
	root, err := findRoot()
	if err != nil {
		return nil, err
	}
	workspace, err := servers.NewWorkspace("binary")
	if err != nil {
		return nil, err
	}
	cmd := exec.Command("go", "build", "-o", workspace.Path("rulecast"))
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		cmd.Args = append(cmd.Args, "-race")
	}
	cmd.Dir = filepath.Join(root, "cmd", "rulecast")
	_, err = servers.Output(cmd)
	return workspace, errors.Join(err, noteSources(root))
})

// noteSources lists the checkout's directories. The go command sees that, and so reuses no test
// result after a change to the binary's code, which the tests do not import.
func noteSources(root string) error {
	return filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == ".git" {
			return filepath.SkipDir
		}
		return err
	})
}

// Binary is the path of rulecast, built once per test binary, with the race detector if that has it.
func Binary(t testing.TB) string {
	t.Helper()
	workspace, err := build()
	require.NoError(t, err)
	return workspace.Path("rulecast")
}

// Command prepares rulecast, without any RULECAST_ variable of the developer's.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	return command(Binary(t), args)
}

func command(binary string, args []string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "RULECAST_") })
	return cmd
}

// A Result is what a finished command left.
type Result struct {
	Stdout, Stderr string
	ExitCode       int
}

// Run runs rulecast to its end, with no database.
func Run(t testing.TB, args ...string) Result {
	t.Helper()
	return Finish(t, Command(t, args...))
}

// Finish runs a prepared command to its end.
func Finish(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	workspace := newWorkspace(t)
	process, err := workspace.Start("command", cmd)
	require.NoError(t, err)
	select {
	case <-process.Done():
	case <-time.After(Patience):
		process.Kill()
		t.Fatalf("%q did not end:\n%s", cmd.Args, &stderr)
	}
	requireNoCrash(t, stderr.String())
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), ExitCode: cmd.ProcessState.ExitCode()}
}

func newWorkspace(t testing.TB) *servers.Workspace {
	t.Helper()
	workspace, err := servers.NewWorkspace("test")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, workspace.Close()) })
	return workspace
}

func requireNoCrash(t testing.TB, log string) {
	t.Helper()
	for _, sign := range []string{"WARNING: DATA RACE", "\npanic: ", "\nfatal error: "} {
		if at := strings.Index("\n"+log, sign); at >= 0 {
			t.Fatalf("rulecast crashed:\n%.20000s", log[max(0, at-1):])
		}
	}
}

// Eventually waits until condition holds. What completes the sentence "gave up waiting until".
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
