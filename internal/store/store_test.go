package store

import (
	"bytes"
	"cmp"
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
func conforms(t *testing.T, s *Store) {
	b, ctx := s.Bucket, t.Context()
	OK(t, s.Probe(ctx))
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

	large := bytes.Repeat([]byte("0123456789abcdef"), 1<<20+7) // past the size at which S3 uploads come in parts
	OK(t, s.write(ctx, "large", large))
	Equal(t, "a large object", bytes.Equal(Must(s.read(ctx, "large"))(t), large), true)

	for name, check := range map[string]func(*testing.T, *Store){
		"the first commit stands": firstCommitStands, "damage is noticed": damageIsNoticed,
		"the highest whole checkpoint is resumed": highestCheckpointIsResumed, "a lease has one holder": leaseHasOneHolder,
	} {
		t.Run(name, func(t *testing.T) { check(t, s) })
	}
}

func TestFolderConforms(t *testing.T) {
	conforms(t, Must(Open(filepath.Join(t.TempDir(), "new", "store"), Options{}))(t))
}

func newStore(t *testing.T) *Store { return Must(Open(t.TempDir(), Options{}))(t) }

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

func firstCommitStands(t *testing.T, s *Store) {
	ctx := t.Context()
	first := Must(s.Commit(ctx, Manifest{Address: "x"}, outputs(t, "one")))(t)
	second := Must(s.Commit(ctx, Manifest{Address: "x"}, outputs(t, "two")))(t)
	Equal(t, "content", second.Content(), first.Content())
	Equal(t, "file", string(Read(t, Must(s.Fetch(ctx, second))(t).Dir, "deep/b.txt")), "one")
	Equal(t, "objects", len(keysUnder(t, s, "artifacts/x")), 3)

	other := Must(s.Commit(ctx, Manifest{Address: "y"}, outputs(t, "two")))(t)
	Equal(t, "other inputs give another address", Address("k", map[string]*Manifest{"in": first}) != Address("k", map[string]*Manifest{"in": other}), true)
}

func damageIsNoticed(t *testing.T, s *Store) {
	ctx := t.Context()
	m := Must(s.Commit(ctx, Manifest{Address: "d"}, outputs(t, "one")))(t)
	OK(t, s.Verify(ctx, "d"))
	put(t, s, m.folder()+"/a.txt", "two")
	_, err := s.Fetch(ctx, m)
	Refused(t, err, "a.txt", "damaged")
	Refused(t, s.Verify(ctx, "d"), "a.txt", "damaged")

	OK(t, s.Delete(ctx, m.folder()+"/a.txt"))
	_, err = s.Lookup(ctx, "d")
	Equal(t, "a missing file is damage", errors.Is(err, ErrDamaged), true)

	put(t, s, manifestKey("d"), `{"format": 1, "address": "d", "attempt": "a", "files": [{"name": "../../../../outside"}]}`)
	_, err = s.Lookup(ctx, "d")
	Refused(t, err, "outside its folder")

	put(t, s, manifestKey("d"), `{"format": 99}`)
	_, err = s.Lookup(ctx, "d")
	Refused(t, err, "upgrade")
	Equal(t, "a newer format is not damage", errors.Is(err, ErrDamaged), false)
}

func leaseHasOneHolder(t *testing.T, s *Store) {
	ctx, alive, dead := t.Context(), func(Holder) bool { return false }, func(Holder) bool { return true }
	first := Must(s.Acquire(ctx, "x", Holder{Run: "first"}, alive))(t)
	_, err := s.Acquire(ctx, "x", Holder{}, alive)
	Refused(t, err, "another run", "first")
	OK(t, first.Renew(ctx))

	second := Must(s.Acquire(ctx, "x", Holder{Run: "second"}, dead))(t)
	Equal(t, "the first has lost it", first.Renew(ctx), ErrLeased)
	first.Release(ctx)
	OK(t, second.Renew(ctx))
	second.Release(ctx)
	Equal(t, "left behind", keysUnder(t, s, leaseFolder), nil)

	OK(t, s.writeRecord(ctx, first.key(0), Lease{Expires: time.Now()}))
	Must(s.Acquire(ctx, "x", Holder{}, alive))(t).Release(ctx)
}

func highestCheckpointIsResumed(t *testing.T, s *Store) {
	ctx := t.Context()
	for _, step := range []int{9, 10, 200, 8} { // the last is from a stale attempt
		OK(t, s.SaveCheckpoint(ctx, "c", Checkpoint{step, time.Duration(step) * time.Second, bytes.Repeat([]byte{1}, step)}))
	}
	load := func() int {
		c := Must(s.LoadCheckpoint(ctx, "c"))(t)
		Equal(t, "size and time", []int{len(c.Data), int(c.Worked.Seconds())}, []int{c.Step, c.Step})
		return c.Step
	}
	Equal(t, "step", load(), 200)
	kept := keysUnder(t, s, "checkpoints")
	Equal(t, "kept", len(kept), 2)
	put(t, s, kept[1], "damaged")
	Equal(t, "step after damage", load(), 10)
}

func TestGarbageIsWhatNothingNeeds(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	for address, input := range map[string]string{"base": "", "named": "base", "used": "", "unused": "base", "parent": "", "recent": "parent"} {
		Must(s.Commit(ctx, Manifest{Address: address, Inputs: map[string]string{"in": cmp.Or(input, "gone")}}, outputs(t, address)))(t)
	}
	OK(t, s.SetName(ctx, "best", "named", false))
	for _, address := range []string{"named", "unused", "abandoned", "leased"} {
		OK(t, s.SaveCheckpoint(ctx, address, Checkpoint{Step: 1, Data: []byte("state")}))
	}
	put(t, s, "artifacts/named/lost-race/a.txt", "")
	OK(t, filepath.WalkDir(s.Location, func(path string, _ fs.DirEntry, _ error) error {
		if strings.Contains(path, "recent") {
			return nil
		}
		return os.Chtimes(path, time.Time{}, time.Now().Add(-48*time.Hour))
	}))
	put(t, s, "artifacts/committing/attempt/a.txt", "")
	Must(s.Acquire(ctx, "leased", Holder{}, nil))(t)

	var found []string
	for _, g := range Must(s.FindGarbage(ctx, InUse{"used": true}, time.Now().Add(-24*time.Hour)))(t) {
		found = append(found, g.Kind+" "+g.ID)
		OK(t, s.Collect(ctx, g))
	}
	Equal(t, "garbage", found, []string{"artifact unused", "leftover named", "unfinished training abandoned"})
	Equal(t, "artifacts", Must(s.Addresses(ctx))(t), []string{"base", "named", "parent", "recent", "used"})
	Equal(t, "checkpoints", len(keysUnder(t, s, "checkpoints")), 2)
	OK(t, s.Verify(ctx, "named"))
}

func TestHiddenFilesAreNoRecords(t *testing.T) {
	s := newStore(t)
	OK(t, s.SaveRun(t.Context(), Run{ID: "a"}))
	put(t, s, "runs/.DS_Store", "\x00")
	put(t, s, "runs/._a.json", "\x00")
	Equal(t, "runs", Must(s.Runs(t.Context()))(t), []Run{{Format: FormatVersion, ID: "a"}})
}

func TestCopyingFromANewerStoreIsNoDamage(t *testing.T) {
	s := newStore(t)
	put(t, s, manifestKey("x"), `{"format": 99}`)
	_, err := s.CopyTo(t.Context(), newStore(t), "x")
	Refused(t, err, "upgrade")
	Equal(t, "it counts as damage", errors.Is(err, ErrDamaged), false)
}
