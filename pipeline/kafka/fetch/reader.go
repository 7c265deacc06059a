// Package fetch reads partitions as a read_committed consumer does, a whole
// fetch response at a time.
//
// Each partition's records come once and in order, through leader changes and
// cut connections. A Reader fetches at most one chunk a partition ahead of its
// user, and never jumps over offsets that are gone.
package fetch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"rulecast/pipeline/kafka/cluster"
)

const (
	// A Reader shares readAhead bytes, after decompression, between its partitions, within these bounds for each.
	readAhead          = 4 << 20
	minChunk, maxChunk = 64 << 10, 1 << 20
	// recordOverhead is about what a decoded record takes beside its bytes.
	recordOverhead = 160
	// maxResponse also bounds how far a chunk grows to fit large record batches.
	maxResponse = 32 << 20

	longPoll = 500 * time.Millisecond
	// glance is how often quiet partitions are looked at while a long poll would hold up a busy one.
	glance = 50 * time.Millisecond
)

// OutOfRangeError says that a partition no longer has, or does not yet have, the offset to read.
type OutOfRangeError struct {
	Partition cluster.Partition
	Offset    int64
}

func (e *OutOfRangeError) Error() string {
	return fmt.Sprintf("%s has no offset %d", e.Partition, e.Offset)
}

// A Reader fetches some partitions while Run runs. One goroutine at a time takes the chunks.
type Reader struct {
	config  cluster.Config
	streams map[cluster.Partition]*Stream
	arrived chan struct{}
}

// A Stream is one partition of a Reader.
type Stream struct {
	Partition cluster.Partition

	ready atomic.Pointer[Chunk]
	taken atomic.Pointer[chan struct{}] // wakes the goroutine that fetches from the leader

	// That goroutine owns the rest.
	next  int64
	share int32 // bytes of records that a chunk should have
	size  int32 // bytes to ask for, to that end
	more  bool
	stuck bool // the last request was too small for a batch
}

// NewReader returns a Reader of the given partitions from the given offsets.
func NewReader(config cluster.Config, from cluster.Offsets) *Reader {
	r := &Reader{config: config, streams: map[cluster.Partition]*Stream{}, arrived: make(chan struct{}, 1)}
	for p, offset := range from {
		share := int32(min(max(readAhead/len(from), minChunk), maxChunk))
		r.streams[p] = &Stream{Partition: p, next: offset, share: share, size: share / 4, more: true}
	}
	return r
}

// Stream returns one of the Reader's partitions.
func (r *Reader) Stream(p cluster.Partition) *Stream { return r.streams[p] }

// Arrived delivers a value after chunks have arrived.
func (r *Reader) Arrived() <-chan struct{} { return r.arrived }

// Take returns the partition's next chunk, or nil if none has arrived. The
// first always arrives, even from an empty partition.
func (s *Stream) Take() *Chunk {
	if s.ready.Load() == nil {
		return nil
	}
	chunk := s.ready.Swap(nil)
	signal(*s.taken.Load())
	return chunk
}

// Poll waits for chunks to arrive, and hands each to use.
func (r *Reader) Poll(ctx context.Context, use func(cluster.Partition, *Chunk) error) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-r.arrived:
	}
	for p, stream := range r.streams {
		if chunk := stream.Take(); chunk != nil {
			if err := use(p, chunk); err != nil {
				return err
			}
		}
	}
	return nil
}

// Run fetches until ctx ends or retries are spent, and returns why.
func (r *Reader) Run(ctx context.Context) error {
	client := cluster.NewClient(r.config, cluster.RequestTimeout)
	defer client.Close()
	partitions := slices.Collect(maps.Keys(r.streams))
	for ctx.Err() == nil {
		if err := client.Retry(ctx, func() error { return r.fetchAwhile(ctx, client, partitions) }); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// fetchAwhile fetches from every leader until one fails. After a good run it
// hides a failure: if that was more than a passing one, it comes again at once.
func (r *Reader) fetchAwhile(ctx context.Context, client *cluster.Client, partitions []cluster.Partition) error {
	groups, err := client.ByLeader(ctx, partitions)
	if err != nil {
		return err
	}
	var unproven atomic.Int32 // leaders that have not answered yet
	unproven.Store(int32(len(groups)))
	started := time.Now()
	leaders, ctx := errgroup.WithContext(ctx)
	for addr, led := range groups {
		l := &leader{client: client, addr: addr, taken: make(chan struct{}, 1)}
		for _, p := range led {
			r.streams[p].taken.Store(&l.taken)
			l.streams = append(l.streams, r.streams[p])
		}
		leaders.Go(func() error {
			for first := true; ; first = false {
				if err := l.fetch(ctx, r.arrived); err != nil {
					return err
				}
				if first {
					unproven.Add(-1)
				}
			}
		})
	}
	<-ctx.Done()
	err = leaders.Wait()
	if unproven.Load() == 0 && time.Since(started) > time.Second && cluster.Recoverable(err) {
		return nil
	}
	return err
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Scan hands use the committed records of p from one offset up to another, and
// waits for the transactions that are open before that end.
func Scan(ctx context.Context, config cluster.Config, p cluster.Partition, from, end int64, use func(Record) error) error {
	if from >= end {
		return nil
	}
	reader := NewReader(config, cluster.Offsets{p: from})
	ctx, stop := context.WithCancelCause(ctx)
	var fetching sync.WaitGroup
	fetching.Go(func() { stop(reader.Run(ctx)) })
	defer fetching.Wait()
	defer stop(nil)

	for from < end {
		err := reader.Poll(ctx, func(_ cluster.Partition, chunk *Chunk) error {
			from = chunk.Next
			for _, record := range chunk.Records {
				if record.Offset >= end {
					break
				}
				if err := use(record); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
