package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func parse(line string) error {
	_, err := newParser(new(cli)).Parse(strings.Fields(line))
	return err
}

func TestNegativeDurationsAreRefused(t *testing.T) {
	const run = "run --mysql=/db --server-id=5 "
	require.NoError(t, parse(run))
	for _, flag := range []string{"--compare-every", "--checkpoint-interval", "--lateness"} {
		assert.ErrorContains(t, parse(run+flag+"=-1s"), flag)
	}
}

func TestAnEmptyVariableNamesNoField(t *testing.T) {
	t.Setenv("RULECAST_TIME_FIELD", "")
	assert.ErrorContains(t, parse("check TRUE"), "--time-field: the name is empty")
}

func TestOtherWaysToAskForHelpAndTheVersion(t *testing.T) {
	for typed, meant := range map[string]string{"": "--help", "help run": "run --help", "--version": "version", "check help": "check help"} {
		assert.Equal(t, strings.Fields(meant), spelledOut(strings.Fields(typed)))
	}
}
