package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"rulecast/pipeline"
	"rulecast/pipeline/lines"
	"rulecast/pipeline/state"
)

// sideFiles name where alerts and dead letters go when the tagged events go to standard output.
type sideFiles struct {
	alerts, deadLetters string // empty: standard error
	replace             bool   // else they are added to
}

// judgeToFiles runs the engine over a source, with its windows in this process.
func judgeToFiles(ctx context.Context, engine *pipeline.Engine, store *state.Store, source pipeline.Source, files sideFiles) error {
	return files.with(func(alerts, deadLetters *os.File) error {
		return lines.Run(ctx, engine, store, source, &lines.Sink{Tagged: os.Stdout, Alerts: alerts, DeadLetters: deadLetters, Traffic: engine.Traffic})
	})
}

// with keeps the files open while use runs.
func (f sideFiles) with(use func(alerts, deadLetters *os.File) error) (err error) {
	alerts, err := f.open(f.alerts)
	if err != nil {
		return fmt.Errorf("--alerts: %w", err)
	}
	defer func() { err = errors.Join(err, closeSideFile(alerts)) }()
	deadLetters, err := f.open(f.deadLetters)
	if err != nil {
		return fmt.Errorf("--dead-letters: %w", err)
	}
	defer func() { err = errors.Join(err, closeSideFile(deadLetters)) }()
	return use(alerts, deadLetters)
}

// open always appends, so that both outputs may name one file. Only its owner may read a new one:
// dead letters are not masked.
func (f sideFiles) open(name string) (*os.File, error) {
	if name == "" {
		return os.Stderr, nil
	}
	mode := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if f.replace {
		mode |= os.O_TRUNC
	}
	return os.OpenFile(name, mode, 0o600)
}

func closeSideFile(file *os.File) error {
	if file == os.Stderr {
		return nil
	}
	return file.Close()
}

// spare fails if writing the side files would damage the input.
func (f sideFiles) spare(input *os.File) error {
	in, err := input.Stat()
	if err != nil || !in.Mode().IsRegular() {
		return err
	}
	for _, name := range []string{f.alerts, f.deadLetters} {
		if out, err := os.Stat(name); err == nil && os.SameFile(in, out) {
			return fmt.Errorf("%s is the input: give --alerts and --dead-letters other files", name)
		}
	}
	return nil
}
