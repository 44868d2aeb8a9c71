package artifacts_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/store/artifacts"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/bucket/buckettest"
	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/storetest"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestTheFirstCommitStands(t *testing.T) { firstCommitStands(t, storetest.InFolder(t)) }

func TestDamageIsNoticed(t *testing.T) { damageIsNoticed(t, storetest.InFolder(t)) }

func TestInteropArtifactsBehaveAsInAFolder(t *testing.T) {
	storetest.OnEachServer(t, func(t *testing.T, s *store.Store) {
		t.Run("the first commit stands", func(t *testing.T) { firstCommitStands(t, s) })
		t.Run("damage is noticed", func(t *testing.T) { damageIsNoticed(t, s) })
	})
}

func commitContent(t *testing.T, s *store.Store, word, content string) (*artifacts.Manifest, error) {
	m := artifacts.Manifest{Address: storetest.At(word)}
	return s.Artifacts.Commit(t.Context(), m, storetest.Outputs(t, content))
}

func firstCommitStands(t *testing.T, s *store.Store) {
	first := Must(commitContent(t, s, "x", "one"))(t)
	second := Must(commitContent(t, s, "x", "two"))(t)
	Equal(t, "the content", second.Content(), first.Content())

	local := Must(s.Artifacts.Fetch(t.Context(), second))(t)
	defer local.Close()
	Equal(t, "a file", string(Read(t, local.Dir, "deep/b.txt")), "one")
	stored := buckettest.Keys(t, s.Bucket(), layout.Artifacts+"/"+first.Address)
	Equal(t, "objects", len(stored), 3)
}

func damageIsNoticed(t *testing.T, s *store.Store) {
	ctx := t.Context()
	m := Must(commitContent(t, s, "d", "one"))(t)
	OK(t, s.Artifacts.VerifyFiles(ctx, m.Address))

	fileKey := storetest.KeyOf(m, "a.txt")
	buckettest.Put(t, s.Bucket(), fileKey, "two")
	_, err := s.Artifacts.Fetch(ctx, m)
	Refused(t, err, "a.txt", "damaged")
	Refused(t, s.Artifacts.VerifyFiles(ctx, m.Address), "a.txt", "damaged")

	OK(t, s.Bucket().Delete(ctx, fileKey))
	_, err = s.Artifacts.Lookup(ctx, m.Address)
	Equal(t, "a missing file is damage", errors.Is(err, bucket.ErrDamaged), true)

	const escaping = `{"format": 1, "address": %q, "attempt": "a",
		"files": [{"name": "../../../../outside"}]}`
	buckettest.Put(t, s.Bucket(), layout.ManifestKey(m.Address), fmt.Sprintf(escaping, m.Address))
	_, err = s.Artifacts.Lookup(ctx, m.Address)
	Refused(t, err, "outside its folder")

	buckettest.Put(t, s.Bucket(), layout.ManifestKey(m.Address), `{"format": 99}`)
	_, err = s.Artifacts.Lookup(ctx, m.Address)
	Refused(t, err, "upgrade")
	Equal(t, "a newer format is damage", errors.Is(err, bucket.ErrDamaged), false)
}

func TestInputsOfAnotherContentGiveAnotherAddress(t *testing.T) {
	s := storetest.InFolder(t)
	addressAfter := func(word, content string) string {
		input := Must(commitContent(t, s, word, content))(t)
		return artifacts.Address("key", map[string]*artifacts.Manifest{"in": input})
	}
	first := addressAfter("x", "one")
	Equal(t, "after the same content", addressAfter("y", "one"), first)
	Equal(t, "it differs after another", addressAfter("z", "two") != first, true)
}

// failing is a bucket that fails one of its writes.
type failing struct {
	bucket.Bucket
	// countdown is 0 at the write that fails.
	countdown atomic.Int32
}

var errFull = errors.New("the disk is full")

func (f *failing) Put(ctx context.Context, key string, content io.ReadSeeker, size int64) error {
	if f.countdown.Add(-1) == 0 {
		return errFull
	}
	return f.Bucket.Put(ctx, key, content, size)
}

func (f *failing) Create(ctx context.Context, key string, content []byte) error {
	if f.countdown.Add(-1) == 0 {
		return errFull
	}
	return f.Bucket.Create(ctx, key, content)
}

func TestAnArtifactExistsOnlyOnceAllOfItDoes(t *testing.T) {
	const writes = 3 // They are two files and the manifest.
	for nth := int32(1); nth <= writes; nth++ {
		failNth := func(inner bucket.Bucket) bucket.Bucket {
			wrapper := &failing{Bucket: inner}
			wrapper.countdown.Store(nth)
			return wrapper
		}
		s := Must(store.Open(t.TempDir(), store.Options{Wrap: failNth}))(t)
		_, err := commitContent(t, s, "x", "one")
		Refused(t, err, "full")
		found := Must(s.Artifacts.Lookup(t.Context(), storetest.At("x")))(t)
		Equal(t, "the artifact", found, nil)
	}
}

func TestALinkAmongTheOutputsIsRefused(t *testing.T) {
	s := storetest.InFolder(t)
	dir := storetest.Outputs(t, "one")
	OK(t, os.Symlink("a.txt", filepath.Join(dir, "link")))
	_, err := s.Artifacts.Commit(t.Context(), artifacts.Manifest{Address: storetest.At("x")}, dir)
	Refused(t, err, "link", "plain file")
	buckettest.CheckKeys(t, s.Bucket(), layout.Artifacts)
}

func TestALineageHasEachArtifactOnceAndAfterItsInputs(t *testing.T) {
	s := storetest.InFolder(t)
	frames := storetest.Commit(t, s, "frames")
	storetest.Commit(t, s, "encoder", "frames", "never stored")
	latents := storetest.Commit(t, s, "latents", "encoder", "frames")
	OK(t, s.Artifacts.Forget(t.Context(), frames.Address))

	var got []string
	for _, m := range Must(s.Artifacts.Lineage(t.Context(), latents.Address))(t) {
		got = append(got, fmt.Sprint(m.Step, ", absent: ", m.Absent))
	}
	want := []string{"frames, absent: true", "encoder, absent: false", "latents, absent: false"}
	storetest.Same(t, "the lineage", got, want)
}
