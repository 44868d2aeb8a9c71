package disk_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/ldfpg/ldfpg/internal/disk"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestACheckLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	OK(t, disk.CheckWritable(dir))
	Equal(t, "files", len(Must(os.ReadDir(dir))(t)), 0)
	Refused(t, disk.CheckWritable(filepath.Join(dir, "gone")), "no such file")
}

func TestAFolderWithTooLittleRoomIsRefused(t *testing.T) {
	small := NewDisk(t, 1)
	if small == nil {
		t.Skip("no disk can be mounted")
	}
	Refused(t, disk.CheckRoom(small.Dir, 2<<20), "no space")
	OK(t, disk.CheckWritable(small.Dir))
}

func TestReadOnlyFoldersAreRemovedToo(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root can remove any folder")
	}
	dir := filepath.Join(t.TempDir(), "work")
	Write(t, dir, "locked/file", "text")
	OK(t, os.Chmod(filepath.Join(dir, "locked"), 0o500))
	OK(t, disk.RemoveTree(dir))
	_, err := os.Stat(dir)
	Equal(t, "it is gone", errors.Is(err, fs.ErrNotExist), true)
}

func TestACopyIsAFileOfItsOwn(t *testing.T) {
	dir := t.TempDir()
	original := Write(t, dir, "original", "text")
	copied := filepath.Join(dir, "new", "copy")
	OK(t, disk.CopyFile(original, copied))
	Write(t, dir, "original", "changed")
	Equal(t, "the copy", string(Read(t, copied)), "text")
}
