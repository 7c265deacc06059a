package integration

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"rulecast/integration/harness"
	"rulecast/integration/servers"
	"rulecast/integration/servers/servertest"
)

// diagnose runs a doctor that has to find a failure, and returns its findings.
func diagnose(t *testing.T, site *harness.Site, flags ...string) string {
	t.Helper()
	result := site.Run(append([]string{"doctor"}, flags...)...)
	require.Equal(t, 1, result.ExitCode, result.Stdout+result.Stderr)
	return result.Stdout
}

func TestMySQLDoctorsGrantsAreAllThatRunNeeds(t *testing.T) {
	site := harness.New(t)
	_, dsn := accountWith(site, "SELECT ON %s.rules")
	grants := regexp.MustCompile("GRANT .* TO `[^`]*`@`[^`]*`")
	for range 2 { // until it may read, it cannot tell what it may not write
		fixes := grants.FindAllString(diagnose(t, site, "--mysql", dsn), -1)
		require.NotEmpty(t, fixes)
		for _, fix := range fixes {
			site.MustExec(fix)
		}
	}
	assert.Contains(t, site.MustRun("doctor", "--mysql", dsn), "No check failed; 0 warnings.")
	assert.Empty(t, site.Strings("SELECT id FROM rule_batches"), "doctor records nothing")

	o := operated{site, t, site.StartLines("--mysql", dsn)}
	o.settle(1)
	o.apply("INSERT INTO rules (id, expr) VALUES ('r', 'TRUE')")
	assert.Contains(t, site.MustRun("doctor", "--mysql", dsn), "ok    authors are recorded")
}

func TestMySQLDoctorFindsWhatIsWrongWithTheTables(t *testing.T) {
	site := harness.New(t)
	assert.Contains(t, diagnose(t, site, "--mysql", servertest.NewDatabase(t).DSN), "run rulecast migrate")
	stranger := site.Server.Config(site.Name)
	for range 20 { // the server refuses unknown users in several ways
		stranger.User, stranger.Passwd = servertest.Name("nobody"), "not-to-be-shown"
		findings := diagnose(t, site, "--mysql", stranger.FormatDSN())
		assert.Contains(t, findings, "check the user and password")
		assert.NotContains(t, findings, stranger.Passwd)
	}
	assert.Contains(t, diagnose(t, site, "--server-id", site.Strings("SELECT @@server_id")[0]), "is the server's own")

	site.MustExec(`DROP TRIGGER rulecast_rules_delete;
		INSERT INTO rules (id, expr, mask) VALUES ('typo', 'a == 1', NULL), ('hide', 'TRUE', '{"email":"hash"}')`)
	assert.Regexp(t, `(?s)warn  triggers are missing.*warn  rule "typo" is held.*set --mask-key.*3 warnings`, site.MustRun("doctor"))
	site.MustExec("ALTER TABLE lookups ENGINE = MyISAM")
	assert.Contains(t, diagnose(t, site), "ALTER TABLE lookups ENGINE = InnoDB")
}

func TestMySQLDoctorNamesServerSettings(t *testing.T) {
	server := servertest.MySQL(t, servers.MySQLOptions{})
	site := harness.NewOn(t, server)
	site.MustExec("SET GLOBAL binlog_format = 'MIXED', GLOBAL read_only = ON")
	assert.Regexp(t, `FAIL  binlog_format is MIXED.*= 'ROW'(?s).*FAIL  the server is read-only`, diagnose(t, site))
	require.NoError(t, server.Stop())
	assert.Contains(t, diagnose(t, site), "that the server is running")
}

func contentsOf(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var content []byte
			content, err = os.ReadFile(path)
			files[path] = string(content)
		}
		return err
	}))
	return files
}

func TestDoctorChecksKafkaAndTheStateDirectory(t *testing.T) {
	site := harness.New(t)
	p := site.NewPipeline(1)
	flags := func(more ...string) []string {
		return append([]string{"doctor", "--brokers", p.Cluster.Bootstrap(), "--in", p.In, "--out", p.Out, "--group", p.Group}, more...)
	}
	fresh := filepath.Join(t.TempDir(), "a", "b")
	for range 2 {
		assert.Regexp(t, `(?s)does not exist yet.*is new.*has no state yet`, site.MustRun(flags("--state-dir", fresh)...))
	}
	assert.NoDirExists(t, filepath.Dir(fresh))
	assert.Contains(t, diagnose(t, site, flags("--in", "missing")[1:]...), "create it, or check --in")
	assert.Contains(t, diagnose(t, site, "--state-dir", site.File("")), "is a file")

	in := p.Start()
	p.Produce(`{}`)
	p.Read(p.Out).Await(1)
	assert.Contains(t, site.MustRun(flags("--state-dir", in.StateDir)...), "a running instance has it")
	require.NoError(t, in.Stop())
	before := contentsOf(t, in.StateDir)
	assert.Regexp(t, `(?s)can go on where it stopped.*of sound state`, site.MustRun(flags("--state-dir", in.StateDir)...))
	assert.Contains(t, diagnose(t, site, flags("--state-dir", in.StateDir, "--group", "other")[1:]...), "belongs to another pipeline")
	assert.True(t, assert.ObjectsAreEqual(before, contentsOf(t, in.StateDir)), "doctor has changed the state directory")

	client := servertest.KafkaClient(t, p.Cluster)
	require.NoError(t, servers.CreateTopic(t.Context(), client, p.Group+"2-changelog", 1, map[string]string{"retention.ms": "1000"}))
	assert.Contains(t, diagnose(t, site, flags("--group", p.Group+"2")[1:]...), "retention.ms=1000, which would lose state")
}

func TestDoctorFindsAClusterTooSmallForTransactions(t *testing.T) {
	cluster := servertest.Kafka(t, servers.KafkaOptions{Properties: []string{"transaction.state.log.replication.factor=3"}})
	site := harness.New(t)
	assert.Contains(t, diagnose(t, site, "--brokers", cluster.Bootstrap()), "transaction.state.log.replication.factor is 3, but the number of brokers is 1")
	cluster.Brokers[0].Kill()
	assert.Contains(t, diagnose(t, site, "--brokers", cluster.Bootstrap()), "that Kafka is running")
}
