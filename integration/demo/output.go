package main

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// An output reads what rulecast commits to the tagged and the alerts topic.
type output struct {
	client *kgo.Client
	batch  int64 // of the newest order read
}

type record struct {
	topic, text string
	Rulecast    struct {
		Batch int64
		Hits  []json.RawMessage
	}
}

func watchOutput(broker string) (*output, error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.ConsumeTopics(taggedTopic, alertsTopic),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(100*time.Millisecond))
	return &output{client: client}, err
}

func (o *output) next(ctx context.Context) (record, error) {
	for {
		fetches := o.client.PollRecords(ctx, 1)
		if err := fetches.Err(); err != nil {
			return record{}, err
		}
		if records := fetches.Records(); len(records) > 0 {
			r := record{topic: records[0].Topic, text: string(records[0].Value)}
			err := json.Unmarshal(records[0].Value, &r)
			o.batch = max(o.batch, r.Rulecast.Batch)
			return r, err
		}
	}
}

func (o *output) close() { o.client.Close() }

func (r record) isOrder() bool { return r.topic == taggedTopic }
func (r record) isAlert() bool { return r.topic == alertsTopic }
func (r record) isHit() bool   { return len(r.Rulecast.Hits) > 0 }

var folder = strings.NewReplacer(`,"rulecast":`, ",\n \"rulecast\":", `,"lookups":`, ",\n   \"lookups\":",
	`,"windows":`, ",\n \"windows\":", `,"event":`, ",\n \"event\":")

// folded is the record with line breaks before its long members.
func (r record) folded() string { return folder.Replace(r.text) }
