package statuspage

import (
	"html/template"
	"time"

	"github.com/dustin/go-humanize"
)

// longestText keeps a page of 64 KiB conditions small. `rulecast history` shows them whole.
const longestText = 600

var formats = template.FuncMap{
	"count": humanize.Comma,
	"size":  func(n int) string { return humanize.Comma(int64(n)) },
	"ago":   humanize.Time,
	"utc":   func(t time.Time) string { return t.UTC().Format(time.DateTime + " MST") },
	"short": func(text string) string {
		if runes := []rune(text); len(runes) > longestText {
			return string(runes[:longestText]) + "…"
		}
		return text
	},
}
