package outbox

import (
	"time"

	"rulecast/pipeline"
	"rulecast/pipeline/kafka/cluster"
	"rulecast/pipeline/kafka/group"
	"rulecast/pipeline/kafka/txn"
)

const (
	usualAge = 100 * time.Millisecond
	// A commit costs a dozen requests and markers, and its delay matters little behind a long queue. So a
	// transaction may go on to longestAge while backlogRatio times its records are waiting.
	longestAge   = 800 * time.Millisecond
	backlogRatio = 2
)

// A Draft is the next transaction.
type Draft struct {
	Records txn.Buffer
	// Tally is published once the transaction is committed.
	Tally pipeline.Tally

	positions     map[int32]*Position // the Outbox's
	moved         map[int32]bool
	commits       group.Commits
	started       time.Time
	hurried       bool
	read, backlog int64         // input records
	done          chan struct{} // closed once committed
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

// NoteBacklog says that the transaction has more input records, and how many are waiting after them.
func (d *Draft) NoteBacklog(read int, backlog int64) { d.read, d.backlog = d.read+int64(read), backlog }

// maxAge is the age at which the transaction is committed, as things stand.
func (d *Draft) maxAge() time.Duration {
	switch {
	case d.hurried:
		return 0
	case d.backlog > backlogRatio*d.read:
		return longestAge
	}
	return usualAge
}

func (d *Draft) empty() bool { return len(d.moved) == 0 && len(d.commits) == 0 }

func (d *Draft) reset() {
	d.Records.Reset()
	d.moved, d.commits = map[int32]bool{}, group.Commits{}
	d.read, d.backlog = 0, 0
	d.started, d.hurried, d.done = time.Time{}, false, make(chan struct{})
}
