package userfiles

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
)

const stagingPrefix = ".ldfpg-staging-"

var stagingName = regexp.MustCompile(`^` + regexp.QuoteMeta(stagingPrefix) + `[A-Z2-7]{26}$`)

// staging is a hidden folder for the files of a change. It lies within the user's folder, so that
// a rename moves them in or out.
type staging struct{ dir string }

func (s staging) incoming(i int) string { return filepath.Join(s.dir, "new"+strconv.Itoa(i)) }

func (s staging) outgoing(i int) string { return filepath.Join(s.dir, "old"+strconv.Itoa(i)) }

func (f Folder) newStaging() (staging, error) {
	dir := f.path(stagingPrefix + rand.Text())
	if err := os.Mkdir(dir, 0o777); err != nil {
		return staging{}, f.unwritable(err)
	}
	return staging{dir: dir}, nil
}

// clearStaging deletes what a command that was killed had staged.
func (f Folder) clearStaging() {
	entries, _ := os.ReadDir(f.Dir) // A folder that cannot be read fails further on.
	for _, entry := range entries {
		if stagingName.MatchString(entry.Name()) {
			os.RemoveAll(f.path(entry.Name()))
		}
	}
}

// stage writes a file's content to a path.
func (f Folder) stage(file File, path string) error {
	out, err := os.Create(path)
	if err != nil {
		return f.unwritable(err)
	}
	defer out.Close()
	if err := file.WriteTo(out); err != nil {
		// An error of the content's source, such as the store, is no fault of the user's folder.
		if fault, ok := errors.AsType[*fs.PathError](err); ok && fault.Path == path {
			return f.unwritable(err)
		}
		return err
	}
	if err := out.Sync(); err != nil {
		return f.unwritable(err)
	}
	return nil
}
