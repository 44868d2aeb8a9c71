package execstep

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/ldfpg/ldfpg/step"
)

// makeWorkingFolder makes a folder that holds copies of the files, and nothing else.
func makeWorkingFolder(dir string, files []step.File) error {
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	for _, f := range files {
		if err := copyFile(f.Path, filepath.Join(dir, f.Name)); err != nil {
			return err
		}
	}
	return nil
}

// copyFile makes each copy executable: a file's mode is no part of the key, and so must not matter.
func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	return writeExecutable(to, os.O_TRUNC, source)
}

// writeExecutable makes a file. The flag says what to do if it is there already.
func writeExecutable(path string, flag int, content io.Reader) error {
	// A fork while the file is open for writing would make running it fail as "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	target, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flag, 0o777)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, content)
	return errors.Join(err, target.Close())
}
