package change

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"rulecast/ruleset/audit"
	"rulecast/ruleset/ledger"
)

const pollEvery = 25 * time.Millisecond

// An Arrival says how far a committed Edit has come.
type Arrival struct {
	Batch int64 // 0 until an instance has recorded it

	Live, Behind []audit.Instance
	// Lost ran at the commit, and have since stopped reporting without saying so.
	Lost []audit.Instance
}

// Await returns once every running instance has the batch of a committed Edit, and so at once if
// none is running. It fails if one takes longer than patience, or falls silent meanwhile.
func (e Editor) Await(ctx context.Context, result Result, patience time.Duration) (a Arrival, err error) {
	awaited := map[uint32]bool{}
	for _, in := range result.running {
		awaited[in.ServerID] = true
	}
	for deadline := time.Now().Add(patience); ; time.Sleep(pollEvery) {
		if err := e.poll(ctx, result, &a, awaited); err != nil {
			return a, fmt.Errorf("the change is committed, but whether it is live is not known: see rulecast status (%w)", err)
		}
		if len(a.Behind) == 0 || time.Now().After(deadline) {
			break
		}
	}
	if err := e.checkVerdict(ctx, a.Batch); err != nil {
		return a, err
	}
	var lines []string
	for _, in := range a.Behind {
		lines = append(lines, fmt.Sprintf("%s is still at batch %d after %s: see its log", in, in.Batch, patience))
	}
	for _, in := range a.Lost {
		lines = append(lines, fmt.Sprintf("%s fell silent at batch %d: it has died, or cannot reach MySQL", in, in.Batch))
	}
	if lines != nil {
		return a, errors.New("the change is committed, but not live everywhere:\n" + strings.Join(lines, "\n"))
	}
	return a, nil
}

// poll reads the instances first, so that one which has the batch is never seen without it being found.
func (e Editor) poll(ctx context.Context, result Result, a *Arrival, awaited map[uint32]bool) error {
	running, err := e.History.Instances(ctx)
	if err != nil {
		return err
	}
	if a.Batch == 0 {
		if a.Batch, err = e.History.FindBatch(ctx, result.after, result.since, *result.mark); err != nil {
			return err
		}
	}
	has := func(in audit.Instance) bool { return a.Batch != 0 && in.Batch >= a.Batch }
	a.Live, a.Behind = nil, nil
	for _, in := range running {
		if awaited[in.ServerID] = true; has(in) {
			a.Live = append(a.Live, in)
		} else {
			a.Behind = append(a.Behind, in)
		}
	}
	silent, err := e.History.Silent(ctx)
	a.Lost = slices.DeleteFunc(silent, func(in audit.Instance) bool { return !awaited[in.ServerID] || has(in) })
	return err
}

// checkVerdict fails if the instances saw things otherwise, as when a list was emptied meanwhile.
func (e Editor) checkVerdict(ctx context.Context, batch int64) error {
	if batch == 0 {
		return nil
	}
	found, err := e.History.Batches(ctx, audit.BatchFilter{Batch: batch, Changes: 1})
	if err == nil && found[0].Status == ledger.Rejected {
		return fmt.Errorf("the change is committed, but batch %d is rejected and its rows are held: either another change came between, "+
			"or the instances have other --key-field, --type-field, --time-field or --time-zone flags:\n%s", batch, found[0].Error)
	}
	return err
}
