package console

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyVisibleCharactersPass(t *testing.T) {
	var out strings.Builder
	page := NewPage(&out)
	page.Linef("%s", "a\x1b[0m\n\u009b\u202e\x9b é 漢")
	page.Block("sql: ", "one\r\n\ttwo\rthree\n")
	require.NoError(t, page.Flush())
	assert.Equal(t, `a\x1b[0m\n\u009b\u202e`+"\uFFFD é 漢\nsql: one\n         two\\rthree\n", out.String())

	out.Reset()
	require.NoError(t, WriteJSON(&out, "<\x7f\u009b\U000E0041é\n"))
	assert.Equal(t, `"<\u007f\u009b\udb40\udc41é\n"`+"\n", out.String())
}

func TestTableAlignsWideTextAndStopsAtTheEdge(t *testing.T) {
	var out strings.Builder
	page := NewPage(&out)
	page.width = 20
	page.Table([]Column{Text("ID"), Numbers("HITS"), Text("NOTE")}, [][]string{{"漢字", "7", "fits all"}, {"a", "1,000", "ok"}})
	require.NoError(t, page.Flush())
	assert.Equal(t, ""+
		"ID     HITS  NOTE\n"+
		"漢字      7  fits a…\n"+
		"a     1,000  ok\n", out.String())
}
