package cdc_test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"rulecast/cdc"
	"rulecast/integration/servers/servertest"
)

func TestServerIDZeroIsRefused(t *testing.T) {
	f := newFixture(t, threeTables)
	require.ErrorIs(t, f.source.Follow(t.Context(), 0, f.head(), nil, nil), cdc.ErrUnusable)
}

// After a restart or a failover, the id of an old connection is someone else's.
func TestReconnectingKillsNoConnection(t *testing.T) {
	db := newFixture(t, threeTables).Database
	proxy := servertest.Proxy(t, db.Server.Addr.String())
	f := open(t, db, db.DSNThrough(proxy))
	kills := func() (count int) {
		require.NoError(t, db.QueryRow("SHOW GLOBAL STATUS LIKE 'Com_kill'").Scan(new(string), &count))
		return count
	}
	before, tail := kills(), f.follow(f.head(), "a")
	f.MustExec("INSERT INTO a VALUES (1,1)")
	tail.expect("+a(1,1)")
	proxy.Cut()
	f.MustExec("INSERT INTO a VALUES (2,2)")
	tail.expect("+a(2,2)")
	tail.stop()
	require.Equal(t, before, kills())
}

// MySQL serves both clients. MariaDB evicts the first, which must say why and come back.
func TestAnotherKindOfClientWithTheSameServerID(t *testing.T) {
	f := newFixture(t, threeTables)
	head := f.head()
	tail := f.follow(head, "a")
	f.MustExec("INSERT INTO a VALUES (1,1)")
	tail.expect("+a(1,1)")

	other := replication.NewBinlogSyncer(replication.BinlogSyncerConfig{
		ServerID: tail.serverID, Host: f.Server.Addr.String(), User: "root", Password: f.Server.Password,
		DisableRetrySync: true, Logger: slog.New(slog.DiscardHandler),
	})
	defer other.Close()
	_, err := other.StartSync(mysql.Position{Name: head.File, Pos: head.Offset})
	require.NoError(t, err)
	if f.Server.MariaDB {
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			assert.ErrorContains(t, f.source.Health().Err, "is also in use by a replica or another binlog client")
		}, patience, time.Millisecond)
	}
	f.MustExec("INSERT INTO a VALUES (2,2)")
	tail.expect("+a(2,2)")
}
