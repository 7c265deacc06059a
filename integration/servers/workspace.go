// Package servers installs and starts the real servers that the tests, the demo and the benchmarks use.
//
// A server listens on loopback only and keeps its files in a Workspace, so neither it nor its files
// outlive the process that started it. Programs are installed once, into the user's cache directory.
package servers

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

// janitorScript remembers the last line of process ids that it was sent, and cleans up when its input
// ends. The kernel ends that input however the parent dies, SIGKILL and test timeouts included.
const janitorScript = `
while read -r line; do pids=$line; done
[ -z "$pids" ] || { kill -9 $pids; sleep 1; }
rm -rf "$1"`

// open holds each workspace until its Close. Were one collected, its janitor's input would end.
var open sync.Map

// A Workspace is a temporary directory and the processes that work in it. All are removed by Close,
// or else when this process ends.
type Workspace struct {
	Dir string

	janitor   *exec.Cmd
	toJanitor io.WriteCloser
	close     func() error

	mu      sync.Mutex
	running map[*Process]bool
}

// NewWorkspace makes an empty workspace under the system's temporary directory.
func NewWorkspace(name string) (*Workspace, error) { return NewWorkspaceIn(os.TempDir(), name) }

// NewWorkspaceIn makes an empty workspace under parent.
func NewWorkspaceIn(parent, name string) (*Workspace, error) {
	dir, err := os.MkdirTemp(parent, "rulecast-"+name+"-")
	if err != nil {
		return nil, err
	}
	w := &Workspace{Dir: dir, running: map[*Process]bool{}}
	w.close = sync.OnceValue(w.cleanUp)
	w.janitor = exec.Command("sh", "-c", janitorScript, "janitor", dir)
	w.janitor.SysProcAttr = ownProcessGroup()
	if w.toJanitor, err = w.janitor.StdinPipe(); err == nil {
		err = w.janitor.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	open.Store(w, nil)
	return w, nil
}

// ownProcessGroup keeps Ctrl-C from a child, so that its parent decides the order of stopping.
func ownProcessGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// Path names a file in the workspace.
func (w *Workspace) Path(name string) string { return filepath.Join(w.Dir, name) }

// Start runs cmd. Output that cmd does not direct elsewhere is appended to the log called name.
func (w *Workspace) Start(name string, cmd *exec.Cmd) (*Process, error) {
	log, err := os.OpenFile(w.Path(name+".log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	if cmd.Stdout == nil {
		cmd.Stdout = log
	}
	if cmd.Stderr == nil {
		cmd.Stderr = log
	}
	cmd.SysProcAttr = ownProcessGroup()
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	p := &Process{name: name, cmd: cmd, logFile: log.Name(), done: make(chan struct{})}
	w.track(p, true)
	go func() {
		p.err = cmd.Wait()
		w.track(p, false)
		close(p.done)
	}()
	return p, nil
}

func (w *Workspace) track(p *Process, running bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if running {
		w.running[p] = true
	} else {
		delete(w.running, p)
	}
	var pids strings.Builder
	for p := range w.running {
		fmt.Fprint(&pids, " ", p.Pid())
	}
	fmt.Fprintln(w.toJanitor, pids.String())
}

// Close kills what still runs and removes the directory.
func (w *Workspace) Close() error { return w.close() }

func (w *Workspace) cleanUp() error {
	defer open.Delete(w)
	for p := w.anyRunning(); p != nil; p = w.anyRunning() {
		p.Kill()
	}
	return errors.Join(w.toJanitor.Close(), w.janitor.Wait())
}

func (w *Workspace) anyRunning() *Process {
	w.mu.Lock()
	defer w.mu.Unlock()
	for p := range w.running {
		return p
	}
	return nil
}
