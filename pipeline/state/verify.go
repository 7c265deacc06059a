package state

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/ristretto/v2/z"
)

// verifyTables checks every table against its checksums. Left to itself, Badger would panic on a
// damaged index in a goroutine of its own, and end a scan in silence at a damaged block.
func verifyTables(o badger.Options) error {
	file, err := os.Open(filepath.Join(o.Dir, badger.ManifestFilename))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	manifest, _, err := badger.ReplayManifestFile(file, o.ExternalMagicVersion, o)
	if err != nil {
		return damaged(err)
	}
	for id := range manifest.Tables {
		name := table.NewFilename(id, o.Dir)
		if err := verifyTable(name); errors.Is(err, os.ErrPermission) {
			return err
		} else if err != nil {
			return fmt.Errorf("%w: %s is missing or fails its checksum", ErrDamaged, filepath.Base(name)) // err may show keys
		}
	}
	return nil
}

func verifyTable(name string) (err error) {
	file, err := z.OpenMmapFile(name, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer func() {
		if recover() != nil {
			err = ErrDamaged
		}
		err = errors.Join(err, z.Munmap(file.Data), file.Fd.Close())
	}()
	t, err := table.OpenTable(file, table.Options{})
	if err != nil {
		return err
	}
	if t == nil {
		return ErrDamaged
	}
	return t.VerifyChecksum()
}
