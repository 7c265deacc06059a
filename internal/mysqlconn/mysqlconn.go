// Package mysqlconn makes connection pools from a go-sql-driver DSN.
//
// The DSN only says how to reach the server. Whatever else it or the server's defaults say, text is
// utf8mb4, times are UTC, results are whole, and a silent server causes an error, not a hang.
package mysqlconn

import (
	"cmp"
	"database/sql"
	"errors"
	"log/slog"
	"time"

	"github.com/go-sql-driver/mysql"
)

const (
	connectTimeout = 5 * time.Second
	silenceLimit   = 15 * time.Second // a long result may take longer in all
	example        = "write it as user:password@tcp(host:3306)/database"
)

// Parse reads a DSN, which must name a database. Add to the result's Params before Open.
func Parse(dsn string) (*mysql.Config, error) {
	config, err := mysql.ParseDSN(dsn)
	if err != nil {
		// The driver quotes what it took for the network or a parameter, which may be part of the password.
		return nil, errors.New("the MySQL DSN cannot be read: " + example + "?tls=true, with or without parameters")
	}
	if config.DBName == "" {
		return nil, errors.New("the MySQL DSN names no database: " + example)
	}
	config.ParseTime, config.Loc, config.ColumnsWithAlias = false, time.UTC, false
	config.InterpolateParams = true
	config.Timeout = cmp.Or(config.Timeout, connectTimeout)
	config.ReadTimeout, config.WriteTimeout = silenceLimit, silenceLimit
	config.Logger = slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug)
	config.Params = map[string]string{
		"autocommit":        "1",
		"net_write_timeout": "600",
		"sql_mode":          "'STRICT_ALL_TABLES'",
		"sql_select_limit":  "18446744073709551615",
		"time_zone":         "'+00:00'",
	}
	return config, config.Apply(mysql.Charset("utf8mb4", "utf8mb4_bin"))
}

// Open returns a pool that has not connected yet.
func Open(config *mysql.Config) (*sql.DB, error) {
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}
