package servers

import (
	"context"
	"errors"
	"fmt"
)

// StartReplica starts a second server, with the same options and password, that follows m by GTID
// from m's first transaction. It needs the GTID option.
func (m *MySQL) StartReplica(ctx context.Context) (*MySQL, error) {
	replica, err := startMySQL(ctx, m.options, m.Password)
	if err != nil {
		return nil, err
	}
	follow := "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '%s', SOURCE_PORT = %d, SOURCE_USER = 'root', SOURCE_PASSWORD = '%s'," +
		" SOURCE_AUTO_POSITION = 1, GET_SOURCE_PUBLIC_KEY = 1; START REPLICA"
	if m.MariaDB {
		follow = "CHANGE MASTER TO MASTER_HOST = '%s', MASTER_PORT = %d, MASTER_USER = 'root', MASTER_PASSWORD = '%s'," +
			" MASTER_USE_GTID = slave_pos; START REPLICA"
	}
	if err := replica.Exec(ctx, fmt.Sprintf(follow, m.Addr.Addr(), m.Addr.Port(), m.Password)); err != nil {
		return nil, errors.Join(err, replica.Close())
	}
	return replica, nil
}

// CatchUp waits until a replica has applied all that source has committed.
func (m *MySQL) CatchUp(ctx context.Context, source *MySQL) error {
	position, wait := "SELECT @@global.gtid_executed", "SELECT WAIT_FOR_EXECUTED_GTID_SET(?, 1)"
	if m.MariaDB {
		position, wait = "SELECT @@global.gtid_binlog_pos", "SELECT MASTER_GTID_WAIT(?, 1)"
	}
	gtids, err := source.queryText(ctx, position)
	if err != nil {
		return err
	}
	return m.Await(ctx, func(ctx context.Context) error {
		result, err := m.queryText(ctx, wait, gtids)
		if err == nil && result != "0" {
			return fmt.Errorf("the replica has not reached %s", gtids)
		}
		return err
	})
}

func (m *MySQL) queryText(ctx context.Context, query string, args ...any) (text string, err error) {
	db, err := m.Open("")
	if err != nil {
		return "", err
	}
	defer db.Close()
	err = db.QueryRowContext(ctx, query, args...).Scan(&text)
	return text, err
}
