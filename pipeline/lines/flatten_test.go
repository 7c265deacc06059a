package lines

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"rulecast/pipeline"
)

type oneRecord string

func (r oneRecord) Next(_ context.Context, b *pipeline.Batch) error {
	b.Records = append(b.Records, pipeline.Record{Value: []byte(r)})
	return nil
}

func TestFlattenJoinsLinesButRepairsNothing(t *testing.T) {
	for in, want := range map[oneRecord]string{
		"{\r\n\"a\": \"\\n\"\n}": `{  "a": "\n" }`,
		"{\"a\":\"\n\"}":         "{\"a\":\"\n\"}",
	} {
		var b pipeline.Batch
		require.NoError(t, Flatten(in).Next(t.Context(), &b))
		require.Equal(t, want, string(b.Records[0].Value))
	}
}
