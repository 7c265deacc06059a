// Package doctor checks what `run` needs, and says how to mend what is wrong. It changes nothing.
package doctor

import (
	"context"
	"errors"
	"fmt"

	"rulecast/internal/console"
	"rulecast/pipeline/kafka"
	"rulecast/pipeline/state"
)

// A Doctor writes each finding as soon as it has it, since a server that is away takes a while.
type Doctor struct {
	page               *console.Page
	failures, warnings int
}

// New returns a Doctor that has checked nothing yet.
func New(page *console.Page) *Doctor { return &Doctor{page: page} }

// Kafka checks the cluster, the topics and the group.
func (d *Doctor) Kafka(ctx context.Context, options kafka.Options) {
	d.begin("Kafka")
	kafka.Inspect(ctx, options, d.tell)
}

// StateDir checks a state directory for the pipeline of that identity, or if that is empty for any.
func (d *Doctor) StateDir(dir, identity string) {
	d.begin("State directory")
	switch found, err := state.Inspect(dir, identity); {
	case errors.Is(err, state.ErrInUse):
		d.warn("a running instance has it, so its contents are not checked: a second instance needs a --state-dir of its own")
	case errors.Is(err, state.ErrDamaged):
		d.tell("", fmt.Errorf("%w: on Kafka, run rebuilds it from the changelog; on lines, empty it and lose the windows", err))
	default:
		d.tell(found, err)
	}
}

// Skip says why a part is not checked.
func (d *Doctor) Skip(part, why string) {
	d.begin(part)
	d.write("skip", why)
}

// Finish fails if any check has.
func (d *Doctor) Finish() error {
	d.page.Blank()
	if d.failures == 0 {
		d.page.Linef("No check failed; %s.", console.Count(d.warnings, "warning"))
		return d.page.Flush()
	}
	return errors.Join(d.page.Flush(), errors.New(console.Count(d.failures, "check")+" failed"))
}

func (d *Doctor) begin(part string) { d.page.Linef("%s", part) }

// tell writes what was found, unless there is an error.
func (d *Doctor) tell(found string, err error) {
	if err == nil {
		d.write("ok", found)
		return
	}
	d.failures++
	d.write("FAIL", err.Error())
}

// warn is for what works, but less well than it could.
func (d *Doctor) warn(text string) {
	d.warnings++
	d.write("warn", text)
}

func (d *Doctor) write(level, text string) {
	d.page.Block(fmt.Sprintf("  %-6s", level), text)
	_ = d.page.Flush() // Finish reports a failure
}
