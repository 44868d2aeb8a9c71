package store

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// shelf is a store whose addresses, and whose plans' needs, a test gives as words.
type shelf struct {
	*testing.T
	*Store
	words map[string]string
	needs map[string]Needs
}

func newShelf(t *testing.T) *shelf {
	s := &shelf{t, newStore(t), map[string]string{}, map[string]Needs{}}
	OK(t, s.Probe(t.Context()))
	return s
}

func (s *shelf) at(word string) string {
	s.words[at(word)] = word
	return at(word)
}

func (s *shelf) commit(word string, inputs ...string) *Manifest {
	m := Manifest{Address: s.at(word), Step: word, Inputs: map[string]string{}}
	for _, input := range inputs {
		m.Inputs[input] = s.at(input)
	}
	return Must(s.Commit(s.Context(), m, outputs(s.T, word)))(s)
}

func (s *shelf) checkpoint(word string) {
	OK(s, s.SaveCheckpoint(s.Context(), s.at(word), Checkpoint{Step: 1, Data: []byte("state")}))
}

func (s *shelf) run(name, plan, state string, uses ...string) {
	var needs Needs
	for _, word := range uses {
		needs.Addresses = append(needs.Addresses, s.at(word))
	}
	s.needs[s.at(plan)] = needs
	run := Run{ID: name + "-00000000", Plan: s.at(plan), State: state, Submitted: time.Now()}
	s.words[run.ID] = name
	OK(s, s.SavePlan(s.Context(), run.Plan, struct{}{}))
	OK(s, s.SaveRun(s.Context(), run))
	OK(s, s.SaveLog(s.Context(), run.ID, Log{Key: at("key")}))
}

// age makes all that the store holds two days old.
func (s *shelf) age() {
	OK(s, filepath.WalkDir(s.Location, func(path string, _ fs.DirEntry, _ error) error {
		return os.Chtimes(path, time.Time{}, time.Now().Add(-48*time.Hour))
	}))
}

func (s *shelf) rule() GC {
	needs := func(_ context.Context, plan, _ string) (Needs, error) { return s.needs[plan], nil }
	return GC{Since: time.Now().Add(-24 * time.Hour), Needs: needs}
}

// collect runs a gc that keeps a day, and returns what it deleted, in order.
func (s *shelf) collect() (deleted []string) {
	for _, g := range Must(s.Collect(s.Context(), s.rule()))(s) {
		deleted = append(deleted, g.Kind+" "+s.words[g.ID])
	}
	return deleted
}

func TestGarbageIsWhatNothingNeeds(t *testing.T) {
	s := newShelf(t)
	s.commit("base")
	s.commit("named", "base")
	s.commit("unused", "base")
	s.commit("after unused", "unused")
	s.commit("parent")
	OK(t, s.SetName(t.Context(), "best", at("named"), false))
	for _, word := range []string{"named", "unused", "abandoned", "leased"} {
		s.checkpoint(word)
	}
	put(t, s, "artifacts/"+at("named")+"/LOSTTHERACE2/a.txt", "")
	s.age()
	s.commit("recent", "parent")
	Must(s.Acquire(t.Context(), at("leased"), Holder{}, time.Minute, nil))(t)

	Equal(t, "the plan", len(Must(s.FindGarbage(t.Context(), s.rule()))(t)), 4)
	Equal(t, "garbage", s.collect(), []string{"artifact after unused", "artifact unused", "unfinished training abandoned", "leftover named"})
	Equal(t, "artifacts", len(Must(s.Addresses(t.Context()))(t)), 4)
	Equal(t, "checkpoints", len(keysUnder(t, s, checkpointFolder)), 2)
	OK(t, s.Verify(t.Context(), at("named"), false))
}

func TestGCKeepsWhatRunsUseAndForgetsOldRuns(t *testing.T) {
	s := newShelf(t)
	for _, word := range []string{"reused", "input", "of old", "of killed", "of requeued", "model"} {
		s.commit(word)
	}
	OK(t, s.SetName(t.Context(), "best", at("model"), false))
	s.run("old", "old plan", Done, "of old")
	s.run("maker", "maker's plan", Done, "model")
	s.run("killed", "killed plan", Running, "of killed")
	s.run("first-job", "requeued plan", Interrupted, "of requeued")
	s.run("second-job", "requeued plan", Done, "of requeued")
	s.age()
	s.run("today", "today's plan", Done, "reused")
	s.run("cancelled", "cancelled plan", Cancelled, "input", "training")
	s.checkpoint("training")

	Equal(t, "garbage", slices.Sorted(slices.Values(s.collect())), []string{
		"artifact of old", "artifact of requeued", "plan old plan", "plan requeued plan", "run first-job", "run old", "run second-job",
	})
	Equal(t, "logs", len(keysUnder(t, s, logFolder)), 4)
}

func TestGCLeavesTheStartOfALongUpload(t *testing.T) {
	s := newShelf(t)
	for _, word := range []string{"leased", "held", "still going", "dead"} {
		put(t, s, "artifacts/"+s.at(word)+"/ANATTEMPT234/first", "")
	}
	s.age()
	Must(s.Acquire(t.Context(), at("leased"), Holder{}, time.Minute, nil))(t)
	defer Must(s.holdAddresses(t.Context(), []string{at("held")}))(t)()
	put(t, s, "artifacts/"+at("still going")+"/ANATTEMPT234/second", "")
	gc := s.rule()
	gc.Since = time.Now()
	deleted := Must(s.Collect(t.Context(), gc))(t)
	Equal(t, "garbage", []any{len(deleted), deleted[0].ID}, []any{1, at("dead")})
}

