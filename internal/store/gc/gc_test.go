package gc_test

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/store/artifacts"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/bucket/buckettest"
	"github.com/ldfpg/ldfpg/internal/store/gc"
	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/objects"
	"github.com/ldfpg/ldfpg/internal/store/internal/storetest"
	"github.com/ldfpg/ldfpg/internal/store/leases"
	"github.com/ldfpg/ldfpg/internal/store/records"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// shelf is a store whose addresses, and whose plans' needs, a test gives as words.
type shelf struct {
	*store.Store
	t *testing.T
	// words has the word for each address, plan and run.
	words map[string]string
	needs map[string]gc.Needs
}

func shelfIn(t *testing.T, s *store.Store) *shelf {
	return &shelf{Store: s, t: t, words: map[string]string{}, needs: map[string]gc.Needs{}}
}

// newShelf returns a shelf that is marked as a store.
func newShelf(t *testing.T) *shelf {
	s := shelfIn(t, storetest.InFolder(t))
	OK(t, s.Probe(t.Context()))
	return s
}

func (s *shelf) at(word string) string {
	s.words[storetest.At(word)] = word
	return storetest.At(word)
}

func (s *shelf) commit(word string, inputs ...string) *artifacts.Manifest {
	s.at(word)
	return storetest.Commit(s.t, s.Store, word, inputs...)
}

func (s *shelf) checkpoint(word string) {
	s.at(word)
	storetest.SaveCheckpoint(s.t, s.Store, word, 1)
}

func (s *shelf) nameBest(word string) {
	OK(s.t, s.Names.Set(s.t.Context(), "best", s.at(word), false))
}

func (s *shelf) lease(word string) {
	Must(s.Leases.Acquire(s.t.Context(), s.at(word), leases.Holder{}, time.Minute, nil))(s.t)
}

// run stores a run with a log, and its plan, which uses the artifacts of some words.
func (s *shelf) run(name, plan, state string, uses ...string) {
	var needs gc.Needs
	for _, word := range uses {
		needs.Addresses = append(needs.Addresses, s.at(word))
	}
	run := records.Run{ID: name + "-00000000", Plan: s.at(plan), State: state, Submitted: time.Now()}
	s.needs[run.Plan] = needs
	s.words[run.ID] = name

	ctx := s.t.Context()
	OK(s.t, s.Plans.Save(ctx, run.Plan, struct{}{}))
	OK(s.t, s.RunWriter.Save(ctx, run))
	OK(s.t, s.Logs.Save(ctx, run.ID, records.Log{Key: storetest.At("key")}))
}

func (s *shelf) put(key, content string) { buckettest.Put(s.t, s.Bucket(), key, content) }

func (s *shelf) keys(folder string) []string { return buckettest.Keys(s.t, s.Bucket(), folder) }

func (s *shelf) age() { storetest.Age(s.t, s.Store) }

// keepADay returns the rule that keeps what is less than a day old.
func (s *shelf) keepADay() gc.Rule {
	needs := func(_ context.Context, plan, _ string) (gc.Needs, error) { return s.needs[plan], nil }
	return gc.Rule{Since: time.Now().Add(-24 * time.Hour), Needs: needs}
}

// inWords returns the kind and the word of each group of garbage.
func (s *shelf) inWords(garbage []gc.Garbage) []string {
	var described []string
	for _, group := range garbage {
		described = append(described, group.Kind+" "+s.words[group.ID])
	}
	return described
}

// collect runs a gc that keeps a day, and returns what it deleted, in order.
func (s *shelf) collect() []string {
	return s.inWords(Must(s.GC.Collect(s.t.Context(), s.keepADay()))(s.t))
}

func TestGarbageIsWhatNothingNeeds(t *testing.T) {
	s := newShelf(t)
	s.commit("base")
	s.commit("named", "base")
	s.commit("unused", "base")
	s.commit("after unused", "unused")
	s.commit("parent")
	s.nameBest("named")
	for _, word := range []string{"named", "unused", "abandoned", "leased"} {
		s.checkpoint(word)
	}
	s.put(layout.AttemptFolder(s.at("named"), "LOSTTHERACE2")+"/a.txt", "")
	s.age()
	s.commit("recent", "parent")
	s.lease("leased")

	want := []string{
		"artifact after unused",
		"artifact unused",
		"unfinished training abandoned",
		"leftover named",
	}
	found := Must(s.GC.Find(t.Context(), s.keepADay()))(t)
	storetest.Same(t, "what is found", s.inWords(found), want)
	storetest.Same(t, "what is deleted", s.collect(), want)

	left := Must(s.Artifacts.Addresses(t.Context()))(t)
	Equal(t, "artifacts", len(left), 4)
	Equal(t, "checkpoints", len(s.keys(layout.Checkpoints)), 2)
	OK(t, s.Verify(t.Context(), s.at("named"), false))
}

