// Package disk tends the folders in which stages and servers keep their working files.
package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// littleRoom is enough to tell a full disk from one that is in use.
const littleRoom = 64 << 10

// CheckWritable finds out whether a folder is there, can be written, and has a little room.
func CheckWritable(dir string) error { return CheckRoom(dir, littleRoom) }

// CheckRoom finds out whether so many bytes can be written in a folder. It leaves nothing behind.
func CheckRoom(dir string, size int) error {
	file, err := os.CreateTemp(dir, "probe-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(make([]byte, size))
	// A network file system may report a full disk only when the file is flushed.
	return errors.Join(err, file.Sync(), file.Close())
}

// RemoveTree removes a folder of working files, also if a step has made folders in it read-only.
func RemoveTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	// Errors are passed over here, because the second removal reports whatever is still in the way.
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// CopyFile copies a file, and makes the folder for the copy. The kernel does the copying, and shares the
// blocks where the file system can.
func CopyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
