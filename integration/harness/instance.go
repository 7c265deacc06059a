package harness

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"

	"github.com/stretchr/testify/require"

	"rulecast/integration/servers"
	"rulecast/integration/servers/servertest"
)

// An Instance is one `rulecast run`, with a server id, state directory and HTTP address of its own.
type Instance struct {
	// Process is the latest run. Signal, Stop or Kill it, and Start makes the next.
	*servers.Process

	ServerID uint32
	StateDir string
	HTTP     string
	// Flags and Env are what the next Start adds to the site's settings.
	Flags, Env []string

	name string
	site *Site
}

func (s *Site) newInstance(flags []string) *Instance {
	s.t.Helper()
	addr, err := servers.FreeAddr()
	require.NoError(s.t, err)
	name := fmt.Sprint("instance-", len(s.instances)+1)
	in := &Instance{
		ServerID: servertest.ServerID(), StateDir: s.workspace.Path(name), HTTP: addr.String(),
		Flags: flags, name: name, site: s,
	}
	s.instances = append(s.instances, in)
	s.t.Cleanup(in.finish)
	return in
}

func (in *Instance) finish() {
	if in.Process == nil {
		return
	}
	in.Kill()
	if in.site.t.Failed() {
		in.site.t.Log(in.Explain(errors.New("the test failed")))
	}
	requireNoCrash(in.site.t, in.Log())
}

// Start runs the instance again, on what is in its state directory. It does not wait for it.
func (in *Instance) Start() {
	in.site.t.Helper()
	in.start(in.command())
}

func (in *Instance) command() *exec.Cmd {
	cmd := in.site.Command(append([]string{"run"}, in.Flags...)...)
	cmd.Env = append(cmd.Env, fmt.Sprint("RULECAST_SERVER_ID=", in.ServerID), "RULECAST_STATE_DIR="+in.StateDir, "RULECAST_HTTP="+in.HTTP)
	cmd.Env = append(cmd.Env, in.Env...)
	return cmd
}

func (in *Instance) start(cmd *exec.Cmd) {
	in.site.t.Helper()
	process, err := in.site.workspace.Start(in.name, cmd)
	require.NoError(in.site.t, err)
	in.Process = process
}

// Running tells whether the latest run has not yet ended.
func (in *Instance) Running() bool {
	select {
	case <-in.Done():
		return false
	default:
		return true
	}
}

// Eventually is as the function of that name, but fails at once if the instance ends first.
func (in *Instance) Eventually(what string, condition func() bool) {
	in.site.t.Helper()
	Eventually(in.site.t, what, func() bool {
		running, holds := in.Running(), condition()
		require.True(in.site.t, running || holds, "%s ended while the test waited until %s", in.name, what)
		return holds
	})
}

// AwaitExit waits until the instance ends by itself, and returns how it did.
func (in *Instance) AwaitExit() error {
	in.site.t.Helper()
	Eventually(in.site.t, in.name+" ends", func() bool { return !in.Running() })
	return in.Wait()
}

// AwaitLog waits until text is in the log, which spans all of the instance's runs.
func (in *Instance) AwaitLog(text string) {
	in.site.t.Helper()
	in.Eventually(fmt.Sprintf("the log has %q", text), func() bool { return strings.Contains(in.Log(), text) })
}

// AwaitReady waits until the instance says that it can judge events.
func (in *Instance) AwaitReady() {
	in.site.t.Helper()
	in.Eventually("it is ready", func() bool {
		status, _ := in.Get("/readyz")
		return status == http.StatusOK
	})
}

// Get asks the instance's HTTP server. Without an answer, the status is 0 and the body says why.
func (in *Instance) Get(path string) (status int, body string) {
	response, err := (&http.Client{Timeout: Patience}).Get("http://" + in.HTTP + path)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(content)
}
