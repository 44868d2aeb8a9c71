package engine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ldfpg/ldfpg/internal/event"
	"github.com/ldfpg/ldfpg/internal/ranking"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store/records"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/internal/testkit/rig"
	"github.com/ldfpg/ldfpg/step"
)

// desk is one user's engine, on the real embedded server. Its step writes its value as its loss.
type desk struct {
	*Engine
	// failing makes the stage with the value 2 fail, and waiting makes every stage wait until it is stopped.
	failing, waiting atomic.Bool
	started          chan struct{}

	mu     sync.Mutex
	events []string
}

func newDesk(t *testing.T) *desk {
	t.Setenv("TEMPORAL_ADDRESS", "")
	d := &desk{started: make(chan struct{}, 100)}
	drawSweep := func(sweep *ranking.Sweep) ([]byte, error) { return []byte("the page of " + sweep.ID), nil }
	d.Engine = Must(Open(Config{
		Home:    t.TempDir(),
		Steps:   Must(step.NewRegistry(rig.Define(step.Info{Name: "value"}, d.runStep)))(t),
		Science: Science{DrawSweep: drawSweep},
		Observe: d.note,
	}))(t)
	return d
}

func (d *desk) runStep(ctx context.Context, job *step.Job, p rig.Params) error {
	d.started <- struct{}{}
	if d.waiting.Load() {
		<-ctx.Done()
		return ctx.Err()
	}
	if d.failing.Load() && p.Value == 2 {
		return step.Permanent(fmt.Errorf("it cannot take %d", p.Value))
	}
	return job.SetMetrics(map[string]float64{"loss": float64(p.Value)})
}

func (d *desk) note(e event.Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.events = append(d.events, fmt.Sprintf("%s %s", e.Name, e.Kind))
}

// checkEvents compares the events since it was last called.
func (d *desk) checkEvents(t *testing.T, want ...string) {
	t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	if diff := cmp.Diff(want, d.events); diff != "" {
		t.Error(diff)
	}
	d.events = nil
}

func sourceOf(t *testing.T, text string, sets ...string) Source {
	path := Write(t, t.TempDir(), "spec.yaml", "name: mine\n"+text)
	return Source{Spec: Must(spec.Load(path, fstest.MapFS{}))(t), Sets: sets}
}

func optionsFor(out string) Options {
	return Options{Out: out, Slots: 1, Device: DeviceInfo{Name: "cpu"}}
}

func statesOf(result *Result) []string {
	var states []string
	for _, stage := range result.Stages() {
		states = append(states, stage.State)
	}
	return states
}

const chain = "steps: {a: {uses: value}, b: {uses: value, needs: {x: a}, with: {value: 1}}}"

func TestOnlyWhatTheStoreLacksIsComputed(t *testing.T) {
	d := newDesk(t)
	first := Must(d.Submit(t.Context(), sourceOf(t, chain), optionsFor("")))(t)
	d.checkEvents(t, "a started", "a finished", "b started", "b finished")
	Equal(t, "states", statesOf(first), []string{records.Done, records.Done})

	changed := Must(d.Submit(t.Context(), sourceOf(t, chain, "b.value=3"), optionsFor("")))(t)
	d.checkEvents(t, "a cached", "b started", "b finished")
	Equal(t, "states with another value", statesOf(changed), []string{Cached, records.Done})

	// With all stages in the store no server starts, so this one's folder would do no harm.
	OK(t, os.RemoveAll(d.home.server()))
	Write(t, d.Home(), "server", "not a folder")
	again := Must(d.Submit(t.Context(), sourceOf(t, chain), optionsFor("")))(t)
	d.checkEvents(t, " noted")
	Equal(t, "the same spec is the same run", again.Run.ID, first.Run.ID)
	latest := Must(d.Status(t.Context(), "mine"))(t)
	Equal(t, "the run that its name stands for", latest.Run.ID, first.Run.ID)
	Equal(t, "runs", len(Must(d.Runs(t.Context()))(t)), 2)
}