func TestGCTouchesOnlyAStoreAndOnlyItsOwnNames(t *testing.T) {
	s := &shelf{T: t, Store: newStore(t), words: map[string]string{}}
	theirs := []string{
		"inputs/run01.xtc", "checkpoints/prod/state.cpt", "artifacts/paper/figure.png", "kept/notes.txt", "pending/draft.tex",
		"runs/2024.json", "logs/md.log", "plans/next.json", "artifacts/" + at("old") + "/notes.txt", "checkpoints/" + at("old") + "/mine",
	}
	for _, key := range theirs {
		Write(t, s.Location, key, "precious")
	}
	s.age()
	_, err := s.Collect(t.Context(), s.rule())
	Refused(t, err, "not a store")
	_, err = s.read(t.Context(), markerKey)
	Equal(t, "it is not marked", missing(err), true)

	s.commit("old") // which makes it a store from before there were markers
	for step := range 4 {
		OK(t, s.SaveCheckpoint(t.Context(), at("old"), Checkpoint{Step: step, Data: []byte("state")}))
	}
	put(t, s, pendingFolder+"/"+rand.Text(), "")
	s.age()
	Equal(t, "garbage", s.collect(), []string{"artifact old", "leftover "})
	Must(s.read(t.Context(), markerKey))(t)
	for _, key := range theirs {
		Equal(t, key, string(Read(t, s.Location, key)), "precious")
	}
}

func TestVerifyDropsOnlyWhatIsDamagedAndGCStillKeepsWhatIsNamed(t *testing.T) {
	s, ctx := newShelf(t), t.Context()
	s.commit("base")
	m := s.commit("named", "base")
	s.checkpoint("named")
	OK(t, s.SetName(ctx, "best", m.Address, false))
	put(t, s, keysUnder(t, s, checkpointFolder)[0], "rotten")
	Refused(t, s.Verify(ctx, m.Address, true), "checkpoints/", "damaged")
	Equal(t, "the artifact", Must(s.Find(ctx, "best"))(t).Content(), m.Content())
	OK(t, s.Verify(ctx, m.Address, false))

	put(t, s, m.folder()+"/a.txt", "rotten")
	Refused(t, s.Verify(ctx, m.Address, true), "damaged")
	s.age()
	Equal(t, "garbage", s.collect(), nil)
	Equal(t, "its intact file", string(Read(t, s.Where(m), "deep/b.txt")), "named")

	put(t, s, nameKey("best"), "")
	_, err := s.Collect(ctx, s.rule())
	Refused(t, err, "unname best")
	OK(t, s.RemoveName(ctx, "best"))
	Equal(t, "garbage without the name", s.collect(), []string{"artifact named", "artifact base"})
}

// interrupted is a bucket that calls a function before its first deletion of an artifact.
type interrupted struct {
	Bucket
	before func()
}

func (d *interrupted) Delete(ctx context.Context, key string) error {
	if before := d.before; before != nil && strings.HasPrefix(key, artifactFolder) {
		d.before = nil
		before()
	}
	return d.Bucket.Delete(ctx, key)
}

func TestANameThatComesTooLateForAGCIsRefused(t *testing.T) {
	s := newShelf(t)
	s.commit("old")
	s.age()
	other, named := Must(Open(s.Location, Options{}))(t), make(chan error, 1)
	s.Bucket = &interrupted{s.Bucket, func() {
		go func() { named <- other.SetName(t.Context(), "best", at("old"), false) }()
		time.Sleep(200 * time.Millisecond) // time enough to write the name, if nothing stops that
	}}
	s.collect()
	Refused(t, <-named, "no longer in")
	Equal(t, "names", len(Must(s.Names(t.Context()))(t)), 0)
}

func TestACopyLeavesFilesBehindAndKeepsTheLineage(t *testing.T) {
	s, to, ctx := newShelf(t), newShelf(t), t.Context()
	s.commit("frames")
	s.commit("weights", "frames")
	s.commit("latents", "frames", "weights")
	s.commit("model", "latents")
	s.checkpoint("frames")
	OK(t, s.SetName(ctx, "best", at("model"), false))
	Must(s.CopyTo(ctx, to.Store, at("model"), func(m *Manifest) bool { return m.Step == "weights" }))(t)
	absent := func() (steps []string) {
		lineage := Must(to.Lineage(ctx, Must(to.Find(ctx, "best"))(t).Address))(t)
		Equal(t, "the lineage", len(lineage), 4)
		for _, m := range lineage {
			if m.Absent {
				steps = append(steps, m.Step)
			}
		}
		return steps
	}
	to.age()
	Equal(t, "garbage", to.collect(), nil)
	Equal(t, "absent", absent(), []string{"frames", "latents"})
	Equal(t, "of the frames", keysUnder(t, to, artifactFolder+"/"+at("frames")), []string{lineageKey(at("frames"))})
	Equal(t, "checkpoints", keysUnder(t, to, checkpointFolder), nil)

	Must(s.CopyTo(ctx, to.Store, at("model"), func(*Manifest) bool { return true }))(t)
	Equal(t, "absent after a whole copy", absent(), nil)
}

func TestAnEarlierCheckpointNeverPassesForTheFinalOne(t *testing.T) {
	s := newShelf(t)
	for step := range 2 {
		OK(t, s.SaveCheckpoint(t.Context(), at("x"), Checkpoint{Step: step, Data: []byte("state")}))
	}
	put(t, s, keysUnder(t, s, checkpointFolder)[1], "rotten")
	_, err := s.FinalCheckpoint(t.Context(), at("x"))
	Equal(t, "it is damaged", errors.Is(err, ErrDamaged), true)
}
