package table

import (
	"errors"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"rulecast/internal/scratch"
)

// A spillFile is written with system calls and mapped read-only, so that a full disk is an error and never a SIGBUS.
type spillFile struct {
	file *os.File
	size int
}

func createSpillFile(dir string) (*spillFile, error) {
	file, err := scratch.Create(dir)
	return &spillFile{file: file}, err
}

func (f *spillFile) append(data []byte) error {
	n, err := f.file.Write(data)
	f.size += n
	return err
}

func (f *spillFile) close() error { return f.file.Close() }

func (f *spillFile) mmap() ([]byte, error) {
	return unix.Mmap(int(f.file.Fd()), 0, f.size, unix.PROT_READ, unix.MAP_SHARED)
}

// view lends what has been written so far to a function.
func (f *spillFile) view(use func(data []byte) error) error {
	data, err := f.mmap()
	if err != nil {
		return err
	}
	return errors.Join(use(data), unix.Munmap(data))
}

// mapFor maps the file for as long as the layer is reachable. Its disk space is freed with the mapping.
func (f *spillFile) mapFor(owner *layer) ([]byte, error) {
	data, err := f.mmap()
	if err == nil {
		runtime.AddCleanup(owner, func(data []byte) { _ = unix.Munmap(data) }, data)
	}
	return data, err
}
