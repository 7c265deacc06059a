package servers_test

import (
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"os"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"

	"rulecast/integration/servers"
	"rulecast/integration/servers/servertest"
)

func TestMySQLKeepsCommitsOverAKillAndFeedsAReplica(t *testing.T) {
	source := servertest.MySQL(t, servers.MySQLOptions{GTID: true, TLS: true})
	db := servertest.NewDatabaseOn(t, source)
	db.MustExec("CREATE TABLE t (n INT); INSERT INTO t VALUES (7)")

	source.Kill()
	require.NoError(t, source.Start(t.Context()))
	require.Equal(t, []string{"7"}, db.Strings("SELECT n FROM t"))

	config := source.Config(db.Name)
	config.TLS = trusting(t, source.Certificates)
	connector, err := mysql.NewConnector(config)
	require.NoError(t, err)
	overTLS := sql.OpenDB(connector)
	defer overTLS.Close()
	require.NoError(t, overTLS.PingContext(t.Context()))

	replica := servertest.Replica(t, source)
	require.NoError(t, replica.CatchUp(t.Context(), source))
	require.NoError(t, source.Stop())
	out, err := replica.Client(t.Context(), "mysql", "-NBe", "SELECT n FROM t", db.Name).Output()
	require.NoError(t, err)
	require.Equal(t, "7\n", string(out))
}

func TestMySQLThatCannotStartSaysWhy(t *testing.T) {
	_, err := servers.StartMySQL(t.Context(), servers.MySQLOptions{Flags: []string{"--no-such-flag"}})
	require.ErrorContains(t, err, "unknown option '--no-such-flag'")
}

func trusting(t *testing.T, files *servers.Certificates) *tls.Config {
	t.Helper()
	ca, err := os.ReadFile(files.CA)
	require.NoError(t, err)
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "localhost"}
	require.True(t, config.RootCAs.AppendCertsFromPEM(ca))
	return config
}