func TestGCKeepsWhatRunsUseAndForgetsOldRuns(t *testing.T) {
	s := newShelf(t)
	for _, word := range []string{"reused", "input", "of old", "of killed", "of requeued", "model"} {
		s.commit(word)
	}
	s.nameBest("model")
	s.run("old", "old plan", records.Done, "of old")
	s.run("maker", "maker's plan", records.Done, "model")
	s.run("killed", "killed plan", records.Running, "of killed")
	s.run("first-job", "requeued plan", records.Interrupted, "of requeued")
	s.run("second-job", "requeued plan", records.Done, "of requeued")
	s.age()
	s.run("today", "today's plan", records.Done, "reused")
	s.run("cancelled", "cancelled plan", records.Cancelled, "input", "training")
	s.checkpoint("training")

	deleted := s.collect()
	slices.Sort(deleted)
	storetest.Same(t, "the garbage", deleted, []string{
		"artifact of old", "artifact of requeued",
		"plan old plan", "plan requeued plan",
		"run first-job", "run old", "run second-job",
	})
	Equal(t, "logs", len(s.keys(layout.Logs)), 4)
}

func TestGCKeepsWhatARunMadeFromAnArtifactThatIsLost(t *testing.T) {
	s := newShelf(t)
	lost := s.commit("lost").Address
	s.commit("child", "lost")
	s.commit("unrelated")
	s.checkpoint("training")
	OK(t, s.Artifacts.Forget(t.Context(), lost))
	s.run("killed", "plan", records.Running)
	s.needs[s.at("plan")] = gc.Needs{Addresses: []string{lost}, Missing: []string{lost}}
	s.age()
	storetest.Same(t, "the garbage", s.collect(), []string{"artifact unrelated"})
}

func TestGCLeavesTheStartOfALongUpload(t *testing.T) {
	s := newShelf(t)
	attemptAt := func(word string) string { return layout.AttemptFolder(s.at(word), "ANATTEMPT234") }
	for _, word := range []string{"leased", "held", "still going", "dead"} {
		s.put(attemptAt(word)+"/first", "")
	}
	s.age()
	s.lease("leased")
	release := Must(s.Holds.Hold(t.Context(), s.at("held")))(t)
	defer release()
	s.put(attemptAt("still going")+"/second", "")

	keepNothing := s.keepADay()
	keepNothing.Since = time.Now()
	deleted := Must(s.GC.Collect(t.Context(), keepNothing))(t)
	storetest.Same(t, "the garbage", s.inWords(deleted), []string{"leftover dead"})
}

func TestGCTouchesOnlyAStoreAndOnlyItsOwnNames(t *testing.T) {
	s := shelfIn(t, storetest.InFolder(t))
	usersFiles := []string{
		"inputs/run01.xtc", "checkpoints/prod/state.cpt", "artifacts/paper/figure.png",
		"kept/notes.txt", "pending/draft.tex", "runs/2024.json", "logs/md.log", "plans/next.json",
		"artifacts/" + s.at("old") + "/notes.txt", "checkpoints/" + s.at("old") + "/mine",
	}
	for _, name := range usersFiles {
		Write(t, s.Location, name, "precious")
	}
	s.age()
	_, err := s.GC.Collect(t.Context(), s.keepADay())
	Refused(t, err, "not a store")
	_, err = bucket.Read(t.Context(), s.Bucket(), layout.MarkerKey)
	Equal(t, "it has no marker", errors.Is(err, fs.ErrNotExist), true)

	s.commit("old") // With a manifest it is a store, though it has no marker.
	for update := range 4 {
		storetest.SaveCheckpoint(t, s.Store, "old", update)
	}
	s.put(layout.Pending+"/"+rand.Text(), "")
	s.age()
	storetest.Same(t, "the garbage", s.collect(), []string{"artifact old", "leftover "})
	Equal(t, "the marker", buckettest.Get(t, s.Bucket(), layout.MarkerKey), `{"format":1}`+"\n")
	for _, name := range usersFiles {
		Equal(t, name, string(Read(t, s.Location, name)), "precious")
	}
}

