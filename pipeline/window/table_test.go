package window

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAKeyPastTheLimitDoesNotDeepenItsTable(t *testing.T) {
	table := newTable(&Usage{})
	for _, key := range []string{"a", "b"} {
		g := table.segmentOf(0)
		place, _ := g.find(0, []byte(key))
		g.write(place, 0, []byte(key), 1, roomFor(0))
		for range 5 {
			table.makeRoom(0, 1, func(record) bool { return true })
		}
	}
	require.Zero(t, table.depth)
}
