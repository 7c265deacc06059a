package main

import "context"

type applyCommand struct {
	File string `arg:"" help:"A file of INSERT, UPDATE, DELETE and REPLACE statements, or - for standard input."`
	editFlags
}

func (*applyCommand) Help() string {
	return `The file runs as one transaction, which commits only if an instance would let all of it go live. Samples are checked under the event flags, so give those that the instances have.

Example:

  echo "UPDATE rules SET mode = 'live' WHERE id = 'device-burst'" > change.sql
  rulecast apply change.sql`
}

func (c *applyCommand) Run(ctx context.Context) error {
	script, err := readScript(c.File)
	if err != nil {
		return err
	}
	return c.edit(ctx, script)
}