func TestGCKeepsWhatIsNamedThoughItIsDamaged(t *testing.T) {
	s := newShelf(t)
	s.commit("base")
	m := s.commit("named", "base")
	s.nameBest("named")
	s.put(storetest.KeyOf(m, "a.txt"), "rotten")
	Refused(t, s.Verify(t.Context(), m.Address, true), "damaged")
	s.age()
	storetest.Same(t, "the garbage", s.collect(), nil)
	Equal(t, "its intact file", string(Read(t, s.Artifacts.Where(m), "deep/b.txt")), "named")

	s.put("names/best.json", "")
	_, err := s.GC.Collect(t.Context(), s.keepADay())
	Refused(t, err, "unname best")

	OK(t, s.Names.Remove(t.Context(), "best"))
	want := []string{"artifact named", "artifact base"}
	storetest.Same(t, "the garbage without the name", s.collect(), want)
}

// interrupted is a bucket that calls a function before its first deletion of an artifact.
type interrupted struct {
	bucket.Bucket
	before func()
	once   sync.Once
}

func (b *interrupted) Delete(ctx context.Context, key string) error {
	if layout.FolderOf(key) == layout.Artifacts {
		b.once.Do(b.before)
	}
	return b.Bucket.Delete(ctx, key)
}

func TestANameThatComesTooLateForAGCIsRefused(t *testing.T) {
	namer := newShelf(t)
	old := namer.commit("old")
	namer.age()

	outcome := make(chan error, 1)
	startNaming := func() {
		go func() { outcome <- namer.Names.Set(t.Context(), "best", old.Address, false) }()
		time.Sleep(200 * time.Millisecond) // That is enough to write the name, if nothing stops it.
	}
	interrupt := func(inner bucket.Bucket) bucket.Bucket {
		return &interrupted{Bucket: inner, before: startNaming}
	}
	collector := Must(store.Open(namer.Location, store.Options{Wrap: interrupt}))(t)
	Must(collector.GC.Collect(t.Context(), namer.keepADay()))(t)

	Refused(t, <-outcome, "no longer in")
	buckettest.CheckKeys(t, namer.Bucket(), layout.Names)
}

// unfinishedUploads stands for a bucket that has some.
type unfinishedUploads struct {
	uploads []bucket.Upload
	aborted []string
}

func (u *unfinishedUploads) ListUploads(context.Context) ([]bucket.Upload, error) {
	return u.uploads, nil
}

func (u *unfinishedUploads) AbortUpload(_ context.Context, upload bucket.Upload) error {
	u.aborted = append(u.aborted, upload.ID)
	return nil
}

func (u *unfinishedUploads) add(id, key string, age time.Duration) {
	object := bucket.Object{Key: key, Modified: time.Now().Add(-age)}
	u.uploads = append(u.uploads, bucket.Upload{Object: object, ID: id})
}

func TestGCAbortsOnlyTheProgramsAbandonedUploads(t *testing.T) {
	s := newShelf(t)
	s.lease("leased")
	fileOf := func(word string) string { return layout.AttemptFolder(s.at(word), "ANATTEMPT234") + "/a" }
	var unfinished unfinishedUploads
	unfinished.add("abandoned", fileOf("abandoned"), 2*time.Hour)
	unfinished.add("under way", fileOf("under way"), time.Minute)
	unfinished.add("leased", fileOf("leased"), 2*time.Hour)
	unfinished.add("the user's", "thesis/draft.pdf", 2*time.Hour)

	collector := gc.New(gc.Parts{
		Objects:   &objects.Store{Bucket: s.Bucket()},
		Artifacts: s.Artifacts,
		Names:     s.Names,
		Leases:    s.Leases,
		Holds:     s.Holds,
		Runs:      s.Runs,
		Uploads:   &unfinished,
	})
	Must(collector.Collect(t.Context(), s.keepADay()))(t)
	storetest.Same(t, "the aborted uploads", unfinished.aborted, []string{"abandoned"})
}
