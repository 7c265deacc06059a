package harness

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"rulecast/integration/servers"
	"rulecast/integration/servers/servertest"
)

// A Site is one installation of rulecast: a migrated database, and the commands and instances that use it.
//
// It passes its settings, DSN among them, as environment variables, so a flag overrides any of them.
type Site struct {
	*servertest.Database

	t         testing.TB
	binary    string
	workspace *servers.Workspace
	instances []*Instance
}

// New makes a site on the shared MySQL server.
func New(t testing.TB) *Site {
	t.Helper()
	return NewOn(t, servertest.SharedMySQL(t))
}

// NewOn makes a site on server.
func NewOn(t testing.TB, server *servers.MySQL) *Site {
	t.Helper()
	return NewWith(t, server, Binary(t))
}

// NewWith makes a site that runs another build of rulecast.
func NewWith(t testing.TB, server *servers.MySQL, binary string) *Site {
	t.Helper()
	s := &Site{Database: servertest.NewDatabaseOn(t, server), t: t, binary: binary, workspace: newWorkspace(t)}
	s.MustRun("migrate")
	return s
}

// Command prepares rulecast to use the site's database.
func (s *Site) Command(args ...string) *exec.Cmd {
	cmd := command(s.binary, args)
	cmd.Env = append(cmd.Env, "RULECAST_MYSQL="+s.DSN)
	return cmd
}

// Run runs a command to its end.
func (s *Site) Run(args ...string) Result {
	s.t.Helper()
	return Finish(s.t, s.Command(args...))
}

// MustRun runs a command that has to succeed, and returns its standard output.
func (s *Site) MustRun(args ...string) string {
	s.t.Helper()
	result := s.Run(args...)
	require.Zero(s.t, result.ExitCode, "rulecast %q:\n%s", args, result.Stderr)
	return result.Stdout
}

// File writes content to a new file, and returns its path.
func (s *Site) File(content string) string {
	s.t.Helper()
	path := s.workspace.Path(servertest.Name("file"))
	require.NoError(s.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Replay runs events, one to a line, through the replay command.
func (s *Site) Replay(events []string, flags ...string) Outputs {
	s.t.Helper()
	files := s.newSideFiles()
	args := append([]string{"replay", s.File(strings.Join(events, "\n") + "\n")}, files.flags()...)
	return files.outputs(s.t, s.MustRun(append(args, flags...)...))
}

// sideFiles take what does not go to standard output.
type sideFiles struct{ alerts, deadLetters string }

func (s *Site) newSideFiles() sideFiles { return sideFiles{s.File(""), s.File("")} }

func (f sideFiles) flags() []string {
	return []string{"--alerts", f.alerts, "--dead-letters", f.deadLetters}
}

func (f sideFiles) outputs(t testing.TB, tagged string) Outputs {
	t.Helper()
	read := func(path string) string {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		return string(content)
	}
	return Outputs{
		Tagged:      ParseLines[Tagged](t, tagged),
		Alerts:      ParseLines[Alert](t, read(f.alerts)),
		DeadLetters: ParseLines[DeadLetter](t, read(f.deadLetters)),
	}
}
