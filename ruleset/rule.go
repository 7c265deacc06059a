package ruleset

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"math"
	"runtime"
	"sync"
	"sync/atomic"

	"rulecast/internal/event"
	"rulecast/ruleset/condition"
)

// rolloutBuckets is what a key's CRC is divided among: one for each hundredth of a percent.
const rolloutBuckets = 10000

// A Rule is a compiled row. Version, WindowSlots and Counters are set once it is in a Set.
type Rule struct {
	Condition   *condition.Condition // nil if the rule is off
	WindowSlots []int                // by Condition.Windows
	Counters    *Counters

	// What Applies reads for every candidate is kept within the first cache line.
	rolledOut uint32 // buckets
	idCRC     uint32
	from      Timestamp
	until     Timestamp

	RuleRow
	Version int
	Masks   []Mask
	layout  *layout
}

// Counters belong to a rule's id, and are carried over its versions.
type Counters struct {
	Hits, Errors atomic.Int64
	LastHit      atomic.Int64 // event time
	Cost         atomic.Int64 // nanoseconds spent on the condition, estimated from a sample of events
}

// Order sorts hits: by priority, highest first, then by id.
func Order(a, b *Rule) int {
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.ID, b.ID))
}

// Applies reports whether the rule's schedule and rollout include an event with this key and time.
func (r *Rule) Applies(key event.Value, at int64) bool {
	if r.from != 0 && !r.from.passed(at) || r.until.passed(at) {
		return false
	}
	return r.rolledOut == rolloutBuckets || !key.IsNull() && r.bucket(key) < r.rolledOut
}

// bucket is CRC32(CONCAT(id, ':', key)) % 10000. crc32.Update would move the key to the heap.
func (r *Rule) bucket(key event.Value) uint32 {
	crc := ^r.idCRC
	for _, b := range key.AppendKey(make([]byte, 0, 64)) {
		crc = crc32.IEEETable[byte(crc)^b] ^ crc>>8
	}
	return ^crc % rolloutBuckets
}

// Fields returns what the condition reads, from events or from lookups.
func (r *Rule) Fields() []event.Path {
	if r.Condition == nil {
		return nil
	}
	paths := make([]event.Path, len(r.Condition.Slots))
	for i, slot := range r.Condition.Slots {
		paths[i] = r.layout.fields.Path(slot)
	}
	return paths
}

// Compile makes every check that needs only the row. A row that is off always passes.
// An error names the column at fault, unless that is expr: then it is a *condition.Error.
// The Rule can be put into any later Builder.
func (s *Set) Compile(row RuleRow) (*Rule, error) {
	rule := &Rule{RuleRow: row, layout: s.layout}
	switch row.Mode {
	case Off:
		return rule, nil
	case Live, Shadow:
	default:
		return nil, fmt.Errorf("mode is %q: set it to 'live', 'shadow' or 'off'", row.Mode)
	}
	if row.RolloutPercent < 0 || row.RolloutPercent > 100 {
		return nil, fmt.Errorf("rollout_percent is %v: set it between 0 and 100", row.RolloutPercent)
	}
	rule.rolledOut = uint32(math.Round(row.RolloutPercent * rolloutBuckets / 100))
	rule.idCRC = crc32.ChecksumIEEE([]byte(row.ID + ":"))
	rule.from, rule.until = row.EffectiveFrom, row.EffectiveUntil

	var err error
	if rule.Masks, err = parseMasks(row.Mask); err != nil {
		return nil, err
	}
	if _, err = row.Samples(); err != nil {
		return nil, err
	}
	if rule.Condition, err = s.layout.compiler.Compile(row.Expr); err != nil {
		return nil, err
	}
	return rule, nil
}

// CompileAll is Compile on all cores. Both results are parallel to rows.
func (s *Set) CompileAll(rows []RuleRow) ([]*Rule, []error) {
	rules, errs := make([]*Rule, len(rows)), make([]error, len(rows))
	workers := min(runtime.GOMAXPROCS(0), len(rows))
	var group sync.WaitGroup
	for worker := range workers {
		group.Go(func() {
			for i := worker; i < len(rows); i += workers {
				rules[i], errs[i] = s.Compile(rows[i])
			}
		})
	}
	group.Wait()
	return rules, errs
}
