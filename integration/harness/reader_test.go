package harness

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

// The tests of exactly-once delivery are only as good as this.
func TestReaderSeesAllThatIsCommittedAndNothingElse(t *testing.T) {
	pipeline := (&Site{t: t}).NewPipeline(2)
	pipeline.Produce(`"plain"`, `"plain"`)
	writer := pipeline.newClient(kgo.TransactionalID(pipeline.Group), kgo.DefaultProduceTopic(pipeline.In))
	write := func(value string, outcome kgo.TransactionEndTry) {
		require.NoError(t, writer.BeginTransaction())
		require.NoError(t, writer.ProduceSync(t.Context(), kgo.StringRecord(value)).FirstErr())
		require.NoError(t, writer.EndTransaction(t.Context(), outcome))
	}
	write(`"committed"`, kgo.TryCommit)
	write(`"aborted"`, kgo.TryAbort)

	require.ElementsMatch(t, []string{"plain", "plain", "committed"}, ParseRecords[string](t, pipeline.Read(pipeline.In).All()))
}
