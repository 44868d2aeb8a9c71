package userfiles

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/ldfpg/ldfpg/step"
)

// markAttribute is the extended attribute by which a single file is known as the program's, with no
// ledger beside it.
const markAttribute = "user.ldfpg.written"

// markOf returns a file's size and time, which any later change would alter.
func markOf(info fs.FileInfo) string {
	return fmt.Sprintf("%d %d", info.Size(), info.ModTime().UnixNano())
}

// Mark notes that the program wrote a single file. Where the file system cannot hold that note,
// the file can be replaced only by force.
func Mark(path string) {
	info, err := os.Lstat(path)
	if err != nil {
		return
	}
	_ = unix.Lsetxattr(path, markAttribute, []byte(markOf(info)), 0)
}

// CheckSingle refuses to write over a file, unless it is marked and unchanged or force is given.
func CheckSingle(path string, force bool) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return step.BadInput("%w; choose another name for the output", err)
	case info.IsDir():
		return step.BadInput("%s is a folder; name a file", path)
	case force || storedMark(path) == markOf(info):
		return nil
	}
	return notOurs(path)
}

// storedMark returns what Mark noted of a file, or nothing.
func storedMark(path string) string {
	const longestMark = 64
	mark := make([]byte, longestMark)
	n, err := unix.Lgetxattr(path, markAttribute, mark)
	if err != nil {
		return ""
	}
	return string(mark[:n])
}
