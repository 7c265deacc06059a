package kafka

import (
	"bytes"
	"context"

	"rulecast/internal/event"
	"rulecast/pipeline"
	"rulecast/pipeline/kafka/outbox"
	"rulecast/pipeline/kafka/shuffle"
	"rulecast/pipeline/kafka/txn"
	"rulecast/pipeline/state"
	"rulecast/pipeline/window"
)

// settleAfter is how many micro-batches in a row must ask only own shards before they are counted directly again.
// Until then a direct count might overtake asks that are on their way, and would often have to wait for them.
const settleAfter = 64

// A counter takes a micro-batch's asks to their shards.
type counter struct {
	*session
	crew crew

	// Count owns these.
	windows     shuffle.Encoder
	lastPending chan struct{}

	cooldowns shuffle.Encoder // Cool's
}

func newCounter(s *session) *counter {
	c := &counter{session: s, crew: newCrew(s), lastPending: make(chan struct{})}
	close(c.lastPending)
	return c
}

// Count counts directly only once all pending micro-batches are written.
func (c *counter) Count(ctx context.Context, b *pipeline.Batch) (err error) {
	f := c.flightOf(b)
	if f.pending { // resumed
		f.written = make(chan struct{})
		c.lastPending = f.written
		return nil
	}
	remote := c.asksOthers(b.Windows)
	if remote {
		c.unsettled.Store(settleAfter)
	}
	if c.unsettled.Load() > 0 {
		if len(b.Records) > 0 {
			c.unsettled.Add(-1)
		}
		f.pending, f.written = true, make(chan struct{})
		c.lastPending = f.written
		return c.exclusively(ctx, func() error { return c.ask(ctx, b, f, remote) })
	}

	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-c.lastPending:
	}
	if err := c.gate.Acquire(ctx, 1); err != nil {
		return context.Cause(ctx)
	}
	if pipeline.DropAnswers(b.Windows); len(b.Records) > 0 {
		f.counting, err = c.crew.start(ctx, b.Windows)
	}
	return err
}

func (c *counter) asksOthers(exchanges []pipeline.Exchange) bool {
	for shard := range exchanges {
		if exchanges[shard].Asks.Len() > 0 && c.shards.Get(int32(shard)) == nil {
			c.shuffled.Store(true)
			return true
		}
	}
	return false
}

// ask sends all of a micro-batch's asks through Kafka, own shards' too: an
// answer must outlive this instance, as the count that gave it does.
func (c *counter) ask(ctx context.Context, b *pipeline.Batch, f *flight, remote bool) error {
	asks := make([]int, c.Total) // by partition
	var requests []message
	for shard := range b.Windows {
		pack := &b.Windows[shard].Asks
		if pack.Len() == 0 {
			continue
		}
		for i := range pack.Events() {
			asks[b.Records[i].Partition]++
		}
		request, err := c.windows.Windows(pack, b.Records)
		if err != nil {
			return err
		}
		requests = append(requests, message{c.topics.asks, int32(shard), bytes.Clone(request)})
	}
	return c.outbox.Add(ctx, func(d *outbox.Draft) {
		c.send(d, requests...)
		for _, m := range f.moves {
			if position := m.advance(d, b.Set.Batch); m.to > m.from {
				span := outbox.Span{End: m.to, Batch: b.Set.Batch, Asks: asks[m.partition], Remote: remote}
				wait := c.tracker.Expect(m.partition, m.from, span)
				position.Pending, f.waits = append(position.Pending, wait.Span), append(f.waits, wait)
			}
		}
		d.Hurry()
	})
}

func (c *counter) Await(ctx context.Context, b *pipeline.Batch) (err error) {
	f := c.flightOf(b)
	if f.pending {
		return c.tracker.Collect(ctx, b, f.waits)
	}
	f.messages, err = f.counting.wait(ctx, f.messages)
	return err
}

// Cool hands the alerts whose cooldown is elsewhere to its owner, and so drops them here.
func (c *counter) Cool(ctx context.Context, b *pipeline.Batch) error {
	f := c.flightOf(b)
	if f.pending {
		if err := c.gate.Acquire(ctx, 1); err != nil {
			return context.Cause(ctx)
		}
	}
	if err := c.coolOwn(b, f); err != nil || !c.asksOthers(b.Cooldowns) {
		return err
	}
	for shard := range b.Cooldowns {
		exchange := &b.Cooldowns[shard]
		if exchange.Asks.Len() == 0 || c.shards.Get(int32(shard)) != nil {
			continue
		}
		request, err := c.cooldowns.Cooldowns(&exchange.Asks, func(i int) shuffle.Alert {
			record, value := b.Alerts.At(i)
			alert := shuffle.Alert{Partition: b.Records[record].Partition, Millis: f.originals[record].Millis}
			if c.topics.alerts.Fits(&txn.Record{Value: value}) { // else it stays, for the sink to make a dead letter of
				alert.Value = value
				exchange.Answers.Items = append(exchange.Answers.Items, window.Answer{Event: int32(i), Value: event.FromInt(0)})
			}
			return alert
		})
		if err != nil {
			return err
		}
		f.messages = append(f.messages, message{c.topics.asks, int32(shard), bytes.Clone(request)})
	}
	return nil
}

// coolOwn answers the cooldowns of this instance's shards. They are too few to be worth the crew.
func (c *counter) coolOwn(b *pipeline.Batch, f *flight) (err error) {
	if pipeline.DropAnswers(b.Cooldowns); len(b.Records) == 0 {
		return nil
	}
	for _, shard := range c.ownShards {
		exchange := &b.Cooldowns[shard]
		if f.messages, err = c.countOn(f.messages, shard, state.Cooldowns, &exchange.Asks, &exchange.Answers); err != nil {
			return err
		}
	}
	return nil
}
