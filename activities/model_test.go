package activities_test

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

const (
	day      = 24 * time.Hour
	keptDays = 14
)

var usersFiles = []string{"inputs/run01.xtc", "checkpoints/prod/state.cpt", "artifacts/paper/figure.png", "runs/notes.json"}

// slowTraining saves a checkpoint, and takes a second more to end.
var slowTraining = define(step.Info{Name: "train", Resumable: true}, func(ctx context.Context, job *step.Job, p params) error {
	if err := job.SaveCheckpoint(context.WithoutCancel(ctx), 1, []byte("state")); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Second):
	}
	return os.WriteFile(job.Path("weights"), []byte(strconv.Itoa(p.Value)), 0o666)
})

// lab is a store that several people use at once, and all that they have been promised.
type lab struct {
	*rig
	promises sync.Mutex
	names    map[string]string    // the address of each
	used     map[string]time.Time // when a run last ended that had each artifact
	begun    map[string]time.Time // and when one ended that left each training unfinished
}

// Each deed draws its choices first, and returns what is then done beside the others.
func (l *lab) run(t *rapid.T) func() {
	values := rapid.SliceOfN(rapid.IntRange(0, 1), 3, 3).Draw(t, "values")
	patience := rapid.SampledFrom([]time.Duration{time.Hour, time.Hour, 2 * time.Second}).Draw(t, "time before it is cancelled")
	return func() {
		s := l.submit(fmt.Sprintf(`steps:
  a: {uses: train, with: {value: %d}}
  b: {uses: train, with: {value: %d}, needs: {x: a}}
  c: {uses: train, with: {value: %d}, needs: {x: b}}`, values[0], values[1], values[2]))
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		ending := s.drive(ctx)
		for _, label := range []string{"a", "b", "c"} {
			place := s.place(label)
			Equal(l, "a run that is done has "+label, place.Artifact != nil || ending != store.Done, true)
			saved := place.Address != "" && Must(l.Store.CheckpointStep(context.Background(), place.Address))(l) > 0
			l.promises.Lock()
			if place.Artifact != nil {
				l.used[place.Address] = time.Now()
			} else if saved {
				l.begun[place.Address] = time.Now()
			}
			l.promises.Unlock()
		}
	}
}

func (l *lab) name(t *rapid.T) func() {
	addresses := Must(l.Store.Addresses(context.Background()))(t)
	choice, name := rapid.IntRange(0, 20).Draw(t, "artifact"), rapid.SampledFrom([]string{"x", "y", "z"}).Draw(t, "name")
	return func() {
		if len(addresses) == 0 {
			return
		}
		address := addresses[choice%len(addresses)]
		if l.Store.SetName(context.Background(), name, address, false) == nil {
			l.promises.Lock()
			defer l.promises.Unlock()
			l.names[name] = address
		}
	}
}

func (l *lab) verify(*rapid.T) func() {
	return func() {
		for _, address := range Must(l.Store.Addresses(context.Background()))(l) {
			if err := l.Store.Verify(context.Background(), address, true); !errors.Is(err, store.ErrDamaged) {
				OK(l, err)
			}
		}
	}
}

func (l *lab) gc(*rapid.T) func() {
	return func() {
		Must(l.Store.Collect(context.Background(), plan.GC(l.Store, time.Now().Add(-keptDays*day))))(l)
	}
}

// rot damages the checkpoints of the artifacts that have been named.
func (l *lab) rot() {
	for _, address := range l.names {
		for _, path := range Must(filepath.Glob(l.dir + "/store/checkpoints/" + address + "/*"))(l) {
			OK(l, os.Remove(path))
			Write(l, path, "", "rotten")
		}
	}
}

func (l *lab) unname(name string) {
	if l.names[name] != "" {
		OK(l, l.Store.RemoveName(context.Background(), name))
		delete(l.names, name)
	}
}

func (l *lab) checkWhole(why, address string) {
	m := Must(l.Store.Lookup(context.Background(), address))(l)
	if m == nil {
		l.Fatalf("%s is lost", why)
	}
	OK(l, Must(l.Store.Fetch(context.Background(), m))(l).Close())
	for _, input := range m.Inputs {
		l.checkWhole("what "+why+" came from", input)
	}
}

func (l *lab) checkPromises() {
	for name, address := range l.names {
		Equal(l, "the name "+name, Must(l.Store.Resolve(context.Background(), name))(l), address)
		l.checkWhole("the artifact "+name, address)
	}
	const recent = keptDays*day - time.Hour
	for address, when := range l.used {
		if time.Since(when) < recent {
			l.checkWhole("what a recent run used", address)
		}
	}
	for address, when := range l.begun {
		if time.Since(when) < recent && l.used[address].Before(when) {
			Equal(l, "the checkpoint of a cancelled run", Must(l.Store.CheckpointStep(context.Background(), address))(l), 1)
		}
	}
	for _, name := range usersFiles {
		Equal(l, name, string(Read(l, l.dir, "store", name)), "precious")
	}
}

// The clock is the test's own. Each call to the store takes a time that follows from a seed, which so decides
// how the deeds of a round interleave.
func TestNothingWantedIsEverLost(t *testing.T) {
	root := t.TempDir()
	Property(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			l := &lab{rig: newRig(t, root, slowTraining), names: map[string]string{}}
			l.used, l.begun = map[string]time.Time{}, map[string]time.Time{}
			defer os.RemoveAll(l.dir)
			for _, name := range usersFiles {
				put := Write(t, l.dir+"/store", name, "precious")
				l.bucket.written.Store(Must(filepath.Rel(l.dir+"/store", put))(t), time.Now())
			}
			seed := rapid.Int64().Draw(t, "seed")
			l.bucket.before = func(string) {
				hash := fnv.New32()
				fmt.Fprint(hash, seed, time.Now().UnixNano())
				time.Sleep(time.Duration(1+hash.Sum32()%20_000) * time.Microsecond)
			}
			deeds := []func(*rapid.T) func(){l.run, l.name, l.verify, l.gc}
			l.run(t)()
			for range rapid.IntRange(1, 4).Draw(t, "rounds") {
				time.Sleep(rapid.SampledFrom([]time.Duration{20 * day, 10 * day, 2 * time.Hour}).Draw(t, "time before the round"))
				if rapid.Bool().Draw(t, "checkpoints rot") {
					l.rot()
				}
				l.unname(rapid.SampledFrom([]string{"", "x", "y"}).Draw(t, "name to remove"))
				var round sync.WaitGroup
				round.Go(l.gc(t))
				for _, deed := range rapid.SliceOfN(rapid.IntRange(0, len(deeds)-1), 1, 3).Draw(t, "deeds") {
					act, delay := deeds[deed](t), rapid.IntRange(0, 800).Draw(t, "milliseconds later")
					round.Go(func() {
						time.Sleep(time.Duration(delay) * time.Millisecond)
						act()
					})
				}
				round.Wait()
				l.checkPromises()
			}

			for name := range l.names {
				l.unname(name)
			}
			time.Sleep(20 * day)
			l.gc(t)()
			Equal(t, "objects once nothing is wanted", len(Must(l.Store.List(context.Background(), "."))(t)), len(usersFiles)+1)
		})
	})
}
