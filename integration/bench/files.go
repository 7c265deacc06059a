package main

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"

	"rulecast/integration/bench/flink"
	"rulecast/integration/servers"
)

// replay is `rulecast replay`, file to file.
func (b *bench) replay(f *fixture) engine {
	var db *database // replay changes nothing, so its runs can share one
	return engine{"rulecast replay", func(ctx context.Context, w *servers.Workspace) (result, error) {
		events, err := f.file()
		if err == nil && db == nil {
			db, err = b.newDatabase(ctx, f.tables)
		}
		if err != nil {
			return result{}, err
		}
		return b.rulecastToFiles(ctx, w, f, b.command(db, "replay", events))
	}}
}

// runOnLines is `rulecast run` from standard input to standard output.
func (b *bench) runOnLines(f *fixture) engine {
	return engine{"rulecast run on lines", func(ctx context.Context, w *servers.Workspace) (result, error) {
		path, err := f.file()
		if err != nil {
			return result{}, err
		}
		events, err := os.Open(path)
		if err != nil {
			return result{}, err
		}
		defer events.Close()
		return b.withDatabase(ctx, f, func(ctx context.Context, db *database) (result, error) {
			cmd := b.runCommand(db, w)
			cmd.Stdin = events
			return b.rulecastToFiles(ctx, w, f, cmd)
		})
	}}
}

func (b *bench) rulecastToFiles(ctx context.Context, w *servers.Workspace, f *fixture, cmd *exec.Cmd) (result, error) {
	return b.toFiles(ctx, f, func(tagged, alerts string) (*servers.Process, error) {
		out, err := os.Create(tagged)
		if err != nil {
			return nil, err
		}
		defer out.Close()
		cmd.Stdout, cmd.Args = out, append(cmd.Args, "--alerts", alerts)
		return w.Start("rulecast", cmd)
	})
}

func (b *bench) flinkOnFiles(f *fixture, o flink.Options) engine {
	return engine{"Flink", func(ctx context.Context, w *servers.Workspace) (_ result, err error) {
		if o.In, err = f.files(b.FlinkParallelism); err != nil {
			return result{}, err
		}
		return b.toFiles(ctx, f, func(tagged, alerts string) (*servers.Process, error) {
			o.Out, o.Alerts = tagged, alerts
			return b.startFlink(ctx, w, f, o)
		})
	}}
}

// toFiles measures a process that writes a file or a directory at each of two paths, and then ends.
func (b *bench) toFiles(ctx context.Context, f *fixture, start func(tagged, alerts string) (*servers.Process, error)) (result, error) {
	outputs, err := servers.NewWorkspaceIn(b.RAMDir, "output")
	if err != nil {
		return result{}, err
	}
	defer outputs.Close()
	tagged := outputs.Path("tagged")
	process, err := start(tagged, outputs.Path("alerts"))
	if err != nil {
		return result{}, err
	}
	defer process.Kill()

	m := meter{process: process, progress: func() (size int64, err error) {
		err = eachFile(tagged, func(_ string, info fs.FileInfo) error {
			size += info.Size()
			return nil
		})
		return size, err
	}}
	if err := m.watch(ctx, math.MaxInt64); err != nil {
		return result{}, err
	}
	tally := newTally()
	if err := eachFile(tagged, func(path string, _ fs.FileInfo) error { return eachLine(path, tally.add) }); err != nil {
		return result{}, err
	}
	return m.result(f.spec.Events, tally)
}

// eachFile passes over what does not exist yet, or was renamed meanwhile.
func eachFile(root string, visit func(path string, info fs.FileInfo) error) error {
	return filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil || info.IsDir():
			return err
		default:
			return visit(path, info)
		}
	})
}
