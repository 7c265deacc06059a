package cdc

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"time"

	"github.com/go-mysql-org/go-mysql/canal"
)

const (
	heartbeatPeriod = time.Second
	// silenceLimit is long because the server is silent while it seeks a GTID in a big file.
	// The claim's pings notice a dead link sooner.
	silenceLimit = 30 * time.Second
	// eventsAhead bounds memory: an event holds about 8 KiB of rows.
	eventsAhead = 64
)

// canalConfig reaches the server as the DSN says. Its connections close when ctx ends or on hangUp,
// which must come before the client's Close.
func (s *Source) canalConfig(ctx context.Context, srv *server, serverID uint32) (config *canal.Config, hangUp func(), err error) {
	secure, err := s.tlsConfig(ctx, srv)
	if err != nil {
		return nil, nil, err
	}
	ctx, hangUp = context.WithCancel(ctx)
	return &canal.Config{
		// The address only has to look valid, since the dialer knows the real one.
		Addr:     "mysql:3306",
		User:     s.config.User,
		Password: s.config.Passwd,
		Dialer:   func(context.Context, string, string) (net.Conn, error) { return s.dial(ctx) },

		TLSConfig:       secure,
		ServerID:        serverID,
		Flavor:          Position{Server: srv.identity()}.flavor(),
		HeartbeatPeriod: heartbeatPeriod,
		ReadTimeout:     silenceLimit,
		EventCacheCount: eventsAhead,
		// Canal's own retry can deliver half a transaction twice.
		DisableRetrySync:        true,
		FillZeroLogPos:          true, // also asks MariaDB for statement text
		UseDecimal:              true,
		TimestampStringLocation: time.UTC,
		Logger:                  slog.New(quietHandler{slog.Default().Handler()}),
	}, hangUp, nil
}

// tlsConfig settles tls=preferred, which go-mysql lacks, by what the SQL connection got.
func (s *Source) tlsConfig(ctx context.Context, srv *server) (*tls.Config, error) {
	if s.config.AllowFallbackToPlaintext {
		status, err := queryPairs(ctx, srv.conn, "SHOW SESSION STATUS LIKE 'Ssl_cipher'")
		if err != nil || status["Ssl_cipher"] == "" {
			return nil, err
		}
	}
	return s.config.TLS, nil
}

// dial ties a connection to ctx. That interrupts go-mysql wherever it waits, and keeps it from
// dialling again to KILL its old connection id, which after a restart is someone else's.
func (s *Source) dial(ctx context.Context) (net.Conn, error) {
	dialer := net.Dialer{Timeout: s.config.Timeout}
	conn, err := dialer.DialContext(ctx, s.config.Net, s.config.Addr)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return heardConn{conn, s}, nil
}

// A heardConn notes when the server last spoke, because canal does not pass heartbeats on.
type heardConn struct {
	net.Conn
	source *Source
}

func (c heardConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.source.updateHealth(func(h *Health) {
			if h.Err == nil {
				h.Heard = time.Now()
			}
		})
	}
	return n, err
}

// A quietHandler logs go-mysql's messages at debug level, without their attributes, which hold
// settings, statements and rows. Its errors reach the caller anyway.
type quietHandler struct{ slog.Handler }

func (h quietHandler) Enabled(ctx context.Context, _ slog.Level) bool {
	return h.Handler.Enabled(ctx, slog.LevelDebug)
}

func (h quietHandler) Handle(ctx context.Context, r slog.Record) error {
	return h.Handler.Handle(ctx, slog.NewRecord(r.Time, slog.LevelDebug, "go-mysql: "+r.Message, r.PC))
}
