package activities

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// CheckWritable finds out whether a folder is there, can be written, and has a little room.
func CheckWritable(dir string) error {
	file, err := os.CreateTemp(dir, "probe-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(make([]byte, 64<<10))
	return errors.Join(err, file.Close())
}

// RemoveTree removes a folder of working files, also if a step has made folders in it read-only.
func RemoveTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the second removal tells what could not be mended
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// copyFile leaves the copying to the kernel, which shares the blocks where the file system can.
func copyFile(from, to string) error {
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
