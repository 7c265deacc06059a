package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	orderInterval = 100 * time.Millisecond
	// Of every burstPeriod orders, the last burstLength come from one device.
	burstPeriod, burstLength = 50, 4
)

type ordersCommand struct {
	Brokers []string `required:"" help:"Kafka's addresses."`
	Topic   string   `default:"orders" help:"The topic, which must exist."`
}

func (c ordersCommand) Run(ctx context.Context) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(c.Brokers...), kgo.DefaultProduceTopic(c.Topic), kgo.ProducerLinger(0))
	if err != nil {
		return err
	}
	defer client.Close()
	var user int
	for n := 0; ; n++ {
		if n%burstPeriod <= burstPeriod-burstLength {
			user = rand.IntN(100_000)
		}
		if err := client.ProduceSync(ctx, order(1000+n, user)).FirstErr(); err != nil {
			return fmt.Errorf("write an order: %w", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(orderInterval):
		}
	}
}

func order(id, user int) *kgo.Record {
	amount := 120 * math.Exp(1.2*rand.NormFloat64()) // one in nine is over 500
	return kgo.KeyStringRecord(fmt.Sprint("u", user), fmt.Sprintf(
		`{"order_id":%d,"ts":%q,"user_id":"u%d","device_id":"d%[3]d","product_id":%d,"amount":%.2f}`,
		id, time.Now().UTC().Format("2006-01-02T15:04:05.000Z"), user, 1+rand.IntN(6), amount))
}
