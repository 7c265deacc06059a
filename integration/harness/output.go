package harness

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Outputs are all that a run over lines wrote.
type Outputs struct {
	Tagged      []Tagged
	Alerts      []Alert
	DeadLetters []DeadLetter
}

// Tagged is an event of the tagged output.
type Tagged struct {
	Verdict
	Raw string // the whole record
}

// A Verdict is the member that rulecast adds to an event.
type Verdict struct {
	Batch     int64
	Decision  string
	DecidedBy string `json:"decided_by"`
	Tags      []string
	Hits      []Hit
	Shadow    []Hit
	Lookups   map[string]json.RawMessage
	Late      bool
}

// A Hit is a rule that matched. A window's value is a json.Number, a string or nil.
type Hit struct {
	Rule    string
	Version int
	Values  []any
	Partial bool
}

// An Alert is a record of the alerts output.
type Alert struct {
	ID, Rule string
	Version  int
	Batch    int64
	Time     time.Time
	Key      []any
	Windows  []struct {
		Expr  string
		Value any
	}
	Partial bool
	Event   json.RawMessage
	Raw     string `json:"-"` // the whole record
}

// A DeadLetter stands for an event that could not be read or written.
type DeadLetter struct{ Reason, Source, Raw string }

// UnmarshalJSON keeps the record beside its verdict.
func (e *Tagged) UnmarshalJSON(record []byte) error {
	e.Raw = string(record)
	var members map[string]json.RawMessage // unlike a struct, a map tells "rulecast" from "Rulecast"
	if err := json.Unmarshal(record, &members); err != nil {
		return err
	}
	return decode(members["rulecast"], &e.Verdict)
}

// UnmarshalJSON keeps the record beside its members.
func (a *Alert) UnmarshalJSON(record []byte) error {
	type members Alert
	a.Raw = string(record)
	return decode(record, (*members)(a))
}

// Rules are the ids of the live rules that hit, in order.
func (v Verdict) Rules() []string {
	var ids []string
	for _, hit := range v.Hits {
		ids = append(ids, hit.Rule)
	}
	return ids
}

func decode(record []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(record))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// Parse decodes one JSON record, keeping every digit of its numbers.
func Parse[T any](t testing.TB, record string) (parsed T) {
	if err := decode([]byte(record), &parsed); err != nil {
		t.Helper()
		require.NoError(t, err, "in %.1000q", record)
	}
	return parsed
}

// ParseLines decodes each line of text.
func ParseLines[T any](t testing.TB, text string) (parsed []T) {
	t.Helper()
	for line := range strings.Lines(text) {
		parsed = append(parsed, Parse[T](t, line))
	}
	return parsed
}
