package main

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"io"
	"os/exec"
	"slices"

	"github.com/twmb/franz-go/pkg/kfake"

	"rulecast/integration/servers"
)

const (
	database    = "shop"
	ordersTopic = "orders"
	taggedTopic = "orders-tagged"
	alertsTopic = "orders-alerts"
)

// The sample is also what docker-compose.yml loads.
//
//go:embed sample/*.sql
var sample embed.FS

// A stack is rulecast and the servers around it.
type stack struct {
	mysql    *servers.MySQL
	db       *sql.DB
	broker   string
	http     string
	rulecast *servers.Process

	started []io.Closer
}

type closerFunc func()

func (f closerFunc) Close() error {
	f()
	return nil
}

// start leaves what it has started to close, also if it fails.
func (s *stack) start(ctx context.Context, binary string) error {
	if err := s.startMySQL(ctx, binary); err != nil {
		return err
	}
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, ordersTopic, taggedTopic, alertsTopic))
	if err != nil {
		return err
	}
	s.started = append(s.started, closerFunc(broker.Close))
	s.broker = broker.ListenAddrs()[0]
	return s.startRulecast(binary)
}

func (s *stack) startMySQL(ctx context.Context, binary string) (err error) {
	if s.mysql, err = servers.StartMySQL(ctx, servers.MySQLOptions{Version: servers.AnyVersion}); err != nil {
		return err
	}
	s.started = append(s.started, s.mysql)
	if err := s.mysql.Exec(ctx, "CREATE DATABASE "+database); err != nil {
		return err
	}
	if s.db, err = s.mysql.Open(database); err != nil {
		return err
	}
	s.started = append(s.started, s.db)
	if _, err := servers.Output(s.command(binary, "migrate")); err != nil {
		return err
	}
	_, err = s.commit(ctx, "1-shop.sql")
	return err
}

func (s *stack) startRulecast(binary string) error {
	workspace, err := servers.NewWorkspace("demo")
	if err != nil {
		return err
	}
	s.started = append(s.started, workspace)
	http, err := servers.FreeAddr()
	if err != nil {
		return err
	}
	s.http = http.String()
	s.rulecast, err = workspace.Start("rulecast", s.command(binary, "run",
		"--server-id", "1001", "--state-dir", workspace.Path("state"), "--http", s.http, "--brokers", s.broker,
		"--in", ordersTopic, "--out", taggedTopic, "--alerts", alertsTopic, "--dead-letters", "orders-dead"))
	return err
}

// command passes the DSN in the environment, where other users cannot read its password.
func (s *stack) command(binary string, args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Env = []string{"RULECAST_MYSQL=" + s.mysql.DSN(database)}
	return cmd
}

// commit runs one of the sample's files, and returns its text.
func (s *stack) commit(ctx context.Context, name string) (string, error) {
	statements, err := sample.ReadFile("sample/" + name)
	if err != nil {
		return "", err
	}
	_, err = s.db.ExecContext(ctx, string(statements))
	return string(statements), err
}

func (s *stack) close() (err error) {
	for _, part := range slices.Backward(s.started) {
		err = errors.Join(err, part.Close())
	}
	return err
}
