package main

import (
	"context"
	"log/slog"

	"rulecast/migrations"
)

type migrateCommand struct {
	mysqlFlags
}

func (*migrateCommand) Help() string {
	return `It is safe to run again, and while instances are running.

Example:

  rulecast migrate --mysql 'root:secret@tcp(127.0.0.1:3306)/rulecast'`
}

func (c *migrateCommand) Run(ctx context.Context) error {
	result, err := migrations.Up(ctx, c.MySQL)
	if err != nil {
		return err
	}
	if result.NoTriggers != nil {
		slog.Warn("authors will not be recorded; all else works", "reason", result.NoTriggers)
	}
	slog.Info("the tables are ready", "format", migrations.Version, "was", result.From)
	return nil
}
