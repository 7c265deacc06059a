package outbox

import (
	"encoding/json"
	"fmt"
	"strings"

	"rulecast/pipeline/kafka/group"
)

const (
	positionFormat = 1
	// MaxPending is how many spans a Position has room for.
	MaxPending = 24
)

// A Position is how far one input partition has come. It is stored as the
// group's offset and that offset's metadata, which brokers limit to 4 KiB.
type Position struct {
	// Offset is that of the first record without its output.
	Offset int64 `json:"-"`
	Format int   `json:"rulecast"`
	// Shards is the number of shards that keys are spread over.
	Shards int32 `json:"shards"`
	// Batch is the highest rule batch that a record was read under.
	Batch int64 `json:"batch"`
	// Time is the event time up to which the partition is asked.
	Time int64 `json:"time"`
	// Pending are the spans from Offset on that have been asked, but not decided.
	Pending []Span `json:"pending,omitempty"`
}

// A Span is one partition's part of a micro-batch whose asks went through Kafka.
type Span struct {
	// End is the offset after it. It starts where the one before ends.
	End   int64 `json:"end"`
	Batch int64 `json:"batch"`
	Asks  int   `json:"asks"`
	// Answers is an offset of the answers topic before which none of its answers lie.
	Answers int64 `json:"answers"`
	// Remote says that its micro-batch asked another instance's shards.
	Remote bool `json:"remote,omitempty"`
}

// Asked returns the offset of the first record that has not been asked.
func (p *Position) Asked() int64 {
	if len(p.Pending) > 0 {
		return p.Pending[len(p.Pending)-1].End
	}
	return p.Offset
}

// ParsePosition reads a commit. One that an operator set, with Kafka's tools, has only an Offset.
func ParsePosition(commit group.Commit) (Position, error) {
	position := Position{Offset: commit.Offset}
	if !strings.HasPrefix(commit.Metadata, `{"rulecast":`) {
		return position, nil
	}
	if err := json.Unmarshal([]byte(commit.Metadata), &position); err != nil || position.Format != positionFormat {
		return position, fmt.Errorf("its offset was committed by another release of rulecast, with the metadata %q", commit.Metadata)
	}
	return position, nil
}

func (p Position) commit() (group.Commit, error) {
	p.Format = positionFormat
	metadata, err := json.Marshal(p)
	return group.Commit{Offset: p.Offset, Metadata: string(metadata)}, err
}
