// Package userfiles writes results into the user's own folders. It never replaces or deletes a file that the
// program did not write, unless it is forced to, and it writes a set of files whole or not at all.
package userfiles

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
)

// File is a file to write.
type File struct {
	Name    string // its path within the folder
	SHA256  string
	WriteTo func(io.Writer) error
}

// Bytes returns a file with some content.
func Bytes(name string, content []byte) File {
	return File{name, store.Digest(content), func(w io.Writer) error {
		_, err := io.Copy(w, bytes.NewReader(content))
		return err
	}}
}

// Folder is a folder that the user named for results.
type Folder struct {
	Dir string
	// Force allows replacing files that the program did not write.
	Force bool
	// Inputs are the paths of files that the command reads. Not even Force touches them.
	Inputs []string
}

func (f Folder) path(name string) string { return filepath.Join(f.Dir, filepath.FromSlash(name)) }

// SameFile reports whether two paths lead to one file or folder.
func SameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}

func (f Folder) isInput(name string) bool {
	return slices.ContainsFunc(f.Inputs, func(input string) bool { return SameFile(input, f.path(name)) })
}

// digest returns the digest of a plain file, and nothing for a link or anything else.
func (f Folder) digest(name string) string {
	info, err := os.Lstat(f.path(name))
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	digest, _, err := store.DigestFile(f.path(name))
	if err != nil {
		return ""
	}
	return digest
}

// checkTarget refuses to write a file over one that is not the program's to replace.
func (f Folder) checkTarget(name string, isOwn func(name, digest string) bool) error {
	path := f.path(name)
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return f.unwritable(err)
	case info.IsDir():
		return step.BadInput("%s is a folder, where a file is to go; choose another --out", path)
	case f.isInput(name):
		return step.BadInput("%s is an input, and the results would replace it; choose another --out", path)
	case f.Force || isOwn(name, f.digest(name)):
		return nil
	}
	return notOurs(path)
}

func notOurs(path string) error {
	return step.BadInput("%s exists, and is not as this command wrote it; choose another name for the output, "+
		"or pass --force to replace it", path)
}

func (f Folder) unwritable(cause error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](cause); ok {
		cause = pathErr.Err
	}
	return step.BadInput("the results cannot be written to %s: %w; make room there, or choose another --out", f.Dir, cause)
}

// Add writes some files beside those that are there, all of them or none. It replaces a file only if forced to.
func (f Folder) Add(files []File) error {
	return f.change(func() (*change, error) {
		c := &change{files: f.changed(files)}
		for _, file := range c.files {
			if err := f.checkTarget(file.Name, func(string, string) bool { return false }); err != nil {
				return nil, err
			}
		}
		return c, nil
	})
}

// changed leaves out the files that are there already.
func (f Folder) changed(files []File) []File {
	return slices.DeleteFunc(slices.Clone(files), func(file File) bool { return f.digest(file.Name) == file.SHA256 })
}
