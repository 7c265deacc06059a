// Package servertest gives a test in any package real servers. It needs no TestMain.
//
// A shared server starts on first use and ends with the test binary: tests leave it running, with
// its global settings as they were. A server that cannot be had fails the test.
package servertest

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"rulecast/integration/servers"
)

var sharedMySQL = sync.OnceValues(func() (*servers.MySQL, error) {
	return servers.StartMySQL(context.Background(), servers.MySQLOptions{})
})

var serial atomic.Int64

// Name returns a name, valid for a database, account, topic or group, that no other call returns.
func Name(prefix string) string { return fmt.Sprintf("%s_%d", prefix, serial.Add(1)) }

// ServerID returns a binlog client's id that no other call returns.
func ServerID() uint32 { return uint32(100_000 + serial.Add(1)) }

// SharedMySQL is the test binary's server, with default settings.
func SharedMySQL(t testing.TB) *servers.MySQL {
	t.Helper()
	server, err := sharedMySQL()
	require.NoError(t, err)
	return server
}

// MySQL starts a server for this test alone.
func MySQL(t testing.TB, options servers.MySQLOptions) *servers.MySQL {
	t.Helper()
	server, err := servers.StartMySQL(t.Context(), options)
	return own(t, server, err)
}

// Replica starts a replica of source for this test alone.
func Replica(t testing.TB, source *servers.MySQL) *servers.MySQL {
	t.Helper()
	server, err := source.StartReplica(t.Context())
	return own(t, server, err)
}

// Proxy starts a proxy to target for this test alone.
func Proxy(t testing.TB, target string) *servers.Proxy {
	t.Helper()
	proxy, err := servers.StartProxy(target)
	return own(t, proxy, err)
}

// own closes resource when the test ends, unless err says that there is none.
func own[T io.Closer](t testing.TB, resource T, err error) T {
	t.Helper()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, resource.Close()) })
	return resource
}

// A Database is one test's own. Its DB is as MySQL.Open describes.
type Database struct {
	*sql.DB
	Name   string
	DSN    string // root, over TCP, with the driver's default settings
	Server *servers.MySQL

	t testing.TB
}

// NewDatabase creates an empty database on the shared server.
func NewDatabase(t testing.TB) *Database {
	t.Helper()
	return NewDatabaseOn(t, SharedMySQL(t))
}

// NewDatabaseOn creates an empty database on server.
func NewDatabaseOn(t testing.TB, server *servers.MySQL) *Database {
	t.Helper()
	name := Name("db")
	require.NoError(t, server.Exec(t.Context(), "CREATE DATABASE "+name))
	db, err := server.Open(name)
	require.NoError(t, err)
	t.Cleanup(func() { db.Close() }) // fails, harmlessly, if the test has stopped the server
	return &Database{DB: db, Name: name, DSN: server.DSN(name), Server: server, t: t}
}

// DSNThrough is DSN, but by way of a proxy.
func (d *Database) DSNThrough(proxy *servers.Proxy) string {
	config := d.Server.Config(d.Name)
	config.Addr = proxy.Addr
	return config.FormatDSN()
}

// MustExec runs one statement with arguments, or several on one connection without.
func (d *Database) MustExec(statements string, args ...any) {
	d.t.Helper()
	_, err := d.ExecContext(d.t.Context(), statements, args...)
	require.NoError(d.t, err, "%.500s", statements)
}

// Strings returns the rows of a query of one column.
func (d *Database) Strings(query string, args ...any) []string {
	d.t.Helper()
	rows, err := d.QueryContext(d.t.Context(), query, args...)
	require.NoError(d.t, err, query)
	defer rows.Close()
	var all []string
	for rows.Next() {
		value := sql.NullString{}
		require.NoError(d.t, rows.Scan(&value), query)
		if !value.Valid {
			value.String = "NULL"
		}
		all = append(all, value.String)
	}
	require.NoError(d.t, rows.Err(), query)
	return all
}
