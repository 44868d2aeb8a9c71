package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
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

// at returns an address, or any other digest, for a word.
func at(word string) string { return Digest([]byte(word)) }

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
		_, err := s.Commit(t.Context(), Manifest{Address: at("x")}, outputs(t, "one"))
		Refused(t, err, "full")
		Equal(t, "artifact", Must(s.Lookup(t.Context(), at("x")))(t), nil)
	}
}

func firstCommitStands(t *testing.T, s *Store) {
	ctx := t.Context()
	first := Must(s.Commit(ctx, Manifest{Address: at("x")}, outputs(t, "one")))(t)
	second := Must(s.Commit(ctx, Manifest{Address: at("x")}, outputs(t, "two")))(t)
	Equal(t, "content", second.Content(), first.Content())
	Equal(t, "file", string(Read(t, Must(s.Fetch(ctx, second))(t).Dir, "deep/b.txt")), "one")
	Equal(t, "objects", len(keysUnder(t, s, "artifacts/"+at("x"))), 3)

	other := Must(s.Commit(ctx, Manifest{Address: at("y")}, outputs(t, "two")))(t)
	Equal(t, "other inputs give another address", Address("k", map[string]*Manifest{"in": first}) != Address("k", map[string]*Manifest{"in": other}), true)
}

func damageIsNoticed(t *testing.T, s *Store) {
	ctx := t.Context()
	m := Must(s.Commit(ctx, Manifest{Address: at("d")}, outputs(t, "one")))(t)
	OK(t, s.Verify(ctx, at("d"), false))
	put(t, s, m.folder()+"/a.txt", "two")
	_, err := s.Fetch(ctx, m)
	Refused(t, err, "a.txt", "damaged")
	Refused(t, s.Verify(ctx, at("d"), false), "a.txt", "damaged")

	OK(t, s.Delete(ctx, m.folder()+"/a.txt"))
	_, err = s.Lookup(ctx, at("d"))
	Equal(t, "a missing file is damage", errors.Is(err, ErrDamaged), true)

	put(t, s, manifestKey(at("d")), `{"format": 1, "address": "`+at("d")+`", "attempt": "a", "files": [{"name": "../../../../outside"}]}`)
	_, err = s.Lookup(ctx, at("d"))
	Refused(t, err, "outside its folder")

	put(t, s, manifestKey(at("d")), `{"format": 99}`)
	_, err = s.Lookup(ctx, at("d"))
	Refused(t, err, "upgrade")
	Equal(t, "a newer format is not damage", errors.Is(err, ErrDamaged), false)
}

func leaseHasOneHolder(t *testing.T, s *Store) {
	ctx := t.Context()
	acquire := func(run string, takeOver bool) (*Lease, error) {
		return s.Acquire(ctx, at("x"), Holder{Run: run}, time.Minute, func(last Lease) (Holder, error) {
			if !takeOver {
				return Holder{}, fmt.Errorf("%w: %s", ErrLeased, last.Holder.Run)
			}
			return Holder{Run: run, Deaths: last.Holder.Deaths + 1}, nil
		})
	}
	first := Must(acquire("first", false))(t)
	_, err := acquire("early", false)
	Refused(t, err, "another worker", "first")
	OK(t, first.Renew(ctx))

	Must(acquire("second", true))(t)
	third := Must(acquire("third", true))(t)
	Equal(t, "what it knows of those before", third.Holder.Deaths, 2)
	Equal(t, "the first has lost it", first.Renew(ctx), ErrLeased)
	first.Release(ctx)
	OK(t, third.Renew(ctx))
	third.Release(ctx)
	Equal(t, "left behind", keysUnder(t, s, leaseFolder), nil)
}

func highestCheckpointIsResumed(t *testing.T, s *Store) {
	ctx := t.Context()
	for _, step := range []int{9, 10, 200, 8} { // the last is from a stale attempt
		OK(t, s.SaveCheckpoint(ctx, at("c"), Checkpoint{Step: step, Worked: time.Duration(step) * time.Second, Data: bytes.Repeat([]byte{1}, step)}))
	}
	load := func() int {
		c := Must(s.LoadCheckpoint(ctx, at("c")))(t)
		Equal(t, "size and time", []int{len(c.Data), int(c.Worked.Seconds())}, []int{c.Step, c.Step})
		return c.Step
	}
	Equal(t, "step", load(), 200)
	kept := keysUnder(t, s, "checkpoints")
	Equal(t, "kept", len(kept), 2)
	put(t, s, kept[1], "damaged")
	Equal(t, "step after damage", load(), 10)
}

func TestADamagedRecordHidesNoOther(t *testing.T) {
	s := newStore(t)
	var warnings []string
	s.Warn = func(message string) { warnings = append(warnings, message) }
	OK(t, s.SaveRun(t.Context(), Run{ID: "a-00000000"}))
	for _, name := range []string{".DS_Store", "._a-00000000.json", "notes.json", "b-00000000.json"} {
		put(t, s, "runs/"+name, "")
	}
	Equal(t, "runs", Must(s.Runs(t.Context()))(t), []Run{{Format: FormatVersion, ID: "a-00000000"}})
	Equal(t, "warnings", len(warnings), 1)
	Mentions(t, warnings[0], "b-00000000.json", "damaged")
}

func TestAFolderOfAGroupStaysTheGroupsUnderAnyUmask(t *testing.T) {
	dir := t.TempDir()
	OK(t, os.Chmod(dir, fs.ModeSetgid|0o770))
	defer syscall.Umask(syscall.Umask(0o077))
	s := Must(Open(filepath.Join(dir, "store"), Options{}))(t)
	Must(s.Commit(t.Context(), Manifest{Address: at("x")}, outputs(t, "one")))(t)
	OK(t, filepath.WalkDir(s.Location, func(path string, entry fs.DirEntry, err error) error {
		wanted := fs.FileMode(0o040)
		if entry.IsDir() {
			wanted = 0o070
		}
		Equal(t, "the group's rights to "+path, Must(entry.Info())(t).Mode()&0o070, wanted)
		return err
	}))
}

func TestTheCacheEvictsOnlyItsOwnFolders(t *testing.T) {
	c := cache{dir: t.TempDir()}
	own, foreign := Write(t, c.dir, at("x")+"/a", "1"), Write(t, c.dir, "thesis/a", "1")
	OK(t, c.trim("", 0))
	_, err := os.Stat(own)
	Equal(t, "its own is gone", missing(err), true)
	Equal(t, "the user's", string(Read(t, foreign)), "1")
}

func TestCopyingFromANewerStoreIsNoDamage(t *testing.T) {
	s := newStore(t)
	put(t, s, manifestKey(at("x")), `{"format": 99}`)
	_, err := s.CopyTo(t.Context(), newStore(t), at("x"), nil)
	Refused(t, err, "upgrade")
	Equal(t, "it counts as damage", errors.Is(err, ErrDamaged), false)
}
