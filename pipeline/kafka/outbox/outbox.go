// Package outbox gathers all that an instance writes into Kafka transactions,
// and commits one while it gathers the next.
//
// What one call of Add does is in one transaction, and calls are committed in
// order. An Outbox holds two buffers of bounded size, so a slow broker
// slows its callers. It commits nothing while nothing is added.
package outbox

import (
	"context"
	"maps"
	"sync"
	"time"

	"rulecast/pipeline"
	"rulecast/pipeline/kafka/cluster"
	"rulecast/pipeline/kafka/group"
	"rulecast/pipeline/kafka/txn"
)

// maxBytes of records are written without waiting for their commit.
const maxBytes = 8 << 20

// Options connect an Outbox.
type Options struct {
	Producer *txn.Producer
	Member   group.Member
	Input    string
	// Positions has the instance's input partitions. The Outbox takes them over.
	Positions map[int32]*Position
	Traffic   *pipeline.Traffic
}

// An Outbox is safe for concurrent use.
type Outbox struct {
	options Options
	added   chan struct{}

	mu      sync.Mutex
	draft   *Draft
	swapped chan struct{} // closed when the draft's records are taken
	ends    cluster.Offsets
	offsets cluster.Offsets
}

// New returns an Outbox, which commits while Run runs.
func New(options Options) *Outbox {
	o := &Outbox{
		options: options, added: make(chan struct{}, 1), swapped: make(chan struct{}),
		ends: cluster.Offsets{}, offsets: cluster.Offsets{},
	}
	o.draft = o.newDraft()
	return o
}

func (o *Outbox) newDraft() *Draft {
	d := &Draft{positions: o.options.Positions}
	d.reset()
	return d
}

// Add waits for room, and has fill add to the next transaction. With records, fill must move an offset too.
func (o *Outbox) Add(ctx context.Context, fill func(*Draft)) error {
	o.mu.Lock()
	for o.draft.Records.Size() >= maxBytes {
		swapped := o.swapped
		o.mu.Unlock()
		if err := await(ctx, swapped); err != nil {
			return err
		}
		o.mu.Lock()
	}
	defer o.mu.Unlock()
	fill(o.draft)
	if o.draft.started.IsZero() && !o.draft.empty() {
		o.draft.started = time.Now()
	}
	select {
	case o.added <- struct{}{}:
	default:
	}
	return nil
}

// Sync commits all that was added. It makes a transaction even if that is
// nothing, so its success proves that the partitions are still this instance's.
func (o *Outbox) Sync(ctx context.Context) error {
	var done chan struct{}
	err := o.Add(ctx, func(d *Draft) {
		for partition := range d.positions {
			d.Position(partition)
		}
		d.Hurry()
		done = d.done
	})
	if err != nil {
		return err
	}
	return await(ctx, done)
}

// Ends returns the offset after the last committed record of each partition that was written.
func (o *Outbox) Ends() cluster.Offsets {
	o.mu.Lock()
	defer o.mu.Unlock()
	return maps.Clone(o.ends)
}

// Offsets returns the group's offsets, as far as the Outbox has committed them.
func (o *Outbox) Offsets() cluster.Offsets {
	o.mu.Lock()
	defer o.mu.Unlock()
	return maps.Clone(o.offsets)
}

// Run commits until ctx ends or a commit fails.
func (o *Outbox) Run(ctx context.Context) error {
	spare := o.newDraft()
	for {
		if err := o.writeUntilDue(ctx, &spare.Records); err != nil {
			return err
		}
		full, err := o.swap(spare)
		if err != nil {
			return err
		}
		if err := o.commit(ctx, full); err != nil {
			return err
		}
		full.reset()
		spare = full
	}
}

func (o *Outbox) commit(ctx context.Context, d *Draft) error {
	ends, err := o.options.Producer.Commit(ctx, &d.Records, o.options.Member, d.commits)
	if err != nil {
		return err
	}
	o.mu.Lock()
	maps.Copy(o.ends, ends)
	for p, commit := range d.commits {
		o.offsets[p] = commit.Offset
	}
	o.mu.Unlock()
	o.options.Traffic.Publish(&d.Tally)
	close(d.done)
	return nil
}

// writeUntilDue returns once the draft is to be committed. Until then, it empties its records through spare whenever they are full.
func (o *Outbox) writeUntilDue(ctx context.Context, spare *txn.Buffer) error {
	for {
		o.mu.Lock()
		started, maxAge, full := o.draft.started, o.draft.maxAge(), o.draft.Records.Size() >= maxBytes
		o.mu.Unlock()
		var aged <-chan time.Time
		if !started.IsZero() {
			left := maxAge - time.Since(started)
			if left <= 0 {
				return nil
			}
			aged = time.After(left)
		}
		if full {
			if err := o.write(ctx, spare); err != nil {
				return err
			}
			continue
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-aged:
		case <-o.added:
		}
	}
}

func (o *Outbox) write(ctx context.Context, spare *txn.Buffer) error {
	o.mu.Lock()
	*spare, o.draft.Records = o.draft.Records, *spare
	o.announceRoom()
	o.mu.Unlock()
	defer spare.Reset()
	return o.options.Producer.Write(ctx, spare)
}

func (o *Outbox) announceRoom() {
	close(o.swapped)
	o.swapped = make(chan struct{})
}

// swap starts the next transaction, and returns the last with the positions as they now stand.
func (o *Outbox) swap(next *Draft) (full *Draft, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	full, o.draft = o.draft, next
	o.announceRoom()
	for partition := range full.moved {
		p := cluster.Partition{Topic: o.options.Input, Index: partition}
		if full.commits[p], err = full.positions[partition].commit(); err != nil {
			return nil, err
		}
	}
	return full, nil
}

func await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-done:
		return nil
	}
}
