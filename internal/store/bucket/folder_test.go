package bucket_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/bucket/buckettest"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestFolderConforms(t *testing.T) {
	buckettest.Run(t, bucket.Folder{Dir: filepath.Join(t.TempDir(), "new", "store")})
}

func TestARetryingFolderOfVolatileObjectsConforms(t *testing.T) {
	everyKey := func(string) bool { return true }
	buckettest.Run(t, bucket.Retrying(bucket.Folder{Dir: t.TempDir(), Volatile: everyKey}))
}

func TestAFolderOfAGroupStaysTheGroupsUnderAnyUmask(t *testing.T) {
	ofGroup := t.TempDir()
	OK(t, os.Chmod(ofGroup, fs.ModeSetgid|0o770))
	umask := syscall.Umask(0o077)
	defer syscall.Umask(umask)

	folder := bucket.Folder{Dir: filepath.Join(ofGroup, "store")}
	buckettest.Put(t, folder, "a/deep/put", "1")
	OK(t, folder.Create(t.Context(), "a/created", []byte("1")))

	err := filepath.WalkDir(folder.Dir, func(path string, entry fs.DirEntry, err error) error {
		OK(t, err)
		want := fs.FileMode(0o040)
		if entry.IsDir() {
			want = 0o070
		}
		info := Must(entry.Info())(t)
		Equal(t, "the group's rights to "+path, info.Mode()&0o070, want)
		return nil
	})
	OK(t, err)
}

func TestDeletingRemovesEmptyDirectoriesButTheTopOnes(t *testing.T) {
	folder := bucket.Folder{Dir: t.TempDir()}
	buckettest.Put(t, folder, "top/middle/low/a", "1")
	OK(t, folder.Delete(t.Context(), "top/middle/low/a"))
	left := Must(os.ReadDir(filepath.Join(folder.Dir, "top")))(t)
	Equal(t, "entries in the top directory", len(left), 0)
}
