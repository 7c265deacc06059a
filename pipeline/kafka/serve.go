package kafka

import (
	"context"
	"fmt"
	"slices"

	"github.com/IBM/sarama"

	"rulecast/pipeline/kafka/outbox"
	"rulecast/pipeline/kafka/parcel"
	"rulecast/pipeline/kafka/shuffle"
	"rulecast/pipeline/kafka/txn"
	"rulecast/pipeline/state"
	"rulecast/pipeline/window"
)

// A server counts what reaches this instance's shards through the asks topic.
type server struct {
	*session
	request shuffle.Request
	replies shuffle.Replies
	records []message // of the changelog
	alerts  []shuffle.Alert
	nothing window.Asks
}

// serve commits each request's count, its answers and its offset together, so each is counted once.
func (s *session) serve(ctx context.Context) error {
	srv := &server{session: s}
	return parcel.Receive(ctx, s.asks, func(deliveries []parcel.Delivery) error {
		deliveries = slices.DeleteFunc(deliveries, func(d parcel.Delivery) bool { return len(d.Messages) == 0 })
		if len(deliveries) == 0 {
			return nil
		}
		s.shuffled.Store(true)
		return s.exclusively(ctx, func() error {
			for _, delivery := range deliveries {
				if err := srv.count(delivery); err != nil {
					return fmt.Errorf("%s, before offset %d: %w", delivery.Partition, delivery.Next, err)
				}
			}
			return srv.reply(ctx, deliveries)
		})
	})
}

func (s *server) count(delivery parcel.Delivery) (err error) {
	shard, request := delivery.Partition.Index, &s.request
	for _, body := range delivery.Messages {
		if err := request.Read(body); err != nil {
			return err
		}
		if request.Cooldowns {
			if err = s.countPack(shard, state.Cooldowns, &request.Asks); err == nil {
				s.alerts, err = request.AppendAlerts(s.alerts)
			}
		} else if err = s.countPack(shard, state.Windows, &request.Asks); err == nil {
			err = s.replies.Add(request)
		}
		if err != nil {
			return err
		}
	}
	// The instance's own partitions may be idle, and a lane that is never used keeps the changelog from being trimmed.
	s.nothing.Reset(0, window.NoTime, nil)
	return s.countPack(shard, state.Cooldowns, &s.nothing)
}

func (s *server) countPack(shard int32, lane state.Lane, asks *window.Asks) (err error) {
	s.records, err = s.countOn(s.records, shard, lane, asks, &s.request.Answers)
	return err
}

func (s *server) reply(ctx context.Context, deliveries []parcel.Delivery) error {
	if s.replies.LastPartition() >= s.topics.answers.Len() {
		return fmt.Errorf("the input has more partitions than in this generation: %w", sarama.ErrIllegalGeneration)
	}
	return s.outbox.Add(ctx, func(d *outbox.Draft) {
		s.send(d, s.records...)
		for partition, body := range s.replies.Drain() {
			s.send(d, message{s.topics.answers, partition, body})
		}
		for _, alert := range s.alerts {
			put(d, s.topics.alerts, alert.Partition, &txn.Record{Value: alert.Value, Millis: alert.Millis})
		}
		d.Tally.Alerts += int64(len(s.alerts))
		for _, delivery := range deliveries {
			d.Commit(delivery.Partition, delivery.Next)
		}
		d.Hurry()
		s.records, s.alerts = nil, nil
	})
}

// receive hands the answers to this instance's asks to the micro-batches that wait for them.
func (s *session) receive(ctx context.Context) error {
	return parcel.Receive(ctx, s.answers, func(deliveries []parcel.Delivery) error {
		for _, d := range deliveries {
			if err := s.tracker.Receive(d.Partition.Index, d.Messages, d.Next); err != nil {
				return fmt.Errorf("%s, before offset %d: %w", d.Partition, d.Next, err)
			}
		}
		return nil
	})
}