func TestASweepExportsItsBestTrialAndResumesOnlyWhatFailed(t *testing.T) {
	d := newDesk(t)
	out := t.TempDir()
	source := sourceOf(t, `steps: {a: {uses: value}}
outputs: {best.json: a/metrics.json}
sweep: {grid: {a.value: [4, 2, 3]}, objective: a.loss}`)
	d.failing.Store(true)
	result, err := d.Submit(t.Context(), source, optionsFor(out))
	Refused(t, err, "1 of 3 trials failed", "a.value=2", "cannot take 2")
	Equal(t, "the recorded state", Must(d.Status(t.Context(), out))(t).Run.State, records.Failed)
	Mentions(t, string(Read(t, out, "best.json")), `"loss": 3`)
	Equal(t, "the page", string(Read(t, out, sweepPageFile)), "the page of "+result.Run.ID)
	watcher := d.Watch("mine")
	Equal(t, "failed trials", Must(watcher.Status(t.Context()))(t).Count(records.Failed), 1)

	d.failing.Store(false)
	result = Must(d.Resume(t.Context(), "mine", optionsFor("")))(t)
	Equal(t, "states", statesOf(result), []string{Cached, records.Done, Cached})
	Equal(t, "its folder is remembered", slices.Contains(result.Files, filepath.Join(out, "best.json")), true)
	Mentions(t, string(Read(t, out, "best.json")), `"loss": 2`)

	watched := Must(watcher.Status(t.Context()))(t)
	Equal(t, "the watched state", watched.Run.State, records.Done)
	want := "rank,trial,round,state,a.value,a.loss,note\n1,2,1,done,2,2,\n2,3,1,done,3,3,\n3,1,1,done,4,4,\n"
	Equal(t, "the watched ranking", string(watched.CSV()), want)
	Equal(t, "the exported ranking", string(Read(t, out, rankingFile)), want)
	best := Must(d.FindArtifact(t.Context(), out+":a"))(t)
	Equal(t, "the loss of the folder's artifact", best.Metrics["loss"], 2)
}

func TestTheRecordSaysHowARunWasStopped(t *testing.T) {
	d := newDesk(t)
	d.waiting.Store(true)
	stopBy := func(stop func(interrupt context.CancelFunc)) error {
		ctx, interrupt := context.WithTimeout(t.Context(), time.Minute)
		defer interrupt()
		source := sourceOf(t, chain)
		ended := make(chan error)
		go func() {
			_, err := d.Submit(ctx, source, optionsFor(""))
			ended <- err
		}()
		select {
		case <-d.started:
		case err := <-ended:
			t.Fatal("the run ended before its step began:", err)
		}
		Equal(t, "the state meanwhile", Must(d.Status(t.Context(), "mine"))(t).Run.State, records.Running)
		stop(interrupt)
		return <-ended
	}
	recorded := func() records.Run { return Must(d.RecordedRuns(t.Context()))(t)[0] }

	err := stopBy(func(interrupt context.CancelFunc) { interrupt() })
	Equal(t, "the error of an interrupt", err, context.Canceled)
	Equal(t, "its record", recorded().State, records.Interrupted)

	err = stopBy(func(context.CancelFunc) { Must(d.Cancel(t.Context(), "mine"))(t) })
	Equal(t, "the error of a cancel", err, ErrCancelled)
	Equal(t, "its record", recorded().State, records.Cancelled)

	// An owner that is killed leaves its run recorded as running.
	killed := recorded()
	killed.State = records.Running
	OK(t, d.store.RunWriter.Save(t.Context(), killed))
	Equal(t, "a killed run", Must(d.Runs(t.Context()))(t)[0].State, records.Interrupted)
}

func TestARunThatIsDrivenElsewhereIsNotCancelledFromHere(t *testing.T) {
	d := newDesk(t)
	for _, c := range []struct {
		run    records.Run
		remedy string
	}{
		{records.Run{ID: "local-12345678", Machine: "elsewhere", Home: "/theirs"}, "cancel it there"},
		{records.Run{ID: "team-12345678", Cluster: "temporal:7233"}, "set TEMPORAL_ADDRESS"},
	} {
		c.run.State = records.Running
		OK(t, d.store.RunWriter.Save(t.Context(), c.run))
		_, err := d.Cancel(t.Context(), c.run.ID)
		Refused(t, err, c.remedy)
		Equal(t, "its record", Must(d.store.Runs.Load(t.Context(), c.run.ID))(t).State, records.Running)
	}
}
