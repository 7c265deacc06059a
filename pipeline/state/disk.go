package state

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

const (
	badgerFolder = "badger"
	lockFile     = "lock"

	// spareSpace is left for Badger's logs and compactions. It writes through mapped files, so a full
	// disk would kill the process instead of returning an error.
	spareSpace = 124 << 20
	// maxValue is the size of a value log, which a value cannot outgrow.
	maxValue = 256 << 20
)

// A disk is the Badger database of a state directory.
type disk struct {
	dir       string
	lock      *os.File
	db        *badger.DB
	freeSpace func(dir string) (uint64, error)
	writers   sync.RWMutex // Badger fails the writes that meet a DropPrefix
}

func openDisk(dir string) (*disk, error) {
	lock, err := lockDir(dir)
	if err != nil {
		return nil, err
	}
	d := &disk{dir: dir, lock: lock, freeSpace: freeSpace}
	if err := d.openBadger(); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return d, nil
}

func lockDir(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(filepath.Join(dir, lockFile), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err = unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		err = ErrInUse
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

func (d *disk) openBadger() (err error) {
	if err := checkSpace(d.dir, 0, d.freeSpace); err != nil {
		return err
	}
	o := badgerOptions(d.dir)
	if err := verifyTables(o); err != nil {
		return err
	}
	if d.db, err = badger.Open(o); err != nil {
		return damaged(err)
	}
	return nil
}

func badgerOptions(dir string) badger.Options {
	return badger.DefaultOptions(filepath.Join(dir, badgerFolder)).
		WithLogger(badgerLog{}).WithMetricsEnabled(false).
		WithSyncWrites(true).WithDetectConflicts(false).
		WithMemTableSize(8 << 20).WithNumMemtables(2).WithNumCompactors(2).
		WithCompression(options.None).WithBlockCacheSize(0).
		WithValueThreshold(64 << 10).WithValueLogFileSize(maxValue).WithValueLogMaxEntries(256).
		WithVerifyValueChecksum(true)
}

func (d *disk) close() error { return errors.Join(d.db.Close(), d.lock.Close()) }

// Destroy removes the state in a directory that is not open, so that it can be rebuilt.
func Destroy(dir string) error {
	lock, err := lockDir(dir)
	if err != nil {
		return err
	}
	// Renamed first, so that a crash leaves no half of a database.
	live, doomed := filepath.Join(dir, badgerFolder), filepath.Join(dir, badgerFolder+".removed")
	if err = os.RemoveAll(doomed); err == nil {
		err = os.Rename(live, doomed)
	}
	if errors.Is(err, os.ErrNotExist) {
		err = nil
	}
	return errors.Join(err, os.RemoveAll(doomed), lock.Close())
}

func damaged(cause error) error { return fmt.Errorf("%w: %w", ErrDamaged, cause) }

func freeSpace(dir string) (uint64, error) {
	var fs unix.Statfs_t
	err := unix.Statfs(dir, &fs)
	return fs.Bavail * uint64(fs.Bsize), err
}

// checkSpace makes sure of room for some bytes, twice over: they pass through a log on their way to a table.
func checkSpace(dir string, bytes int64, freeSpace func(dir string) (uint64, error)) error {
	free, err := freeSpace(dir)
	if need := uint64(spareSpace + 2*bytes); err == nil && free < need {
		return fmt.Errorf("%w (%s has %s free, and needs %s)", ErrDiskFull, dir, humanize.IBytes(free), humanize.IBytes(need))
	}
	return err
}

// size returns the space that the files take up, which for Badger's sparse logs is less than their length.
func (d *disk) size() (bytes int64) {
	folder := filepath.Join(d.dir, badgerFolder)
	files, _ := os.ReadDir(folder) // an estimate: files come and go meanwhile
	for _, file := range files {
		var stat unix.Stat_t
		if unix.Stat(filepath.Join(folder, file.Name()), &stat) == nil {
			bytes += stat.Blocks * 512
		}
	}
	return bytes
}

// badgerLog passes on Badger's errors, but only their fixed part: the rest may name a key.
type badgerLog struct{}

func (badgerLog) Errorf(format string, _ ...any) {
	fixed, _, _ := strings.Cut(format, "%")
	slog.Warn("Badger reported an error", "message", strings.Trim(fixed, " :\n"))
}

func (badgerLog) Warningf(string, ...any) {}
func (badgerLog) Infof(string, ...any)    {}
func (badgerLog) Debugf(string, ...any)   {}
