package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"rulecast/migrations"
)

// version is set by a release build, with -ldflags '-X main.version=…'.
var version string

type versionCommand struct{}

func (*versionCommand) Help() string {
	return `Example:

  rulecast version`
}

func (*versionCommand) Run() error {
	stamped := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok {
		stamped = info.Main.Version
	}
	_, err := fmt.Printf("rulecast %s (table format %d, %s, %s/%s)\n",
		cmp.Or(version, stamped), migrations.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}
