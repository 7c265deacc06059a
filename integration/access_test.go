package integration

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"

	"rulecast/integration/servers"
	"rulecast/integration/servers/servertest"
)

const accountPassword = "not-for-logs"

// leastAccount creates an account with the grants that docs/mysql.md lists for `run`.
func (s *mirrorSite) leastAccount(requirement string) (name string, config *mysql.Config) {
	page, err := os.ReadFile("../docs/mysql.md")
	require.NoError(s.t, err)
	name = servertest.Name("account")
	s.MustExec(fmt.Sprintf("CREATE USER %s IDENTIFIED BY '%s' %s", name, accountPassword, requirement))
	for _, grant := range regexp.MustCompile(`(?m)^(GRANT .* ON (?:\*|rulecast)\..*) TO rulecast;`).FindAllStringSubmatch(string(page), -1) {
		s.MustExec(strings.Replace(grant[1], "ON rulecast.", "ON "+s.Name+".", 1) + " TO " + name)
	}
	config = s.Server.Config(s.Name)
	config.User, config.Passwd = name, accountPassword
	return name, config
}

// requireRefusal runs an instance that must not start, and returns the statement that it advises, if any.
func (s *mirrorSite) requireRefusal(message string, flags ...string) (fix string) {
	s.t.Helper()
	lines := s.StartLines(flags...)
	require.Error(s.t, lines.AwaitExit())
	require.Contains(s.t, lines.Log(), message)
	require.NotContains(s.t, lines.Log(), accountPassword)
	return regexp.MustCompile("GRANT .* TO `\\w+`@`%`|SET \\w+ \\w+ = '\\w+'").FindString(lines.Log())
}

func TestMySQLLeastGrants(t *testing.T) {
	site := newMirrorSite(t, servertest.SharedMySQL(t))
	account, config := site.leastAccount("")
	site.MustExec("REVOKE REPLICATION SLAVE, REPLICATION CLIENT ON *.* FROM " + account)
	site.MustExec(site.requireRefusal("may not read the binlog", "--mysql", config.FormatDSN()))

	lines := site.start("--mysql", config.FormatDSN())
	site.MustExec("DELETE FROM rules WHERE id = 'two'; SET binlog_format = STATEMENT; UPDATE rules SET tag = 'changed'")
	site.requireRecovered(lines)
	lines.Eventually("it reports on itself and its hits", func() bool {
		return len(site.Strings("SELECT id FROM rule_status, rule_instances WHERE id = 'one' AND hits > 0")) > 0
	})
	lines.Finish()
	require.NotContains(t, lines.Log(), "denied")
	require.NotContains(t, lines.Log(), accountPassword)
}

func TestMySQLSettingsAreNamedWithTheirFix(t *testing.T) {
	server := servertest.MySQL(t, servers.MySQLOptions{Flags: []string{"--binlog-format=MIXED"}})
	site := newMirrorSite(t, server)
	site.MustExec(site.requireRefusal("binlog_format is MIXED"))
	site.start().Finish()

	require.NoError(t, server.Stop())
	server.Flags = append(server.Flags, "--skip-log-bin")
	require.NoError(t, server.Start(t.Context()))
	site.requireRefusal("put log_bin in the [mysqld] section")
}

func TestMySQLOverTLS(t *testing.T) {
	site := newMirrorSite(t, servertest.MySQL(t, servers.MySQLOptions{TLS: true}))
	_, config := site.leastAccount("REQUIRE SSL")
	site.requireRefusal("tls=true", "--mysql", config.FormatDSN())
	site.requireRefusal("SSL_CERT_FILE", "--mysql", config.FormatDSN()+"?tls=true")

	t.Setenv("SSL_CERT_FILE", site.Server.Certificates.CA)
	for _, mode := range []string{"true", "preferred"} {
		lines := site.start("--mysql", config.FormatDSN()+"?tls="+mode)
		site.requireRecovered(lines)
		lines.Finish()
	}
}

func TestMySQLOverItsSocket(t *testing.T) {
	site := newMirrorSite(t, servertest.SharedMySQL(t))
	config := site.Server.Config(site.Name)
	config.Net, config.Addr, config.TLSConfig = "unix", site.Strings("SELECT @@socket")[0], "preferred"
	site.requireRecovered(site.start("--mysql", config.FormatDSN()))
}

func TestMySQLServerIDClash(t *testing.T) {
	t.Parallel() // it mostly waits for the first instance's claim to run out
	site := newMirrorSite(t, servertest.SharedMySQL(t))
	first := site.start()
	site.requireRefusal(fmt.Sprintf("server-id %d is already in use", first.ServerID), "--server-id", fmt.Sprint(first.ServerID))
	site.requireRefusal("is the server's own", "--server-id", site.Strings("SELECT @@server_id")[0])
	site.requireRecovered(first)
	require.NotContains(t, first.Log(), "in use")
}
