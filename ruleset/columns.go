package ruleset

import (
	"bytes"
	"encoding/json"
	"time"
)

const jsonNull = "null"

// A Flag is a BOOLEAN column, which MySQL stores as a number.
type Flag bool

// UnmarshalJSON takes a boolean or a number.
func (f *Flag) UnmarshalJSON(data []byte) error {
	var number int
	if json.Unmarshal(data, &number) == nil {
		*f = number != 0
		return nil
	}
	return json.Unmarshal(data, (*bool)(f))
}

// JSON is the compact text of a JSON column, or empty for NULL.
type JSON string

// UnmarshalJSON keeps any value.
func (j *JSON) UnmarshalJSON(data []byte) error {
	var compact bytes.Buffer
	err := json.Compact(&compact, data)
	if *j = JSON(compact.String()); *j == jsonNull {
		*j = ""
	}
	return err
}

// MarshalJSON writes the value itself, not a string.
func (j JSON) MarshalJSON() ([]byte, error) {
	if j == "" {
		return []byte(jsonNull), nil
	}
	return []byte(j), nil
}

// decode reports whether the value has the shape of what it is decoded into. NULL has every shape.
func (j JSON) decode(into any) bool { return j == "" || json.Unmarshal([]byte(j), into) == nil }

// A Timestamp is a TIMESTAMP column in microseconds since the epoch.
// Zero, which MySQL cannot store as a time, stands for NULL and for the zero date.
type Timestamp int64

// UnmarshalJSON takes RFC 3339, the zero date or null.
func (t *Timestamp) UnmarshalJSON(data []byte) error {
	if string(data) == jsonNull || bytes.HasPrefix(data, []byte(`"0000-00-00`)) {
		*t = 0
		return nil
	}
	var parsed time.Time
	err := parsed.UnmarshalJSON(data)
	*t = Timestamp(parsed.UnixMicro())
	return err
}

// MarshalJSON writes RFC 3339 in UTC with the columns' milliseconds, or null.
func (t Timestamp) MarshalJSON() ([]byte, error) {
	if t == 0 {
		return []byte(jsonNull), nil
	}
	return time.UnixMicro(int64(t)).UTC().AppendFormat(nil, `"2006-01-02T15:04:05.000Z"`), nil
}

// passed reports whether there is a time, and the event time is not before it.
func (t Timestamp) passed(at int64) bool { return t != 0 && at >= int64(t) }
