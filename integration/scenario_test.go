package integration

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"

	"rulecast/integration/harness"
)

// TestScenarios runs each file of testdata/scenarios against the binary, on a database of its own.
//
//	sql             runs statements
//	replay [FLAGS]  replays events, and prints the verdicts that are not empty, alerts and dead letters
//	records [FLAGS] replays events, and prints the output itself
//	start [FLAGS]   starts `run` on lines
//	restart         ends `run`, prints its alerts file, and starts it again
//	commit          runs statements as one transaction, and prints its batch once that is in force
//	send            sends events to `run`, and prints each verdict
//	await           sends an event until its verdict is the expected one
//	query           prints a column, once it is the expected one
//
// An event is a line of JSON. A duration before it, counted from 2027-01-01T00:00:00Z, becomes its ts.
// Flags are written without their dashes: lateness=1m. In expected output, … stands for any text.
func TestScenarios(t *testing.T) {
	files, err := filepath.Glob("testdata/scenarios/*")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			runScenario(t, harness.New(t), file)
		})
	}
}

var scenarioStart = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

type scenario struct {
	t      *testing.T
	site   *harness.Site
	lines  *harness.Lines
	batch  int64 // the last that is recorded
	lastTS int64 // in milliseconds
}

func runScenario(t *testing.T, site *harness.Site, file string) {
	s := &scenario{t: t, site: site, lastTS: scenarioStart.UnixMilli()}
	commands := map[string]func(*datadriven.TestData) []string{
		"sql": s.sql, "replay": s.replay, "records": s.records, "start": s.start, "restart": s.restart,
		"commit": s.commit, "send": s.send, "await": s.await, "query": s.query,
	}
	datadriven.RunTest(t, file, func(t *testing.T, d *datadriven.TestData) string {
		require.Contains(t, commands, d.Cmd, d.Pos)
		report := commands[d.Cmd](d)
		if isExpected(d, report) {
			return d.Expected
		}
		return strings.Join(report, "\n")
	})
}

func isExpected(d *datadriven.TestData, report []string) bool {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(d.Expected)), "…", ".*")
	return regexp.MustCompile("^" + pattern + "$").MatchString(strings.Join(report, "\n"))
}

func (s *scenario) sql(d *datadriven.TestData) []string {
	s.site.MustExec(d.Input)
	return nil
}

func (s *scenario) events(d *datadriven.TestData) []string {
	events := strings.Split(d.Input, "\n")
	for i, line := range events {
		word, object, _ := strings.Cut(line, " ")
		if offset, err := time.ParseDuration(word); err == nil {
			s.lastTS = scenarioStart.Add(offset).UnixMilli()
			events[i] = strings.Replace(fmt.Sprintf(`{"ts":%d,%s`, s.lastTS, strings.TrimSpace(object)[1:]), ",}", "}", 1)
		}
	}
	return events
}

func flagsOf(d *datadriven.TestData) (flags []string) {
	for _, arg := range d.CmdArgs {
		flags = append(flags, "--"+arg.String())
	}
	return flags
}

func (s *scenario) replay(d *datadriven.TestData) (report []string) {
	events := s.events(d)
	out := s.site.Replay(events, flagsOf(d)...)
	for i, event := range events {
		number := fmt.Sprint(i + 1)
		say := func(what string) { report = append(report, number+": "+what) }
		dead := slices.IndexFunc(out.DeadLetters, func(letter harness.DeadLetter) bool { return strings.HasSuffix(letter.Source, "/"+number) })
		switch {
		case dead >= 0:
			say("dead letter: " + out.DeadLetters[dead].Reason)
		case len(out.Tagged) == 0 || !strings.HasPrefix(out.Tagged[0].Raw, strings.TrimSuffix(event, "}")+`,"rulecast":`):
			say("discarded")
		default:
			if verdict := describeVerdict(out.Tagged[0].Verdict, false); verdict != "" {
				say(verdict)
			}
			out.Tagged = out.Tagged[1:]
		}
		for _, alert := range out.Alerts {
			if strings.HasSuffix(alert.ID, "/"+number+"/"+alert.Rule) {
				say(fmt.Sprintf("alert %s, key %v", alert.Rule, alert.Key))
			}
		}
	}
	require.Empty(s.t, out.Tagged, "%s: these are not their input, byte for byte and in order", d.Pos)
	return report
}

