package artifacts

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/cache"
	"github.com/ldfpg/ldfpg/internal/store/digest"
	"github.com/ldfpg/ldfpg/internal/store/internal/objects"
)

// Local is a folder on this machine with files from the store, checked against their digests.
type Local struct {
	Dir   string
	entry *cache.Entry // It is nil for a folder of the store itself.
}

// Close lets the cache drop the folder.
func (l Local) Close() error {
	if l.entry == nil {
		return nil
	}
	return l.entry.Release()
}

// Fetch makes an artifact's files local or, with names given, only those. Close the result when done.
func (s *Store) Fetch(ctx context.Context, m *Manifest, names ...string) (Local, error) {
	var files []File
	for _, file := range m.Files {
		if len(names) == 0 || slices.Contains(names, file.Name) {
			files = append(files, file)
		}
	}
	return s.fetcher.fetch(ctx, m.folder(), files)
}

// fetcher makes stored files local.
type fetcher struct {
	objects *objects.Store
	cache   *cache.Cache // It is nil for a store in a folder.
}

func (f fetcher) fetch(ctx context.Context, folder string, files []File) (Local, error) {
	local, err := f.localFolder(ctx, folder, totalSize(files))
	if err != nil {
		return Local{}, err
	}
	if err := f.fill(ctx, local.Dir, folder, files); err != nil {
		return Local{}, errors.Join(err, local.Close())
	}
	return local, nil
}

// localFolder returns where on this machine the files of one of the store's folders belong.
func (f fetcher) localFolder(ctx context.Context, folder string, size int64) (Local, error) {
	if f.cache == nil {
		dir, err := bucket.Folder{Dir: f.objects.Location}.Path(folder)
		return Local{Dir: dir}, err
	}
	entry, err := f.cache.Claim(ctx, f.objects.Location+"/"+folder, size)
	if err != nil {
		return Local{}, err
	}
	return Local{Dir: entry.Dir, entry: entry}, nil
}

func (f fetcher) fill(ctx context.Context, dir, folder string, files []File) error {
	if len(files) == 0 {
		return bucket.MakeDir(dir) // A step must find its input's folder, even if that is empty.
	}
	return parallel.For(ctx, len(files), func(i int) error {
		file := files[i]
		return f.fetchFile(ctx, folder+"/"+file.Name, file.SHA256, file.pathIn(dir))
	})
}

// fetchFile makes sure that the file at a path has an object's content.
func (f fetcher) fetchFile(ctx context.Context, key, sum, path string) error {
	// In a store that is a folder, this reads the store itself, and so must outlast its faults.
	present, err := bucket.RepeatForValue(ctx, func(context.Context) (string, error) {
		sum, _, err := digest.OfFile(path)
		return sum, err
	})
	switch {
	case err == nil && present == sum:
		return nil
	case err != nil && !objects.IsMissing(err):
		return err
	case f.cache == nil:
		return f.objects.Damaged(key)
	}
	return f.download(ctx, key, sum, path)
}

// download gives the file its name only once it is whole.
func (f fetcher) download(ctx context.Context, key, sum, path string) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir), renameio.WithPermissions(0o444))
	if err != nil {
		return err
	}
	emptied := func() (io.Writer, error) {
		if _, err := file.Seek(0, io.SeekStart); err != nil {
			return nil, err
		}
		return file, file.Truncate(0)
	}
	if err := f.objects.Download(ctx, key, sum, emptied); err != nil {
		return errors.Join(err, file.Cleanup())
	}
	return errors.Join(file.CloseAtomicallyReplace(), file.Cleanup())
}
