package outbox

import (
	"time"

	"rulecast/pipeline"
	"rulecast/pipeline/kafka/cluster"
	"rulecast/pipeline/kafka/group"
	"rulecast/pipeline/kafka/txn"
)

// A Draft is the next transaction.
type Draft struct {
	Records txn.Buffer
	// Tally is published once the transaction is committed.
	Tally pipeline.Tally

	positions map[int32]*Position // the Outbox's
	moved     map[int32]bool
	commits   group.Commits
	started   time.Time
	hurried   bool
	done      chan struct{} // closed once committed
}

// Position returns an input partition's Position, to be changed and committed.
//
// The next owner of a partition waits for the transactions that hold its
// offset. So whoever logs to a shard must call this for the shard's partition.
func (d *Draft) Position(partition int32) *Position {
	d.moved[partition] = true
	return d.positions[partition]
}

// Commit sets the group's offset in a partition of another topic than the input.
func (d *Draft) Commit(p cluster.Partition, offset int64) {
	d.commits[p] = group.Commit{Offset: offset}
}

// Hurry has the transaction committed as soon as the one before it is.
func (d *Draft) Hurry() { d.hurried = true }

func (d *Draft) empty() bool { return len(d.moved) == 0 && len(d.commits) == 0 }

func (d *Draft) reset() {
	d.Records.Reset()
	d.moved, d.commits = map[int32]bool{}, group.Commits{}
	d.started, d.hurried, d.done = time.Time{}, false, make(chan struct{})
}
