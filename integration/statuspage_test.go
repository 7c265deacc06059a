package integration

import (
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"rulecast/integration/harness"
)

// render returns the document as headless Chromium has built it. The browser can reach nothing but loopback.
func render(t *testing.T, address string) *html.Node {
	t.Helper()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir=" + t.TempDir(), "--dump-dom", address,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	dom, err := exec.CommandContext(t.Context(), "chromium", args...).Output()
	require.NoError(t, err)
	document, err := html.Parse(strings.NewReader(string(dom)))
	require.NoError(t, err)
	return document
}

func TestTheStatusPageShowsHostileTextAsText(t *testing.T) {
	const (
		id   = `"><img src=x onerror=alert(1)>`
		expr = `memo = '</code><script>document.write(1)</script>'`
	)
	site := harness.New(t)
	_, err := site.Exec("INSERT INTO rules (id, expr, tag) VALUES (?, ?, '<iframe>')", id, expr)
	require.NoError(t, err)
	run := site.StartLines()
	run.Judge(`{"memo":"</code><script>document.write(1)</script>"}`)
	site.MustExec(`INSERT INTO rules (id, expr) VALUES ('<marquee>', 'a <b>bold</b> rule')`)
	awaitServed(run.Instance, "/", "Held rows", "peak 0.2/s")

	var text strings.Builder
	for node := range render(t, "http://"+run.HTTP+"/?search="+url.QueryEscape(`"><img`)).Descendants() {
		if node.Type == html.TextNode {
			text.WriteString(node.Data)
		} else {
			require.NotContains(t, []string{"script", "img", "iframe", "marquee", "b"}, node.Data)
		}
	}
	shown := text.String()
	for _, want := range []string{id, expr, "<iframe>", "<marquee>", "a <b>bold</b> rule", "rejected", "by root@"} {
		require.Contains(t, shown, want)
	}
	require.Less(t, strings.Index(shown, "<marquee>"), strings.Index(shown, id), "held rows come first")
}
