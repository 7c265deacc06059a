package pipeline

import "rulecast/enrich"

// Verdict returns what was made of a record, or nil if it was blank or is a dead letter.
// It is for the Sink of an Engine that has KeepVerdicts.
func (b *Batch) Verdict(record int) *enrich.Verdict {
	if b.subjects[record].event == nil {
		return nil
	}
	return &b.verdicts[record]
}

// keep copies a verdict into the room that the record's place had in the last micro-batch.
func (b *Batch) keep(record int, v *enrich.Verdict) {
	for len(b.verdicts) <= record {
		b.verdicts = append(b.verdicts, enrich.Verdict{})
	}
	kept := &b.verdicts[record]
	room := *kept
	*kept = *v
	kept.Hits, kept.Shadow = append(room.Hits[:0], v.Hits...), append(room.Shadow[:0], v.Shadow...)
	kept.Erred, kept.Masks = append(room.Erred[:0], v.Erred...), append(room.Masks[:0], v.Masks...)
}
