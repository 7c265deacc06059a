package harness

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kgo"

	"rulecast/integration/servers/servertest"
)

// A Reader collects a topic's committed records, from the oldest, in each partition's order.
// The topic need not exist yet.
type Reader struct {
	Records []*kgo.Record // those read so far

	pipeline *Pipeline
	topic    string
	client   *kgo.Client
	next     map[int32]int64 // by partition, the offset after the last record or transaction marker
}

// Read starts to follow a topic. The options win over its own.
func (p *Pipeline) Read(topic string, options ...kgo.Opt) *Reader {
	p.site.t.Helper()
	client := p.newClient(append([]kgo.Opt{
		kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), kgo.FetchMaxWait(100 * time.Millisecond), kgo.MetadataMaxAge(time.Second),
	}, options...)...)
	return &Reader{pipeline: p, topic: topic, client: client, next: map[int32]int64{}}
}

// Poll takes in what has arrived, and returns how many records there now are.
func (r *Reader) Poll() int {
	ctx, cancel := context.WithTimeout(r.pipeline.site.t.Context(), 20*time.Millisecond)
	defer cancel()
	for record := range r.client.PollFetches(ctx).RecordsAll() {
		r.next[record.Partition] = record.Offset + 1
		if !record.Attrs.IsControl() {
			r.Records = append(r.Records, record)
		}
	}
	return len(r.Records)
}

// Await returns all records read, once they are n or more. It fails at once if every instance has ended.
func (r *Reader) Await(n int) []*kgo.Record {
	site := r.pipeline.site
	site.t.Helper()
	Eventually(site.t, fmt.Sprintf("%s has %d records", r.topic, n), func() bool {
		if r.Poll() < n && len(site.instances) > 0 && !slices.ContainsFunc(site.instances, (*Instance).Running) {
			if len(r.All()) < n {
				site.t.Fatalf("no instance runs, and %s has %d records of %d", r.topic, len(r.Records), n)
			}
		}
		return len(r.Records) >= n
	})
	return r.Records
}

// All reads to the topic's present end, waiting for open transactions, and returns all records read.
// Call it after the last instance has stopped to see that nothing came twice.
func (r *Reader) All() []*kgo.Record {
	t := r.pipeline.site.t
	t.Helper()
	client := servertest.KafkaClient(t, r.pipeline.Cluster)
	partitions, err := client.Partitions(r.topic)
	if err != nil {
		t.Fatalf("topic %s: %v", r.topic, err)
	}
	for _, partition := range partitions {
		var end int64
		Eventually(t, r.topic+" has a leader", func() bool {
			end, err = client.GetOffset(r.topic, partition, sarama.OffsetNewest)
			return err == nil
		})
		Eventually(t, r.topic+" is read to its end", func() bool {
			if r.next[partition] < end {
				r.Poll()
			}
			return r.next[partition] >= end
		})
	}
	return r.Records
}

// ParseRecords decodes each record's value, as Tagged, Alert or DeadLetter for instance.
func ParseRecords[T any](t testing.TB, records []*kgo.Record) []T {
	t.Helper()
	parsed := make([]T, len(records))
	for i, record := range records {
		parsed[i] = Parse[T](t, string(record.Value))
	}
	return parsed
}
