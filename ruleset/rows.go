package ruleset

import (
	"encoding/json"
	"fmt"
)

// A Mode says what a rule's hits do.
type Mode string

// The values of rules.mode.
const (
	Live   Mode = "live"
	Shadow Mode = "shadow" // hits are listed and have no other effect
	Off    Mode = "off"
)

// A RuleRow is a row of the rules table. Where empty and NULL mean the same, NULL is the zero value.
type RuleRow struct {
	ID              string    `json:"id"`
	Expr            string    `json:"expr"`
	EventType       *string   `json:"event_type"`
	Tag             string    `json:"tag"`
	Decision        string    `json:"decision"`
	Priority        int       `json:"priority"`
	Alert           Flag      `json:"alert"`
	Discard         Flag      `json:"discard"`
	CooldownSeconds uint32    `json:"cooldown_seconds"`
	Mask            JSON      `json:"mask"`
	Mode            Mode      `json:"mode"`
	RolloutPercent  float64   `json:"rollout_percent"`
	EffectiveFrom   Timestamp `json:"effective_from"`
	EffectiveUntil  Timestamp `json:"effective_until"`
	MustMatch       JSON      `json:"must_match"`
	MustNotMatch    JSON      `json:"must_not_match"`
	Note            string    `json:"note"`
}

// NewRuleRow returns a row with the table's defaults.
func NewRuleRow(id, expr string) RuleRow {
	return RuleRow{ID: id, Expr: expr, Mode: Live, RolloutPercent: 100}
}

// UnmarshalJSON gives missing columns the table's defaults.
func (r *RuleRow) UnmarshalJSON(data []byte) error {
	type columns RuleRow
	*r = NewRuleRow("", "")
	return json.Unmarshal(data, (*columns)(r))
}

// A Sample is a run of events, of which the rule must hit the last, or must not.
type Sample struct {
	Name   string // "must_match sample 2"
	Match  bool
	Events []json.RawMessage
}

// Samples reads must_match and must_not_match.
func (r *RuleRow) Samples() ([]Sample, error) {
	matching, err := parseSamples("must_match", r.MustMatch, true)
	if err != nil {
		return nil, err
	}
	others, err := parseSamples("must_not_match", r.MustNotMatch, false)
	return append(matching, others...), err
}

func parseSamples(column string, text JSON, match bool) ([]Sample, error) {
	var items []json.RawMessage
	if !text.decode(&items) {
		return nil, fmt.Errorf(`%s is not an array of samples: write it like [{"amount": 900}]`, column)
	}
	samples := make([]Sample, len(items))
	for i, item := range items {
		sample := Sample{Name: fmt.Sprintf("%s sample %d", column, i+1), Match: match}
		if json.Unmarshal(item, &sample.Events) != nil {
			sample.Events = []json.RawMessage{item}
		}
		if !allObjects(sample.Events) {
			return nil, fmt.Errorf("%s is not an event: write a JSON object, or an array of one or more", sample.Name)
		}
		samples[i] = sample
	}
	return samples, nil
}

func allObjects(values []json.RawMessage) bool {
	for _, value := range values {
		if value[0] != '{' {
			return false
		}
	}
	return len(values) > 0
}

// A ListRow is a row of the lists table.
type ListRow struct {
	List      string    `json:"list"`
	Value     string    `json:"value"`
	ExpiresAt Timestamp `json:"expires_at"`
	Note      JSON      `json:"note"` // a JSON string, so that NULL and empty stay apart
}

// A LookupRow is a row of the lookups table.
type LookupRow struct {
	Name        string `json:"name"`
	SourceTable string `json:"source_table"`
	KeyColumn   string `json:"key_column"`
	EventField  string `json:"event_field"`
	Columns     JSON   `json:"columns"`
	Defaults    JSON   `json:"defaults"`
}
