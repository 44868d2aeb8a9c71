package userfiles

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/ldfpg/ldfpg/step"
)

// markAttribute is the extended attribute by which a single file is known as the program's. It needs no other
// file beside it, and holds the size and time that any later change would alter.
const markAttribute = "user.ldfpg.written"

func markOf(info fs.FileInfo) string { return fmt.Sprint(info.Size(), " ", info.ModTime().UnixNano()) }

// Mark notes that the program wrote a single file. Where the file system cannot hold that, replacing it takes force.
func Mark(path string) {
	if info, err := os.Lstat(path); err == nil {
		_ = unix.Lsetxattr(path, markAttribute, []byte(markOf(info)), 0)
	}
}

// CheckSingle refuses to write over a file, unless it is marked and unchanged or force is given.
func CheckSingle(path string, force bool) error {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return step.BadInput("%w; choose another name for the output", err)
	}
	if info.IsDir() {
		return step.BadInput("%s is a folder; name a file", path)
	}
	mark := make([]byte, 64)
	n, err := unix.Lgetxattr(path, markAttribute, mark)
	if force || err == nil && string(mark[:n]) == markOf(info) {
		return nil
	}
	return notOurs(path)
}
