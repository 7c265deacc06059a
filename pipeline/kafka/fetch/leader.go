package fetch

import (
	"context"
	"fmt"
	"time"

	"github.com/IBM/sarama"

	"rulecast/pipeline/kafka/cluster"
)

// A leader fetches the streams that one broker leads.
type leader struct {
	client  *cluster.Client
	addr    string
	streams []*Stream
	taken   chan struct{}
	// stalled says that the last response promised records and brought none.
	stalled bool
}

// fetch makes one request, and signals arrived if it brought news.
func (l *leader) fetch(ctx context.Context, arrived chan struct{}) error {
	streams, wait, err := l.due(ctx)
	if err != nil || len(streams) == 0 {
		return err
	}
	// Version 10 is the first with zstd, and the last that only a leader answers.
	request := &sarama.FetchRequest{
		Version: 10, Isolation: sarama.ReadCommitted, SessionEpoch: -1,
		MinBytes: 1, MaxBytes: maxResponse, MaxWaitTime: int32(wait.Milliseconds()),
	}
	for _, s := range streams {
		request.AddBlock(s.Partition.Topic, s.Partition.Index, s.next, s.size, -1)
	}
	response, err := cluster.Call(ctx, l.client, l.addr, (*sarama.Broker).Fetch, request)
	if err != nil {
		return err
	}
	if err := cluster.Check(sarama.KError(response.ErrorCode)); err != nil {
		return fmt.Errorf("fetch from broker %s: %w", l.addr, err)
	}

	promised, brought := false, false
	for _, s := range streams {
		block := response.GetBlock(s.Partition.Topic, s.Partition.Index)
		if block == nil { // throttled
			continue
		}
		from := s.next
		if err := s.accept(block, arrived); err != nil {
			return err
		}
		promised, brought = promised || from < block.LastStableOffset, brought || s.next > from
	}
	l.stalled = promised && !brought
	return nil
}

// due waits until a request is worth making, and returns the streams that
// have room for a chunk and how long the broker may hold the request.
func (l *leader) due(ctx context.Context) (streams []*Stream, wait time.Duration, err error) {
	timeout := time.After(glance)
	for expired := false; ; {
		streams = streams[:0]
		more := false
		for _, s := range l.streams {
			if s.ready.Load() == nil {
				streams, more = append(streams, s), more || s.more
			}
		}
		switch {
		case l.stalled && !expired:
		case len(streams) == len(l.streams) && !more:
			return streams, longPoll, nil
		case more || expired:
			return streams, 0, nil
		}
		select {
		case <-ctx.Done():
			return nil, 0, context.Cause(ctx)
		case <-l.taken:
		case <-timeout:
			expired = true
		}
	}
}

// accept turns the broker's answer into the stream's next chunk, if there is news in it.
func (s *Stream) accept(block *sarama.FetchResponseBlock, arrived chan struct{}) error {
	if block.Err == sarama.ErrOffsetOutOfRange {
		return &OutOfRangeError{s.Partition, s.next}
	}
	if err := cluster.Check(block.Err); err != nil {
		return fmt.Errorf("read %s: %w", s.Partition, err)
	}
	chunk, err := committed(block, s.next)
	if err != nil {
		return fmt.Errorf("read %s at offset %d: %w", s.Partition, s.next, err)
	}
	if chunk.More && chunk.Next == s.next {
		// Only a response's first partition may exceed its size, so the next
		// batch is probably too large. If no size helps, compaction has
		// removed all up to the end, and nothing is left to wait for.
		chunk.More = s.size < maxResponse
	}
	s.resize(&chunk, len(block.RecordsSet))
	if chunk.Next > s.next || chunk.More != s.more {
		s.next, s.more = chunk.Next, chunk.More
		s.ready.Store(&chunk)
		signal(arrived)
	}
	return nil
}

// resize steers the chunks towards their share, whatever the compression, but not below one record batch.
// The broker fills a request with part of a batch, which is then fetched again, so it keeps just above whole ones.
func (s *Stream) resize(chunk *Chunk, batches int) {
	bytes := 0
	for _, record := range chunk.Records {
		bytes += len(record.Key) + len(record.Value) + recordOverhead
	}
	stuck := chunk.More && chunk.Next == s.next
	switch {
	case stuck && !s.stuck:
		s.size = min(s.size+s.size/4, maxResponse)
	case stuck || chunk.More && bytes < int(s.share)/2 && s.size < s.share:
		s.size = min(2*s.size, maxResponse)
	case bytes > 2*int(s.share) && batches > 1:
		s.size -= s.size / 4
	}
	s.stuck = stuck
}
