package main

import (
	"context"
	"io"
	"os"

	"rulecast/internal/console"
	"rulecast/pipeline"
)

// A position says how much of an input is read. Its total is 0 if that is not known.
type position func() (done, total int64)

func fileProgress(file *os.File) position {
	return func() (done, total int64) {
		done, err := file.Seek(0, io.SeekCurrent)
		if info, failed := file.Stat(); err == nil && failed == nil {
			total = info.Size()
		}
		return done, total
	}
}

// A watched Source shows its progress on standard error.
type watched struct {
	pipeline.Source
	position position
	progress *console.Progress
	records  int64
}

func (w *watched) Next(ctx context.Context, b *pipeline.Batch) error {
	if w.progress == nil {
		w.progress = console.NewProgress(os.Stderr)
	}
	if err := w.Source.Next(ctx, b); err != nil {
		w.progress.Erase()
		return err
	}
	if w.records += int64(len(b.Records)); w.progress.Due() {
		done, total := w.position()
		w.progress.Draw(w.records, done, total)
	}
	return nil
}
