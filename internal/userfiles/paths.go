package userfiles

import (
	"os"
	"path/filepath"
)

// SameFile reports whether two paths lead to one file or folder.
func SameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	if err != nil {
		return false
	}
	return os.SameFile(first, second)
}

// nearestExisting returns the folder itself, or else the nearest above it that exists.
func nearestExisting(dir string) string {
	dir = filepath.Clean(dir)
	for dir != filepath.Dir(dir) {
		if _, err := os.Lstat(dir); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// removeEmpty removes a folder and those above it, as far as they are empty and lie below another.
func removeEmpty(dir, below string) {
	dir = filepath.Clean(dir)
	for dir != below {
		info, err := os.Lstat(dir)
		if err != nil || !info.IsDir() {
			return
		}
		if err := os.Remove(dir); err != nil {
			return // It is not empty.
		}
		dir = filepath.Dir(dir)
	}
}
