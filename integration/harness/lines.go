package harness

import (
	"bufio"
	"io"
	"os"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

// Lines is an instance that reads standard input and writes standard output.
type Lines struct {
	*Instance

	files sideFiles
	input *os.File
	// Output goes to a file, so that a test may send any amount before it reads.
	output  *bufio.Reader
	pending string // the start of a line whose end is not yet written
}

// StartLines starts `rulecast run` on lines.
func (s *Site) StartLines(flags ...string) *Lines {
	s.t.Helper()
	files := s.newSideFiles()
	l := &Lines{Instance: s.newInstance(append(files.flags(), flags...)), files: files}
	l.Start()
	return l
}

// Start runs the instance again, with new input and output.
func (l *Lines) Start() {
	t := l.site.t
	t.Helper()
	stdin, input, err := os.Pipe()
	require.NoError(t, err)
	defer stdin.Close()
	stdout, err := os.Create(l.site.File(""))
	require.NoError(t, err)
	defer stdout.Close()
	output, err := os.Open(stdout.Name())
	require.NoError(t, err)
	t.Cleanup(func() {
		input.Close()
		output.Close()
	})
	l.input, l.output, l.pending = input, bufio.NewReader(output), ""

	cmd := l.command()
	cmd.Stdin, cmd.Stdout = stdin, stdout
	l.start(cmd)
}

// Send writes events, one to a line.
func (l *Lines) Send(events ...string) {
	l.site.t.Helper()
	require.NoError(l.site.t, l.input.SetWriteDeadline(time.Now().Add(Patience)))
	_, err := l.input.WriteString(strings.Join(events, "\n") + "\n")
	require.NoError(l.site.t, err)
}

// Next waits for the next tagged event.
func (l *Lines) Next() Tagged {
	l.site.t.Helper()
	var line string
	l.Eventually("an event comes out", func() bool {
		more, err := l.output.ReadString('\n')
		line = l.pending + more
		l.pending = line
		return err == nil
	})
	l.pending = ""
	return Parse[Tagged](l.site.t, line)
}

// Judge sends one event and waits for it to come out.
func (l *Lines) Judge(event string) Tagged {
	l.site.t.Helper()
	l.Send(event)
	return l.Next()
}

// JudgeUntil sends the same event, which counts in windows each time, until its output is as wanted.
func (l *Lines) JudgeUntil(event string, wanted func(Tagged) bool) (tagged Tagged) {
	l.site.t.Helper()
	l.Eventually("the verdict on "+event+" is as wanted", func() bool {
		tagged = l.Judge(event)
		return wanted(tagged)
	})
	return tagged
}

// AwaitBatch waits until events are judged under that batch or a later one. To find out it sends
// empty events, which only a rule or window without fields can notice.
func (l *Lines) AwaitBatch(batch int64) {
	l.site.t.Helper()
	l.JudgeUntil("{}", func(tagged Tagged) bool { return tagged.Batch >= batch })
}

// Finish ends the input and expects a clean exit. Of the tagged events it returns those not yet read.
func (l *Lines) Finish() Outputs {
	t := l.site.t
	t.Helper()
	require.NoError(t, l.input.Close())
	require.NoError(t, l.AwaitExit())
	rest, err := io.ReadAll(l.output)
	require.NoError(t, err)
	return l.files.outputs(t, l.pending+string(rest))
}
