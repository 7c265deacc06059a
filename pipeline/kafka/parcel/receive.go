package parcel

import (
	"context"
	"fmt"

	"rulecast/pipeline/kafka/cluster"
	"rulecast/pipeline/kafka/fetch"
)

// A Delivery is the messages of one partition up to the offset Next. There may be none.
type Delivery struct {
	Partition cluster.Partition
	Messages  [][]byte
	Next      int64
}

// Receive hands use all that has arrived at the reader, again and again, until either fails or ctx ends.
func Receive(ctx context.Context, reader *fetch.Reader, use func([]Delivery) error) error {
	assemblers := map[cluster.Partition]*Assembler{}
	for {
		var deliveries []Delivery
		err := reader.Poll(ctx, func(p cluster.Partition, chunk *fetch.Chunk) error {
			if assemblers[p] == nil {
				assemblers[p] = new(Assembler)
			}
			if err := assemblers[p].Add(chunk.Records...); err != nil {
				return fmt.Errorf("%s: %w", p, err)
			}
			if messages, ok := assemblers[p].Take(); ok {
				deliveries = append(deliveries, Delivery{p, messages, chunk.Next})
			}
			return nil
		})
		if err == nil {
			err = use(deliveries)
		}
		if err != nil {
			return err
		}
	}
}