func (s *scenario) records(d *datadriven.TestData) (report []string) {
	out := s.site.Replay(s.events(d), flagsOf(d)...)
	for _, tagged := range out.Tagged {
		report = append(report, tagged.Raw)
	}
	for _, alert := range out.Alerts {
		_, afterID, _ := strings.Cut(alert.Raw, `"rule":`) // the id names a temporary file
		report = append(report, `alert {"rule":`+afterID)
	}
	for _, letter := range out.DeadLetters {
		report = append(report, "dead letter: "+letter.Reason)
	}
	return report
}

func (s *scenario) start(d *datadriven.TestData) []string {
	s.lines, s.batch = s.site.StartLines(flagsOf(d)...), 1
	s.awaitBatch()
	return nil
}

func (s *scenario) restart(*datadriven.TestData) (report []string) {
	for _, alert := range s.lines.Finish().Alerts {
		report = append(report, fmt.Sprintf("alert %s at %s", alert.Rule, alert.Time.Sub(scenarioStart)))
	}
	s.lines.Start()
	s.awaitBatch()
	return report
}

// awaitBatch asks with events that leave the stream's time where it is.
func (s *scenario) awaitBatch() {
	probe := fmt.Sprintf(`{"type":"probe","ts":%d}`, s.lastTS)
	s.lines.JudgeUntil(probe, func(tagged harness.Tagged) bool { return tagged.Batch >= s.batch })
}

func (s *scenario) commit(d *datadriven.TestData) (report []string) {
	s.site.MustExec("START TRANSACTION; " + d.Input + "; COMMIT")
	s.batch++
	s.lines.Eventually("the batch is recorded", func() bool {
		report = s.site.Strings(fmt.Sprint("SELECT CONCAT_WS(': ', status, error) FROM rule_batches WHERE id = ", s.batch))
		return len(report) > 0
	})
	s.awaitBatch()
	return report
}

func (s *scenario) send(d *datadriven.TestData) (report []string) {
	for _, event := range s.events(d) {
		report = append(report, cmp.Or(describeVerdict(s.lines.Judge(event).Verdict, true), "-"))
	}
	return report
}

func (s *scenario) await(d *datadriven.TestData) []string { return awaitExpected(d, s.send) }

func (s *scenario) query(d *datadriven.TestData) []string {
	return awaitExpected(d, func(d *datadriven.TestData) []string { return s.site.Strings(d.Input) })
}

// awaitExpected gives up with the last report, so that the failure shows a difference.
func awaitExpected(d *datadriven.TestData, command func(*datadriven.TestData) []string) []string {
	deadline := time.Now().Add(harness.Patience)
	for retry := time.Tick(20 * time.Millisecond); ; <-retry {
		if report := command(d); isExpected(d, report) || time.Now().After(deadline) {
			return report
		}
	}
}

// describeVerdict leaves out "partial" unless asked, since nearly every hit of a short replay has it.
func describeVerdict(v harness.Verdict, withPartial bool) string {
	var parts []string
	add := func(label string, items []string) {
		if len(items) > 0 {
			parts = append(parts, label+" "+strings.Join(items, " "))
		}
	}
	describe := func(hits []harness.Hit) (words []string) {
		for _, hit := range hits {
			word := hit.Rule
			if hit.Version > 1 {
				word += fmt.Sprint("@", hit.Version)
			}
			if values, _ := json.Marshal(hit.Values); hit.Values != nil {
				word += string(values)
			}
			if hit.Partial && withPartial {
				word += "(partial)"
			}
			words = append(words, word)
		}
		return words
	}
	if v.Decision != "" {
		add(v.Decision, []string{"by", v.DecidedBy})
	}
	add("tags", v.Tags)
	add("hits", describe(v.Hits))
	add("shadow", describe(v.Shadow))
	if lookups, _ := json.Marshal(v.Lookups); v.Lookups != nil {
		add("lookups", []string{string(lookups)})
	}
	if v.Late {
		parts = append(parts, "late")
	}
	return strings.Join(parts, "; ")
}
