package pipeline

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"rulecast/ruleset"
)

func TestAGlanceFindsTheTimeThatJudgingWill(t *testing.T) {
	for field, events := range map[string][]string{
		"ts": {
			`{"ts":1800000000,"a":1}`, `{"a":1,"ts": "2027-01-02T15:04:05Z" }`, `{"ts" : 1800000000}`, `{"a":1}`, `{"ts":null}`,
			`{"a":{"ts":1700000000},"ts":1800000000}`, `{"ts":1800000000,"a":{"ts":1700000000}}`, `{"a":{},"ts":1800000000}`,
			`{"a":"\"ts\":1700000000,","ts":1800000000}`,
		},
		"meta.at": {`{"meta":{"at":1800000000}}`, `{"at":1700000000,"meta":{"at":1800000000}}`},
	} {
		clock := NewClock(ruleset.Options{TimeField: field, Zone: time.UTC})
		for _, text := range events {
			record := Record{Value: []byte(text), Time: 42}
			want, err := clock.TimeOf(record)
			require.NoError(t, err)
			got, err := clock.Glance(record)
			require.NoError(t, err)
			require.Equal(t, want, got, text)
		}
	}
}

func BenchmarkGlance(b *testing.B) {
	clock := NewClock(ruleset.Options{TimeField: "ts", Zone: time.UTC})
	record := Record{Value: []byte(`{"id":"o-000000123","type":"order","ts":1800000000123,"user_id":"u0012345","amount":12.50}`)}
	for b.Loop() {
		_, _ = clock.Glance(record)
	}
}
