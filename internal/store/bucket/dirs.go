package bucket

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// The rights of a file's group.
const (
	groupMayRead  fs.FileMode = 0o040
	groupMayWrite fs.FileMode = 0o020
	groupMayDoAll fs.FileMode = 0o070
)

// MakeDir is os.MkdirAll for a directory of a Folder: it is durable, and shared with the group.
func MakeDir(path string) error {
	parent := filepath.Dir(path)
	err := os.Mkdir(path, 0o777)
	switch {
	case errors.Is(err, fs.ErrNotExist) && parent != path:
		if err := MakeDir(parent); err != nil {
			return err
		}
		// Another process may have made it by now. It is synced below all the same.
		if err := os.Mkdir(path, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	case errors.Is(err, fs.ErrExist):
		return nil
	case err != nil:
		return err
	}
	if err := shareWithGroup(path, groupMayDoAll); err != nil {
		return err
	}
	return syncDir(parent)
}

// shareWithGroup gives the group some rights to a new file or directory, whatever the umask. It does
// so only in a group's directory: one that the group can write to, and that has the setgid bit.
func shareWithGroup(path string, rights fs.FileMode) error {
	const ofAGroup = fs.ModeSetgid | groupMayWrite
	parent, err := os.Stat(filepath.Dir(path))
	if err != nil {
		return err
	}
	if parent.Mode()&ofAGroup != ofAGroup {
		return nil
	}
	own, err := os.Stat(path)
	if err != nil {
		return err
	}
	if own.Mode()&rights == rights {
		return nil
	}
	return os.Chmod(path, own.Mode()|rights)
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
