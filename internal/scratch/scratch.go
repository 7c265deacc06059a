// Package scratch makes files that have no name, so that no crash leaves them behind.
package scratch

import (
	"errors"
	"os"
)

// Create returns an empty file on the disk of dir. Closing it frees its space.
func Create(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "rulecast-scratch-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
