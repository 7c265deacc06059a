package enrich

import (
	"github.com/go-faster/jx"

	"rulecast/internal/aggregate"
	"rulecast/internal/event"
	"rulecast/ruleset"
)

// An Encoder writes tagged events and alerts. It belongs to one goroutine.
type Encoder struct {
	out    jx.Writer
	masker masker
	tagged map[string]struct{}
}

// NewEncoder returns an Encoder that hashes under maskKey. Without a key, hashes are redactions.
func NewEncoder(maskKey []byte) *Encoder {
	return &Encoder{masker: newMasker(maskKey), tagged: map[string]struct{}{}}
}

// AppendTagged appends the event with its verdict as a last member.
func (e *Encoder) AppendTagged(dst []byte, v *Verdict) []byte {
	e.out.Buf = dst
	empty := e.writeEvent(v)
	e.out.Buf = e.out.Buf[:len(e.out.Buf)-len("}")]
	if !empty {
		e.out.Comma()
	}
	e.out.RawStr(`"` + event.Member + `":{"batch":`)
	e.out.Int64(v.Set.Batch)
	if rule := v.Decider(); rule != nil {
		e.out.RawStr(`,"decision":`)
		e.out.Str(rule.Decision)
		e.out.RawStr(`,"decided_by":`)
		e.out.Str(rule.ID)
	}
	e.writeTags(v.Hits)
	e.writeHits(`,"hits":[`, v.Hits, v)
	e.writeHits(`,"shadow":[`, v.Shadow, v)
	e.writeLookups(v)
	e.writeFlag(`,"late":true`, v.Late())
	e.out.RawStr("}}")
	return e.out.Buf
}

// writeEvent writes the event, masked and without a member of ours, and reports whether it is empty then.
func (e *Encoder) writeEvent(v *Verdict) (empty bool) {
	masks := v.Masks
	if v.Shape.HasMember {
		masks = append(masks[:len(masks):len(masks)], ruleset.Mask{Field: event.Member, Method: ruleset.Remove})
	}
	if len(masks) == 0 {
		e.out.Raw(v.Event)
		return v.Shape.Empty
	}
	start := len(e.out.Buf)
	e.out.Buf = e.masker.appendCopy(e.out.Buf, v.Event, masks)
	return isEmptyObject(e.out.Buf[start:])
}

func (e *Encoder) writeTags(hits []*ruleset.Rule) {
	opening := `,"tags":[`
	for _, rule := range hits {
		if rule.Tag == "" {
			continue
		}
		if len(hits) > 1 {
			if _, repeated := e.tagged[rule.Tag]; repeated {
				continue
			}
			e.tagged[rule.Tag] = struct{}{}
		}
		e.out.RawStr(opening)
		e.out.Str(rule.Tag)
		opening = ","
	}
	if opening == "," {
		e.out.ArrEnd()
		clear(e.tagged)
	}
}

func (e *Encoder) writeHits(opening string, hits []*ruleset.Rule, v *Verdict) {
	e.writeList(opening, len(hits), func(i int) {
		rule := hits[i]
		e.out.ObjStart()
		e.writeRule(rule)
		e.writeList(`,"values":[`, len(rule.WindowSlots), func(i int) { e.writeWindowValue(v, rule, i) })
		e.writeFlag(`,"partial":true`, v.partial(rule))
		e.out.ObjEnd()
	})
}

func (e *Encoder) writeRule(rule *ruleset.Rule) {
	e.out.RawStr(`"rule":`)
	e.out.Str(rule.ID)
	e.out.RawStr(`,"version":`)
	e.out.Int(rule.Version)
}

// writeWindowValue hides whatever any live rule masks, whether or not that rule hit this event:
// the value may come from an earlier event that it did hit.
func (e *Encoder) writeWindowValue(v *Verdict, rule *ruleset.Rule, i int) {
	window := &rule.Condition.Windows[i]
	var method ruleset.MaskMethod
	if window.Func != aggregate.Count && window.Func != aggregate.CountDistinct {
		method = maskOf(v.Set, window.Arg, v.Set.Masks)
	}
	e.out.Buf = e.masker.appendValue(e.out.Buf, v.Windows[rule.WindowSlots[i]].Value, method)
}

// writeList writes an array member of n elements, unless it is empty.
func (e *Encoder) writeList(opening string, n int, write func(i int)) {
	for i := range n {
		e.out.RawStr(opening)
		write(i)
		opening = ","
	}
	if n > 0 {
		e.out.ArrEnd()
	}
}

func (e *Encoder) writeFlag(member string, set bool) {
	if set {
		e.out.RawStr(member)
	}
}
