package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"time"

	"rulecast/integration/bench/workload"
)

// A shape is a workload unlike the usual one. It is run at its size and at ten times that.
type shape struct {
	name  string
	size  int
	unit  string
	build func(b *bench, size int) *fixture
}

// How many events a shape has if it grows in those, and if it grows in rules.
const shapeEvents, rulesEvents = 300_000, 1_000_000

var shapes = []shape{
	ofRules("ranges", 1000, workload.Ranges),
	ofRules("prefixes", 1000, workload.Prefixes),
	ofRules("ORs", 1000, workload.Alternatives),
	ofRules("anchored REGEXPs", 1000, workload.AnchoredPatterns),
	ofRules("unanchored REGEXPs", 20, workload.FreePatterns),
	ofRules("different windows", 10, workload.Windows),
	ofEvents("usual", shapeEvents, func(*fixture) {}),
	ofEvents("COUNT DISTINCT", shapeEvents, func(f *fixture) {
		f.tables.Rules = append(f.tables.Rules, workload.Family(workload.DistinctCounts).Rules(f.spec.Seed, 2)...)
	}),
	ofEvents("10 KB nested events", shapeEvents/30, func(f *fixture) { f.spec.Items = 100 }),
	ofEvents("masks on every event", shapeEvents, func(f *fixture) {
		mask := `{"ip":"hash","device_id":"last4","user.country":"redact","currency":"remove"}`
		f.tables.Rules = append(f.tables.Rules, workload.Rule{ID: "mask", Expr: "TRUE", Mask: mask})
	}),
	ofEvents("one hot key", shapeEvents, func(f *fixture) {
		f.spec.HotKey = true
		for i := range f.tables.Rules {
			f.tables.Rules[i].Alert = false // or every event would write three
		}
	}),
	ofEvents("10% out of order", shapeEvents, func(f *fixture) { f.spec.OutOfOrder = 10 }),
	ofEvents("64 partitions", shapeEvents, func(f *fixture) { f.partitions = 64 }),
	ofEvents("100 rule commits a second", shapeEvents, func(f *fixture) {
		f.tables, f.meanwhile = probedTables(f.spec), keepCommitting
	}),
}

// ofRules has only one family's rules, and grows in their number.
func ofRules(name string, rules int, family workload.Family) shape {
	return shape{name, rules, "rules", func(b *bench, rules int) *fixture {
		spec := b.usualSpec()
		spec.Events = b.scaled(rulesEvents)
		f := b.newFixture(spec)
		f.tables.Rules = family.Rules(b.Seed, rules)
		return f
	}}
}

// ofEvents changes the usual workload, and grows in its number of events.
func ofEvents(name string, events int, change func(*fixture)) shape {
	return shape{name, events, "events", func(b *bench, events int) *fixture {
		spec := b.usualSpec()
		spec.Events = events
		f := b.newFixture(spec)
		change(f)
		return f
	}}
}

func keepCommitting(ctx context.Context, db *database) error {
	ticker := time.NewTicker(10 * time.Millisecond)
	defer ticker.Stop()
	for n := 1; ; n++ {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		if _, err := db.ExecContext(context.WithoutCancel(ctx), fmt.Sprintf(ruleEdit.statement, n)); err != nil {
			return err
		}
	}
}

func (b *bench) scaled(size int) int { return max(1, int(float64(size)*b.Scale)) }

// wide looks for costs that grow faster than their input. Only rulecast runs, once for each figure.
func (b *bench) wide(ctx context.Context) error {
	picked, err := regexp.Compile(b.Shapes)
	if err != nil {
		return err
	}
	for _, s := range shapes {
		if picked.MatchString(s.name) && ctx.Err() == nil {
			err = errors.Join(err, b.measureShape(ctx, s))
		}
	}
	for _, o := range operations {
		if picked.MatchString(o.name) && ctx.Err() == nil {
			err = errors.Join(err, b.measureOperation(ctx, o))
		}
	}
	return err
}

func (b *bench) measureShape(ctx context.Context, s shape) error {
	if err := b.warmBroker(ctx); err != nil {
		return err
	}
	size := b.scaled(s.size)
	engines, usual, err := b.runShape(ctx, s, size)
	if err != nil {
		return err
	}
	_, tenfold, err := b.runShape(ctx, s, 10*size)
	if err != nil {
		return err
	}
	for i, e := range engines {
		b.report.shapes = append(b.report.shapes, []string{
			s.name, sizes(size, s.unit), e.name, perSecond(usual[i].rate), perSecond(tenfold[i].rate),
			growth(usual[i].cpu, tenfold[i].cpu), mebibytes(float64(tenfold[i].peakRSS)),
		})
	}
	return nil
}

func (b *bench) runShape(ctx context.Context, s shape, size int) (engines []engine, results []result, err error) {
	f := s.build(b, size)
	engines = []engine{b.runOnKafka(f), b.runOnLines(f)}
	if f.meanwhile == nil {
		engines = append(engines, b.replay(f))
	}
	for _, e := range engines {
		r, err := e.once(ctx, fmt.Sprintf("%s, %d %s", s.name, size, s.unit))
		if err != nil {
			return nil, nil, err
		}
		results = append(results, r)
	}
	for i, r := range results {
		// On Kafka, the order between partitions may decide which late event crosses a threshold.
		if err := agree(results[1].hits, r.hits); err != nil && (i > 0 || f.spec.OutOfOrder == 0) {
			return nil, nil, fmt.Errorf("%s, %s and %s: %w", s.name, engines[1].name, engines[i].name, err)
		}
	}
	return engines, results, errors.Join(os.RemoveAll(f.dir), b.dropTopics(f.topic))
}

func sizes(size int, unit string) string { return fmt.Sprintf("%d, %d %s", size, 10*size, unit) }

func growth(usual, tenfold time.Duration) string {
	return fmt.Sprintf("%.1fx", tenfold.Seconds()/usual.Seconds())
}
