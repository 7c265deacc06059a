package state

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

// Inspect tells how a state directory stands, or fails as Open and Claim would. It writes nothing.
// An empty identity goes with any pipeline.
func Inspect(dir, identity string) (found string, err error) {
	nearest := filepath.Clean(dir)
	info, err := os.Stat(nearest)
	for errors.Is(err, os.ErrNotExist) && nearest != filepath.Dir(nearest) {
		nearest = filepath.Dir(nearest)
		info, err = os.Stat(nearest)
	}
	switch {
	case err != nil:
		return "", fmt.Errorf("%w: choose another --state-dir", err)
	case !info.IsDir():
		return "", fmt.Errorf("%s is a file: give --state-dir a directory", nearest)
	case unix.Access(nearest, unix.R_OK|unix.W_OK|unix.X_OK) != nil:
		return "", fmt.Errorf("this user may not write to %s: chown it, or choose another --state-dir", nearest)
	}
	if err := checkSpace(nearest, 0, freeSpace); err != nil {
		return "", err
	}
	free, err := freeSpace(nearest)
	if err != nil {
		return "", err
	}
	found, err = inspectContents(dir, identity)
	return fmt.Sprintf("%s %s; %s are free", dir, found, humanize.IBytes(free)), err
}

func inspectContents(dir, identity string) (string, error) {
	if _, err := os.Stat(filepath.Join(dir, badgerFolder, badger.ManifestFilename)); errors.Is(err, os.ErrNotExist) {
		return "has no state yet", nil
	}
	switch lock, err := os.Open(filepath.Join(dir, lockFile)); {
	case err == nil:
		defer lock.Close()
		if errors.Is(unix.Flock(int(lock.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK) {
			return "", ErrInUse
		}
	case !errors.Is(err, os.ErrNotExist):
		return "", fmt.Errorf("%w: chown -R the directory", err)
	}
	o := badgerOptions(dir).WithReadOnly(true)
	if err := verifyTables(o); err != nil {
		return "", err
	}
	db, err := badger.Open(o)
	if err != nil {
		return "has sound tables, and logs that only a start can check, as after a kill", nil //nolint:nilerr // Reading them would write.
	}
	defer db.Close()
	d := &disk{dir: dir, db: db}
	if err := d.expect(formatKey, format, formatError); err != nil {
		return "", err
	}
	if identity != "" {
		if err := d.expect(identityKey, identity, identityError); err != nil {
			return "", err
		}
	}
	return "holds " + humanize.IBytes(uint64(d.size())) + " of sound state", nil
}

// expect fails if a key has another value.
func (d *disk) expect(key, want string, differs func(found, want string) error) error {
	found, err := d.get([]byte(key))
	if err == nil && found != nil && string(found) != want {
		return differs(string(found), want)
	}
	return err
}

func formatError(found, want string) error {
	return fmt.Errorf("%w (its format is %q, not %q)", ErrFormat, found, want)
}

func identityError(found, want string) error {
	return fmt.Errorf("%w (it has the state of %q, and this is %q)", ErrOtherPipeline, found, want)
}
