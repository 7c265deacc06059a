package lines

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"

	"rulecast/pipeline"
)

// Flatten returns a Source whose events can be written as lines: their line breaks become spaces.
func Flatten(source pipeline.Source) pipeline.Source { return flattened{source} }

type flattened struct{ source pipeline.Source }

func (f flattened) Next(ctx context.Context, b *pipeline.Batch) error {
	err := f.source.Next(ctx, b)
	for i, record := range b.Records {
		// In valid JSON a line break is never inside a string. Anything else ends as a dead letter.
		if bytes.IndexByte(record.Value, '\n') >= 0 && json.Valid(record.Value) {
			b.Records[i].Value = []byte(unbreak.Replace(string(record.Value)))
		}
	}
	return err
}

var unbreak = strings.NewReplacer("\n", " ", "\r", " ")
