package servers

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// MySQLOptions change a server from its default settings.
type MySQLOptions struct {
	Version Version  // empty: DefaultVersion
	GTID    bool     // MariaDB always has its own kind
	TLS     bool     // serve MySQL.Certificates
	Flags   []string // for mysqld; they win over the launcher's
}

// MySQL is a private server with the binlog on, and root as its one account.
type MySQL struct {
	// Process is the server's latest run. After its Stop or Kill, Start makes the next.
	*Process

	Addr         netip.AddrPort
	Password     string
	MariaDB      bool
	Certificates *Certificates // nil without the TLS option
	// Flags are what the next Start passes to mysqld.
	Flags []string

	options      MySQLOptions
	installation *installation
	workspace    *Workspace
}

// StartMySQL installs a server if need be, and returns once it accepts queries.
func StartMySQL(ctx context.Context, options MySQLOptions) (*MySQL, error) {
	return startMySQL(ctx, options, rand.Text())
}

func startMySQL(ctx context.Context, options MySQLOptions, password string) (*MySQL, error) {
	in, err := installMySQL(ctx, cmp.Or(options.Version, DefaultVersion()))
	if err != nil {
		return nil, err
	}
	m := &MySQL{Password: password, MariaDB: in.mariaDB, options: options, installation: in}
	if m.Addr, err = FreeAddr(); err != nil {
		return nil, err
	}
	if m.workspace, err = NewWorkspace("mysql"); err != nil {
		return nil, err
	}
	if err = m.configure(); err == nil {
		err = m.Start(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

func (m *MySQL) configure() (err error) {
	w := m.workspace
	if err := os.CopyFS(w.Path("data"), os.DirFS(m.installation.emptyData)); err != nil {
		return err
	}
	accounts := "SET sql_log_bin = 0;\n" +
		"ALTER USER root@localhost IDENTIFIED BY '" + m.Password + "';\n" +
		"DROP USER IF EXISTS root@'127.0.0.1', root@'::1';\n"
	client := fmt.Sprintf("[client]\nhost=%s\nport=%d\nuser=root\npassword=%s\n", m.Addr.Addr(), m.Addr.Port(), m.Password)
	err = errors.Join(os.WriteFile(w.Path("init.sql"), []byte(accounts), 0o600), os.WriteFile(w.Path("client.cnf"), []byte(client), 0o600))
	if err != nil {
		return err
	}
	m.Flags = append(m.installation.flags(w.Path("data")),
		"--bind-address="+m.Addr.Addr().String(), fmt.Sprint("--port=", m.Addr.Port()),
		"--socket="+w.Path("socket"), "--pid-file="+w.Path("pid"), "--tmpdir="+w.Dir, "--init-file="+w.Path("init.sql"),
		// Unique, and far from the ids that tests give their binlog clients.
		fmt.Sprint("--server-id=", 2_000_000_000+int(m.Addr.Port())),
		"--max-connections=1000")
	if m.MariaDB {
		// What MySQL does by default.
		m.Flags = append(m.Flags, "--log-bin=binlog", "--binlog-format=ROW", "--log-slave-updates", "--character-set-server=utf8mb4")
	} else if m.options.GTID {
		m.Flags = append(m.Flags, "--gtid-mode=ON", "--enforce-gtid-consistency=ON")
	}
	if m.options.TLS {
		if m.Certificates, err = NewCertificates(w.Dir); err != nil {
			return err
		}
		m.Flags = append(m.Flags, "--ssl-ca="+m.Certificates.CA, "--ssl-cert="+m.Certificates.Cert, "--ssl-key="+m.Certificates.Key)
	}
	m.Flags = append(m.Flags, m.options.Flags...)
	return nil
}

// Start runs a stopped or killed server again, with the same address and data.
func (m *MySQL) Start(ctx context.Context) (err error) {
	cmd := m.installation.command(context.WithoutCancel(ctx), m.installation.server, m.Flags...)
	if m.Process, err = m.workspace.Start("mysqld", cmd); err != nil {
		return err
	}
	return m.Await(ctx, func(ctx context.Context) error {
		// A bare connection comes first, as the driver would log each failed attempt.
		conn, err := new(net.Dialer).DialContext(ctx, "unix", m.workspace.Path("socket"))
		if err != nil {
			return err
		}
		return errors.Join(conn.Close(), m.Exec(ctx, "DO 1"))
	})
}

// Close kills the server and removes its data.
func (m *MySQL) Close() error { return m.workspace.Close() }

// Config reaches a database, or none if its name is empty, as root over TCP.
func (m *MySQL) Config(database string) *mysql.Config {
	config := mysql.NewConfig()
	config.User, config.Passwd = "root", m.Password
	config.Net, config.Addr, config.DBName = "tcp", m.Addr.String(), database
	return config
}

// DSN is Config as text.
func (m *MySQL) DSN(database string) string { return m.Config(database).FormatDSN() }

// Open connects to a database as root. A query may hold several statements, and times scan as
// time.Time. It uses the server's socket file, which works whatever the server demands of TCP.
func (m *MySQL) Open(database string) (*sql.DB, error) {
	config := m.Config(database)
	config.Net, config.Addr = "unix", m.workspace.Path("socket")
	config.MultiStatements, config.ParseTime = true, true
	return sql.Open("mysql", config.FormatDSN())
}

// Exec runs statements on a connection of their own.
func (m *MySQL) Exec(ctx context.Context, statements string) error {
	db, err := m.Open("")
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.ExecContext(ctx, statements)
	return err
}

// Client prepares one of the server's own client programs, such as mysql or mysqlbinlog, to connect as root.
func (m *MySQL) Client(ctx context.Context, program string, args ...string) *exec.Cmd {
	if m.MariaDB && program == "mysql" {
		program = "mariadb"
	}
	connect := "--defaults-file=" + m.workspace.Path("client.cnf")
	return m.installation.command(ctx, m.installation.tool(program), append([]string{connect}, args...)...)
}

// ShellCommand is what a person types to open the mysql client on a database.
func (m *MySQL) ShellCommand(database string) string {
	client := m.Client(context.Background(), "mysql", database)
	return strings.Join(slices.Concat(m.installation.env, client.Args), " ")
}
