package enrich

import (
	"strconv"
	"time"

	"rulecast/internal/event"
	"rulecast/ruleset"
)

const alertTimeLayout = `"2006-01-02T15:04:05.000Z"`

// RFC 3339 has four digits for the year, and a wild time must not break the reader of the alerts.
var (
	firstTime = time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
	lastTime  = time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro() - 1
)

// A Source says where a record was read: a Kafka offset, or a line of a file.
type Source struct {
	Topic     string
	Partition int32
	Offset    int64
}

func (s Source) String() string {
	return s.Topic + "/" + strconv.Itoa(int(s.Partition)) + "/" + strconv.FormatInt(s.Offset, 10)
}

// An Alert is one hit of a rule that alerts.
type Alert struct {
	Rule   *ruleset.Rule
	Source Source
	Key    []event.Value // of the rule's first window; without one, the key field unless it is NULL
}

// AppendAlert appends an alert on v's event.
func (e *Encoder) AppendAlert(dst []byte, v *Verdict, alert Alert) []byte {
	rule := alert.Rule
	e.out.Buf = append(dst, `{"id":`...)
	e.out.Str(alert.Source.String() + "/" + rule.ID)
	e.out.Comma()
	e.writeRule(rule)
	e.out.RawStr(`,"batch":`)
	e.out.Int64(v.Set.Batch)
	if maskOfField(v.Set.Options.TimeField, v.Masks) == 0 {
		e.out.RawStr(`,"time":`)
		e.out.Buf = time.UnixMicro(min(max(v.Time, firstTime), lastTime)).UTC().AppendFormat(e.out.Buf, alertTimeLayout)
	}
	e.writeList(`,"key":[`, len(alert.Key), func(i int) {
		e.out.Buf = e.masker.appendValue(e.out.Buf, alert.Key[i], keyMask(v, rule, i))
	})
	e.writeList(`,"windows":[`, len(rule.WindowSlots), func(i int) {
		e.out.RawStr(`{"expr":`)
		e.out.Str(rule.Condition.Windows[i].Source)
		e.out.RawStr(`,"value":`)
		e.writeWindowValue(v, rule, i)
		e.out.ObjEnd()
	})
	e.writeFlag(`,"partial":true`, v.partial(rule))
	e.writeFlag(`,"late":true`, v.Late())
	e.out.RawStr(`,"event":`)
	e.writeEvent(v)
	e.out.ObjEnd()
	return e.out.Buf
}

func keyMask(v *Verdict, rule *ruleset.Rule, part int) ruleset.MaskMethod {
	if len(rule.WindowSlots) > 0 {
		return maskOf(v.Set, rule.Condition.Windows[0].Keys[part], v.Masks)
	}
	return maskOfField(v.Set.Options.KeyField, v.Masks)
}
