package enrich

import (
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

// A DeadLetter stands for a record that could not be read or written.
type DeadLetter struct {
	Reason    string
	Source    Source
	Raw       []byte
	Truncated bool // Raw is only the start of the record
}

// Append appends the dead letter as JSON. Bytes that are not text are also given in base64, so none is lost.
func (d DeadLetter) Append(dst []byte) []byte {
	w := jx.Writer{Buf: append(dst, `{"reason":`...)}
	w.Str(d.Reason)
	w.RawStr(`,"source":`)
	w.Str(d.Source.String())
	w.RawStr(`,"raw":`)
	w.Str(strings.ToValidUTF8(string(d.Raw), string(utf8.RuneError)))
	if !utf8.Valid(d.Raw) {
		w.RawStr(`,"raw_base64":`)
		w.Base64(d.Raw)
	}
	if d.Truncated {
		w.RawStr(`,"truncated":true`)
	}
	w.ObjEnd()
	return w.Buf
}
