package engine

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

	"github.com/ldfpg/ldfpg/internal/schedule"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/records"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/internal/testkit/rig"
	"github.com/ldfpg/ldfpg/step"
)

const (
	day      = 24 * time.Hour
	keptDays = 14
)

var usersFiles = []string{
	"inputs/run01.xtc", "checkpoints/prod/state.cpt", "artifacts/paper/figure.png", "runs/notes.json",
}

var slowTraining = rig.Define(step.Info{Name: "train", Resumable: true}, trainSlowly)

// trainSlowly saves a checkpoint, and takes a second more to end.
func trainSlowly(ctx context.Context, job *step.Job, p rig.Params) error {
	if err := job.SaveCheckpoint(context.WithoutCancel(ctx), 1, []byte("state")); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Second):
	}
	return os.WriteFile(job.Path("weights"), []byte(strconv.Itoa(p.Value)), 0o666)
}

// lab is a store that several people use at once, and all that they have been promised.
type lab struct {
	*rig.Rig
	promises sync.Mutex
	names    map[string]string    // the address of each
	used     map[string]time.Time // when a run last ended that had each artifact
	begun    map[string]time.Time // and when one ended that left each training unfinished
}

// Each deed draws its choices first, and returns what is then done beside the others.
func (l *lab) run(t *rapid.T) func() {
	values := rapid.SliceOfN(rapid.IntRange(0, 1), 3, 3).Draw(t, "values")
	patiences := []time.Duration{time.Hour, time.Hour, 2 * time.Second}
	patience := rapid.SampledFrom(patiences).Draw(t, "time before it is cancelled")
	return func() {
		s := l.Submit(fmt.Sprintf(`steps:
  a: {uses: train, with: {value: %d}}
  b: {uses: train, with: {value: %d}, needs: {x: a}}
  c: {uses: train, with: {value: %d}, needs: {x: b}}`, values[0], values[1], values[2]))
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		ending := s.Drive(ctx)
		Must(l.Store.Runs.Load(context.Background(), s.Submission.Run))(l)
		for _, label := range []string{"a", "b", "c"} {
			place := s.Place(label)
			Equal(l, "a run that is done has "+label, place.Artifact != nil || ending != records.Done, true)
			saved := place.Address != "" && l.highestUpdate(place.Address) > 0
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

func (l *lab) highestUpdate(address string) int {
	return Must(l.Store.Checkpoints.HighestUpdate(context.Background(), address))(l)
}

func (l *lab) name(t *rapid.T) func() {
	addresses := Must(l.Store.Artifacts.Addresses(context.Background()))(t)
	choice := rapid.IntRange(0, 20).Draw(t, "artifact")
	name := rapid.SampledFrom([]string{"x", "y", "z"}).Draw(t, "name")
	return func() {
		if len(addresses) == 0 {
			return
		}
		address := addresses[choice%len(addresses)]
		if l.Store.Names.Set(context.Background(), name, address, false) == nil {
			l.promises.Lock()
			defer l.promises.Unlock()
			l.names[name] = address
		}
	}
}

func (l *lab) verify(*rapid.T) func() {
	return func() {
		for _, address := range Must(l.Store.Artifacts.Addresses(context.Background()))(l) {
			if err := l.Store.Verify(context.Background(), address, true); !errors.Is(err, bucket.ErrDamaged) {
				OK(l, err)
			}
		}
	}
}

func (l *lab) gc(*rapid.T) func() {
	return func() {
		Must(l.Store.GC.Collect(context.Background(), schedule.GC(l.Store, time.Now().Add(-keptDays*day))))(l)
	}
}

// rot damages the checkpoints of the artifacts that have been named.
func (l *lab) rot() {
	for _, address := range l.names {
		for _, path := range Must(filepath.Glob(l.Dir + "/store/checkpoints/" + address + "/*"))(l) {
			OK(l, os.Remove(path))
			Write(l, path, "", "rotten")
		}
	}
}

func (l *lab) unname(name string) {
	if l.names[name] != "" {
		OK(l, l.Store.Names.Remove(context.Background(), name))
		delete(l.names, name)
	}
}

func (l *lab) checkWhole(why, address string) {
	m := Must(l.Store.Artifacts.Lookup(context.Background(), address))(l)
	if m == nil {
		l.Fatalf("%s is lost", why)
	}
	OK(l, Must(l.Store.Artifacts.Fetch(context.Background(), m))(l).Close())
	for _, input := range m.Inputs {
		l.checkWhole("what "+why+" came from", input)
	}
}

func (l *lab) checkPromises() {
	for name, address := range l.names {
		Equal(l, "the name "+name, Must(l.Store.Names.Resolve(context.Background(), name))(l), address)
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
			Equal(l, "the checkpoint of a cancelled run", l.highestUpdate(address), 1)
		}
	}
	for _, name := range usersFiles {
		Equal(l, name, string(Read(l, l.Dir, "store", name)), "precious")
	}
}

// newLab returns a lab whose store also holds some files of the user's. Each call to the store takes a time that
// follows from a seed, which so decides how the deeds of a round interleave.
func newLab(t *rapid.T, root string) *lab {
	l := &lab{
		Rig:   newRig(t, root, slowTraining),
		names: map[string]string{},
		used:  map[string]time.Time{},
		begun: map[string]time.Time{},
	}
	for _, name := range usersFiles {
		Write(t, l.Dir+"/store", name, "precious")
		l.Bucket.Stamp(name)
	}
	seed := rapid.Int64().Draw(t, "seed")
	l.Bucket.Before = func() {
		hash := fnv.New32()
		fmt.Fprint(hash, seed, time.Now().UnixNano())
		time.Sleep(time.Duration(1+hash.Sum32()%20_000) * time.Microsecond)
	}
	return l
}

// round lets some time pass, and then does a few deeds beside a gc.
func (l *lab) round(t *rapid.T) {
	pauses := []time.Duration{20 * day, 10 * day, 2 * time.Hour}
	time.Sleep(rapid.SampledFrom(pauses).Draw(t, "time before the round"))
	if rapid.Bool().Draw(t, "checkpoints rot") {
		l.rot()
	}
	l.unname(rapid.SampledFrom([]string{"", "x", "y"}).Draw(t, "name to remove"))

	deeds := []func(*rapid.T) func(){l.run, l.name, l.verify, l.gc}
	var doing sync.WaitGroup
	doing.Go(l.gc(t))
	for _, deed := range rapid.SliceOfN(rapid.IntRange(0, len(deeds)-1), 1, 3).Draw(t, "deeds") {
		act := deeds[deed](t)
		delay := rapid.IntRange(0, 800).Draw(t, "milliseconds later")
		doing.Go(func() {
			time.Sleep(time.Duration(delay) * time.Millisecond)
			act()
		})
	}
	doing.Wait()
}

// The clock is the test's own, so weeks pass at once.
func TestNothingWantedIsEverLost(t *testing.T) {
	root := t.TempDir()
	Property(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			l := newLab(t, root)
			defer os.RemoveAll(l.Dir)
			l.run(t)()
			for range rapid.IntRange(1, 4).Draw(t, "rounds") {
				l.round(t)
				l.checkPromises()
			}

			for name := range l.names {
				l.unname(name)
			}
			time.Sleep(20 * day)
			l.gc(t)()
			left := Must(l.Bucket.List(context.Background(), "."))(t)
			const storesMarker = 1
			Equal(t, "objects once nothing is wanted", len(left), len(usersFiles)+storesMarker)
		})
	})
}
