package servers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

const (
	startTimeout = 3 * time.Minute
	stopTimeout  = time.Minute
	pollInterval = 25 * time.Millisecond
	logTailLines = 40
)

// A Process is a program started in a Workspace.
type Process struct {
	name    string
	cmd     *exec.Cmd
	logFile string
	done    chan struct{}
	err     error // set before done is closed
}

// Pid is the process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Done is closed once the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait returns, once the process has ended, what exec.Cmd.Wait did.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// CPU is, once the process has ended, the processor time that it used.
func (p *Process) CPU() time.Duration {
	<-p.done
	return p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
}

// Signal does nothing if the process has ended.
func (p *Process) Signal(sig syscall.Signal) { _ = p.cmd.Process.Signal(sig) }

// Kill ends the process as a crash would, and waits for that.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.done
}

// Stop sends SIGTERM and returns how the process ended. One that takes over a minute is killed.
func (p *Process) Stop() error {
	p.Signal(syscall.SIGTERM)
	select {
	case <-p.done:
		return p.err
	case <-time.After(stopTimeout):
		p.Kill()
		return fmt.Errorf("%s still ran %s after SIGTERM", p.name, stopTimeout)
	}
}

// Log is all that processes of this name have logged in the workspace so far.
func (p *Process) Log() string {
	log, err := os.ReadFile(p.logFile)
	if err != nil {
		return err.Error()
	}
	return string(log)
}

// Explain adds the process's name and the end of its log to err.
func (p *Process) Explain(err error) error {
	lines := strings.Split(strings.TrimSpace(p.Log()), "\n")
	tail := lines[max(0, len(lines)-logTailLines):]
	return fmt.Errorf("%s: %w; its log ends:\n%s", p.name, err, strings.Join(tail, "\n"))
}

// Await calls ready until it succeeds. It gives up if the process ends, or after three minutes.
func (p *Process) Await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.done:
			return p.Explain(fmt.Errorf("ended early (%s)", p.cmd.ProcessState))
		case <-ctx.Done():
			return p.Explain(fmt.Errorf("%w: %w", ctx.Err(), err))
		case <-time.After(pollInterval):
		}
	}
}
