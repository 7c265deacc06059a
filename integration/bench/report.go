package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"
)

// A report is Markdown tables, each printed only if it has rows.
type report struct{ comparisons, runs, shapes, operations [][]string }

// A target bounds the ratio of rulecast's figure to the peer's. The goal is the harder to reach.
type target struct{ floor, goal float64 }

func (t target) verdict(ratio float64) string {
	reaches := func(bound float64) bool {
		if t.goal > t.floor {
			return ratio >= bound
		}
		return ratio <= bound
	}
	switch {
	case reaches(t.goal):
		return "goal"
	case reaches(t.floor):
		return "floor"
	default:
		return "missed"
	}
}

type row struct {
	label        string
	ours, theirs float64
	unit         func(float64) string
	target       target
}

func (r *report) add(w row) {
	ratio := w.ours / w.theirs
	r.comparisons = append(r.comparisons, []string{
		w.label, w.unit(w.ours), w.unit(w.theirs), fmt.Sprintf("%.2fx", ratio),
		fmt.Sprintf("%gx, %gx", w.target.floor, w.target.goal), w.target.verdict(ratio),
	})
}

// addRace takes rulecast's medians and then Flink's.
func (r *report) addRace(label string, medians []result, t target) {
	r.add(row{label: label, ours: medians[0].rate, theirs: medians[1].rate, unit: perSecond, target: t})
	for i, name := range []string{"rulecast", "Flink"} {
		m := medians[i]
		r.runs = append(r.runs, []string{label, name, perSecond(m.wholeRate), seconds(m.cpu), mebibytes(float64(m.peakRSS))})
	}
}

func (r *report) write(w io.Writer) {
	writeTable(w, r.comparisons, "measure", "rulecast", "peer", "ratio", "floor, goal", "reached")
	writeTable(w, r.runs, "whole process", "engine", "with start-up", "CPU", "peak RSS")
	writeTable(w, r.shapes, "shape", "sizes", "through", "usual", "ten times", "CPU grows", "peak RSS")
	writeTable(w, r.operations, "operation", "sizes", "usual", "ten times", "time grows")
}

func writeTable(w io.Writer, rows [][]string, header ...string) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintln(w)
	table := tabwriter.NewWriter(w, 0, 0, 1, ' ', 0)
	rule := strings.Fields(strings.Repeat("--- ", len(header)))
	for _, cells := range append([][]string{header, rule}, rows...) {
		fmt.Fprintf(table, "| %s\t|\n", strings.Join(cells, "\t| "))
	}
	table.Flush()
}

func progress(format string, args ...any) {
	fmt.Fprintln(os.Stderr, time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

func perSecond(rate float64) string       { return fmt.Sprintf("%.0fk/s", rate/1000) }
func mebibytes(bytes float64) string      { return fmt.Sprintf("%.0f MiB", bytes/(1<<20)) }
func milliseconds(seconds float64) string { return fmt.Sprintf("%.1f ms", seconds*1000) }
func seconds(d time.Duration) string      { return fmt.Sprintf("%.2f s", d.Seconds()) }
