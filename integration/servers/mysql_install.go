package servers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A Version says which MySQL server to run.
type Version string

const (
	MySQL80 Version = "8.0"
	MySQL84 Version = "8.4"
	MySQL9  Version = "9"
	// MariaDB is the system's Debian package: 10.11 on Debian 12.
	MariaDB Version = "mariadb"
	// AnyVersion is a working server on PATH, else whichever can be installed.
	AnyVersion Version = "any"
)

// DefaultVersion is $TEST_MYSQL, else MySQL 8.4.
func DefaultVersion() Version { return cmp.Or(Version(os.Getenv("TEST_MYSQL")), MySQL84) }

// An installation is one MySQL or MariaDB release on disk.
type installation struct {
	server  string   // the path of mysqld, in bin or sbin under the prefix
	env     []string // what its programs need, where packages were only unpacked
	mariaDB bool
	// emptyData is a data directory for each server to copy, since initialising one takes seconds.
	emptyData string
}

func installMySQL(ctx context.Context, version Version) (*installation, error) {
	switch version {
	case MySQL80, MySQL84, MySQL9:
		v := string(version)
		prefix, err := FromConda(ctx, "mysql-"+v, "mysql-server="+v, "mysql-client="+v)
		if err != nil {
			return nil, err
		}
		return prepare(ctx, filepath.Join(prefix, "bin", "mysqld"))
	case MariaDB:
		root, err := fromDebian(ctx, "mariadb",
			"mariadb-server-core", "mariadb-server", "mariadb-client-core", "mariadb-client", "libmariadb3")
		if err != nil {
			return nil, err
		}
		libs, _ := filepath.Glob(filepath.Join(root, "usr", "lib", "*-linux-gnu*"))
		return prepare(ctx, filepath.Join(root, "usr", "sbin", "mariadbd"), "LD_LIBRARY_PATH="+strings.Join(libs, ":"))
	case AnyVersion:
		return anyMySQL(ctx)
	default:
		return nil, fmt.Errorf("unknown MySQL version %q: use 8.0, 8.4, 9, mariadb or any", version)
	}
}

func anyMySQL(ctx context.Context) (*installation, error) {
	server, err := findTool("install MySQL or MariaDB", "mysqld", "mariadbd")
	if err == nil {
		var found *installation
		if found, err = prepare(ctx, server); err == nil {
			return found, nil
		}
	}
	for _, version := range []Version{MySQL84, MariaDB} {
		found, installErr := installMySQL(ctx, version)
		if installErr == nil {
			return found, nil
		}
		slog.Info("passing over a server", "reason", installErr)
		err = errors.Join(err, installErr)
	}
	return nil, err
}

func prepare(ctx context.Context, server string, env ...string) (*installation, error) {
	server, err := filepath.EvalSymlinks(server)
	if err != nil {
		return nil, err
	}
	in := &installation{server: server, env: env}
	banner, err := Output(in.command(ctx, server, "--no-defaults", "--version"))
	if err != nil {
		return nil, err
	}
	in.mariaDB = strings.Contains(banner, "MariaDB")
	name := fmt.Sprintf("mysql-data-%08x", crc32.ChecksumIEEE([]byte(banner)))
	in.emptyData, err = cached(name, func(dir string) error { return in.initialise(ctx, dir) })
	return in, err
}

func (in *installation) prefix() string { return filepath.Dir(filepath.Dir(in.server)) }

func (in *installation) tool(name string) string { return filepath.Join(in.prefix(), "bin", name) }

func (in *installation) command(ctx context.Context, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = append(cmd.Environ(), in.env...)
	return cmd
}

// flags are those of every run of the server. Beyond where its files are, they only make it small
// and spare it fsync: what it has committed survives its own crash, though not the machine's.
func (in *installation) flags(dataDir string) []string {
	flags := []string{
		"--no-defaults", "--basedir=" + in.prefix(), "--datadir=" + dataDir,
		"--innodb-flush-log-at-trx-commit=2", "--sync-binlog=0", "--innodb-doublewrite=0", "--innodb-use-native-aio=0",
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--user=root")
	}
	if in.mariaDB {
		return append(flags, "--innodb-log-file-size=32M")
	}
	return append(flags, "--innodb-flush-method=nosync", "--loose-innodb-redo-log-capacity=32M", "--mysqlx=OFF")
}

func (in *installation) initialise(ctx context.Context, dir string) error {
	if in.mariaDB {
		flags := slices.Concat(in.flags(dir), []string{"--auth-root-authentication-method=normal", "--skip-test-db", "--force"})
		return run(in.command(ctx, in.tool("mariadb-install-db"), flags...))
	}
	if err := run(in.command(ctx, in.server, append(in.flags(dir), "--initialize-insecure")...)); err != nil {
		return err
	}
	// Without this file, each copy makes up a server UUID of its own.
	return os.Remove(filepath.Join(dir, "auto.cnf"))
}
