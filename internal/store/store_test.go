package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func put(t *testing.T, b Bucket, key, content string) {
	OK(t, b.Put(t.Context(), key, strings.NewReader(content), int64(len(content))))
}

func keysUnder(t *testing.T, b Bucket, folder string) (keys []string) {
	for _, o := range Must(b.List(t.Context(), folder))(t) {
		keys = append(keys, o.Key)
	}
	return keys
}

// conforms is the contract of a Bucket.
func conforms(t *testing.T, b Bucket) {
	s, ctx := &Store{Bucket: b}, t.Context()
	_, err := b.Open(ctx, "a/none")
	Equal(t, "a missing object", errors.Is(err, fs.ErrNotExist), true)
	OK(t, b.Delete(ctx, "a/none"))

	for _, key := range []string{"a/z", "a/b/c d+é", "a/b.x", "ab/c"} {
		put(t, b, key, "old")
	}
	put(t, b, "a/z", "new")
	Equal(t, "replaced", string(Must(s.read(ctx, "a/z"))(t)), "new")
	Equal(t, "listing", keysUnder(t, b, "a"), []string{"a/b.x", "a/b/c d+é", "a/z"})
	Equal(t, "an empty listing", keysUnder(t, b, "none"), nil)

	Equal(t, "a short write fails", b.Put(ctx, "a/z", strings.NewReader("cut"), 10) != nil, true)
	Equal(t, "and changes nothing", string(Must(s.read(ctx, "a/z"))(t)), "new")
	Refused(t, b.Create(ctx, "../escape", nil), "not a name within the store")

	var winners atomic.Int32
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			if err := b.Create(ctx, "once", []byte{byte(i)}); err == nil {
				winners.Add(1)
			} else if !errors.Is(err, fs.ErrExist) {
				t.Error(err)
			}
		})
	}
	all.Wait()
	Equal(t, "creators that won", winners.Load(), 1)
}

func TestFolderConforms(t *testing.T) {
	conforms(t, Folder(filepath.Join(t.TempDir(), "new", "store")))
}

func newStore(t *testing.T) *Store { return Must(Open(t.TempDir()))(t) }

func outputs(t *testing.T, content string) string {
	dir := t.TempDir()
	Write(t, dir, "a.txt", content)
	Write(t, dir, "deep/b.txt", content)
	return dir
}

// failing fails its nth write.
type failing struct {
	Bucket
	left atomic.Int32
}

var errFull = errors.New("the disk is full")

func (f *failing) Put(ctx context.Context, key string, content io.ReadSeeker, size int64) error {
	if f.left.Add(-1) == 0 {
		return errFull
	}
	return f.Bucket.Put(ctx, key, content, size)
}

func (f *failing) Create(ctx context.Context, key string, content []byte) error {
	if f.left.Add(-1) == 0 {
		return errFull
	}
	return f.Bucket.Create(ctx, key, content)
}

func TestAnArtifactExistsOnlyOnceAllOfItDoes(t *testing.T) {
	for nth := range int32(3) {
		s := newStore(t)
		bucket := &failing{Bucket: s.Bucket}
		bucket.left.Store(nth + 1)
		s.Bucket = bucket
		_, err := s.Commit(t.Context(), Manifest{Address: "x"}, outputs(t, "one"))
		Refused(t, err, "full")
		Equal(t, "artifact", Must(s.Lookup(t.Context(), "x"))(t), nil)
	}
}

func TestTheFirstCommitStands(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	first := Must(s.Commit(ctx, Manifest{Address: "x"}, outputs(t, "one")))(t)
	second := Must(s.Commit(ctx, Manifest{Address: "x"}, outputs(t, "two")))(t)
	Equal(t, "content", second.Content(), first.Content())
	Equal(t, "file", string(Read(t, Must(s.Fetch(ctx, second))(t), "deep/b.txt")), "one")
	Equal(t, "objects", len(keysUnder(t, s, "artifacts")), 3)

	other := Must(s.Commit(ctx, Manifest{Address: "y"}, outputs(t, "two")))(t)
	Equal(t, "other inputs give another address", Address("k", map[string]*Manifest{"in": first}) != Address("k", map[string]*Manifest{"in": other}), true)
}

func TestDamageIsNoticed(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	m := Must(s.Commit(ctx, Manifest{Address: "x"}, outputs(t, "one")))(t)
	put(t, s, m.folder()+"/a.txt", "two")
	_, err := s.Fetch(ctx, m)
	Refused(t, err, "a.txt", "damaged")

	OK(t, os.Remove(filepath.Join(s.Where(m), "a.txt")))
	_, err = s.Lookup(ctx, "x")
	Equal(t, "a missing file is damage", errors.Is(err, ErrDamaged), true)

	put(t, s, manifestKey("x"), `{"format": 99}`)
	_, err = s.Lookup(ctx, "x")
	Refused(t, err, "upgrade")
	Equal(t, "a newer format is not damage", errors.Is(err, ErrDamaged), false)
}

func TestTheHighestWholeCheckpointIsResumed(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	for _, step := range []int{9, 10, 200, 8} { // the last is from a stale attempt
		OK(t, s.SaveCheckpoint(ctx, "x", Checkpoint{step, time.Duration(step) * time.Second, bytes.Repeat([]byte{1}, step)}))
	}
	load := func() int {
		c := Must(s.LoadCheckpoint(ctx, "x"))(t)
		Equal(t, "size and time", []int{len(c.Data), int(c.Worked.Seconds())}, []int{c.Step, c.Step})
		return c.Step
	}
	Equal(t, "step", load(), 200)
	kept := keysUnder(t, s, "checkpoints")
	Equal(t, "kept", len(kept), 2)
	put(t, s, kept[1], "damaged")
	Equal(t, "step after damage", load(), 10)
}
