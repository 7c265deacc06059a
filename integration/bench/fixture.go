package main

import (
	"bufio"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"rulecast/integration/bench/workload"
)

// A fixture is a workload, ready to be read. Its files and its topic are written when first needed.
type fixture struct {
	spec       workload.Spec
	tables     workload.Tables
	partitions int
	// meanwhile, if set, works on the database during `rulecast run`, until its context ends.
	meanwhile func(context.Context, *database) error

	dir   string
	topic string
}

func (b *bench) usualSpec() workload.Spec {
	return workload.Spec{Seed: b.Seed, Events: b.Events, Users: b.Users, Rules: 20}
}

// fixture returns the same one for the same spec.
func (b *bench) fixture(spec workload.Spec) *fixture {
	if b.fixtures[spec] == nil {
		b.fixtures[spec] = b.newFixture(spec)
	}
	return b.fixtures[spec]
}

func (b *bench) newFixture(spec workload.Spec) *fixture {
	return &fixture{spec: spec, tables: spec.Tables(), partitions: b.Partitions, dir: b.workspace.Path(b.name("events"))}
}

// withRules shares f's files, as events do not depend on the rules.
func (f fixture) withRules(n int) *fixture {
	f.spec.Rules = n
	f.tables = f.spec.Tables()
	return &f
}

// files splits the events by user over n files in a directory, and returns that.
func (f *fixture) files(n int) (string, error) {
	dir := filepath.Join(f.dir, "split-"+strconv.Itoa(n))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	for part := range n {
		err := writeFile(filepath.Join(dir, strconv.Itoa(part)), func(w io.Writer) error {
			for line := range f.spec.Lines() {
				if int(crc32.ChecksumIEEE(workload.User(line)))%n != part {
					continue
				}
				if _, err := w.Write(line); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return "", errors.Join(err, os.RemoveAll(dir))
		}
	}
	return dir, nil
}

// file holds all events.
func (f *fixture) file() (string, error) {
	dir, err := f.files(1)
	return filepath.Join(dir, "0"), err
}

// writeFile syncs, so that the kernel is not still writing while an engine is timed.
func writeFile(path string, fill func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriterSize(file, 1<<20)
	return errors.Join(fill(buffer), buffer.Flush(), file.Sync(), file.Close())
}

// eachLine passes on a file's lines, each valid until the next.
func eachLine(path string, visit func(line []byte) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 1<<20), 16<<20)
	for lines.Scan() {
		if err := visit(lines.Bytes()); err != nil {
			return err
		}
	}
	return lines.Err()
}
