package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"rulecast/integration/servers"
)

// A probe asks a running rulecast about single orders, over lines, to see when a change is live.
type probe struct {
	process *servers.Process
	in      io.Writer
	out     *bufio.Reader
	pipe    *os.File // under out
}

// withProbe starts `rulecast run`, and calls use once that judges orders. It returns how long that took.
func (b *bench) withProbe(db *database, use func(*probe) error) (startUp time.Duration, err error) {
	return inWorkspace(func(w *servers.Workspace) (time.Duration, error) {
		cmd := b.runCommand(db, w, "--alerts", os.DevNull)
		in, err := cmd.StdinPipe()
		if err != nil {
			return 0, err
		}
		out, stdout, err := os.Pipe()
		if err != nil {
			return 0, err
		}
		defer out.Close()
		cmd.Stdout = stdout
		began := time.Now()
		process, err := w.Start("rulecast", cmd)
		stdout.Close()
		if err != nil {
			return 0, err
		}
		p := &probe{process: process, in: in, out: bufio.NewReader(out), pipe: out}
		if _, err := p.judge("{}"); err != nil {
			return 0, err
		}
		return time.Since(began), use(p)
	})
}

func (p *probe) judge(order string) (tagged []byte, err error) {
	if err = p.pipe.SetReadDeadline(time.Now().Add(stallLimit)); err == nil {
		_, err = io.WriteString(p.in, order+"\n")
	}
	if err == nil {
		tagged, err = p.out.ReadBytes('\n')
	}
	if err != nil {
		return nil, p.process.Explain(err)
	}
	return tagged, nil
}

// awaitHit sends an order again and again, pausing so as to leave the cores to others, until rule hits it.
func (p *probe) awaitHit(ctx context.Context, order, rule string) error {
	hit := fmt.Appendf(nil, `%s%s"`, ruleMember, rule)
	for began := time.Now(); time.Since(began) < stallLimit && ctx.Err() == nil; time.Sleep(100*time.Microsecond + time.Since(began)/100) {
		if tagged, err := p.judge(order); err != nil || bytes.Contains(tagged, hit) {
			return err
		}
	}
	return p.process.Explain(fmt.Errorf("%s never hit %s", rule, order))
}
