package pipeline

import "context"

// turns lets workers who sit in a ring through a step one at a time, always in the same order.
type turns []chan struct{}

func newTurns(seats int) turns {
	t := make(turns, seats)
	for seat := range t {
		t[seat] = make(chan struct{}, 1)
	}
	t[0] <- struct{}{}
	return t
}

// take waits for the seat's turn and runs step. After a failure the turn stays, so nothing later gets through.
func (t turns) take(ctx context.Context, seat int, step func() error) error {
	select {
	case <-t[seat]:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if err := step(); err != nil {
		return err
	}
	t[(seat+1)%len(t)] <- struct{}{}
	return nil
}
