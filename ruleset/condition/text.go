package condition

import (
	"hash/crc32"
	"strings"
	"unicode/utf8"

	"rulecast/internal/event"
)

func recase(convert func(string) string) func(call) term {
	return strict(textual, "t", func(_ *Env, a arguments) event.Value { return event.FromText(convert(a.texts[0])) })
}

func trim(c call) term {
	leading, trailing := c.node.Detail != "TRAILING", c.node.Detail != "LEADING"
	return strict(textual, "tt", func(_ *Env, a arguments) event.Value {
		text, unwanted := a.texts[0], a.texts[1]
		for found := leading && unwanted != ""; found; {
			text, found = strings.CutPrefix(text, unwanted)
		}
		for found := trailing && unwanted != ""; found; {
			text, found = strings.CutSuffix(text, unwanted)
		}
		return event.FromText(text)
	})(c)
}

func concat(c call) term {
	parts := make([]eval, len(c.args))
	for i, arg := range c.args {
		parts[i] = arg.asText().eval
	}
	return term{class: textual, eval: func(e *Env) event.Value {
		var room [8]string
		texts, size := room[:0], 0
		for _, part := range parts {
			v := part(e)
			if v.IsNull() {
				return v
			}
			texts, size = append(texts, v.String()), size+v.Size()
		}
		if !e.canBuild(size) {
			return event.Value{}
		}
		return event.FromText(strings.Join(texts, ""))
	}}
}

func replace(e *Env, a arguments) event.Value {
	text, from, to := a.texts[0], a.texts[1], a.texts[2]
	if from == "" {
		return event.FromText(text)
	}
	if !e.canBuild(len(text) + strings.Count(text, from)*(len(to)-len(from))) {
		return event.Value{}
	}
	return event.FromText(strings.ReplaceAll(text, from, to))
}

func firstRunes(s string, n int) string {
	for i := range s {
		if n--; n < 0 {
			return s[:i]
		}
	}
	return s
}

func withoutRunes(s string, n int) string { return s[len(firstRunes(s, n)):] }

func left(_ *Env, a arguments) event.Value { return event.FromText(firstRunes(a.texts[0], a.ints[0])) }

func right(_ *Env, a arguments) event.Value {
	return event.FromText(withoutRunes(a.texts[0], utf8.RuneCountInString(a.texts[0])-a.ints[0]))
}

// substring counts from 1, or back from the end. Any position outside the text gives the empty one.
func substring(_ *Env, a arguments) event.Value {
	text, position, length := a.texts[0], a.ints[0], a.ints[1]
	if position < 0 {
		position += utf8.RuneCountInString(text) + 1
	}
	if position <= 0 {
		return event.FromText("")
	}
	return event.FromText(firstRunes(withoutRunes(text, position-1), length))
}

func substringIndex(_ *Env, a arguments) event.Value {
	text, delimiter, count := a.texts[0], a.texts[1], a.ints[0]
	if delimiter == "" || count == 0 {
		return event.FromText("")
	}
	// Like MySQL with a multi-byte character set, find delimiters from the left whichever end counts.
	passed := count
	if count < 0 {
		passed += strings.Count(text, delimiter) + 1
	}
	rest := text
	for range passed {
		var found bool
		if _, rest, found = strings.Cut(rest, delimiter); !found {
			return event.FromText(text)
		}
	}
	if count < 0 {
		return event.FromText(rest)
	}
	return event.FromText(text[:len(text)-len(rest)-len(delimiter)])
}

func charLength(_ *Env, a arguments) event.Value {
	return event.FromInt(int64(utf8.RuneCountInString(a.texts[0])))
}

func checksum(e *Env, a arguments) event.Value {
	e.key = append(e.key[:0], a.texts[0]...)
	return event.FromInt(int64(crc32.ChecksumIEEE(e.key)))
}
