package artifacts_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/store/artifacts"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/internal/storetest"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestInteropDownloadsAreCheckedAndTheCacheIsBounded(t *testing.T) {
	faults := NewFaults(t, MinIO(t))
	options := store.Options{Cache: t.TempDir(), CacheBytes: 5000}
	s := storetest.InS3(t, faults.Address, options)
	content := strings.Repeat("x", 1000) // Each artifact has two such files.

	var inUse []artifacts.Local
	for _, word := range []string{"a", "b", "c", "d"} {
		m := Must(commitContent(t, s, word, content))(t)
		faults.Cuts.Store(2)
		local := Must(s.Artifacts.Fetch(t.Context(), m))(t)
		inUse = append(inUse, local)
		Equal(t, "the cuts were made", faults.Cuts.Load() <= 0, true)
	}
	for _, local := range inUse {
		Equal(t, "a file in use, past the limit", string(Read(t, local.Dir, "deep/b.txt")), content)
		OK(t, local.Close())
	}
	cached := Must(os.ReadDir(options.Cache))(t)
	Equal(t, "folders in the cache", len(cached), 2)
}

func TestInteropAFullCacheIsNoOutageOfTheStore(t *testing.T) {
	disk := NewDisk(t, 1)
	if disk == nil {
		t.Skip("no disk can be mounted")
	}
	s := storetest.InS3(t, MinIO(t).Address, store.Options{Cache: disk.Dir, CacheBytes: 1 << 30})
	m := Must(commitContent(t, s, "a", strings.Repeat("x", 2<<20)))(t)
	_, err := s.Artifacts.Fetch(t.Context(), m)
	Equal(t, "the disk is full", bucket.IsFull(err), true)
	Equal(t, "it is an outage", errors.Is(err, bucket.ErrUnavailable), false)
}
