package activities_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ldfpg/ldfpg/activities"
	"github.com/ldfpg/ldfpg/internal/store"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

const oneStage = "steps: {a: {uses: s}}"

func doing(run func(ctx context.Context, job *step.Job) error) *step.Step {
	return define(step.Info{Name: "s", Resumable: true}, func(ctx context.Context, job *step.Job, _ params) error { return run(ctx, job) })
}

func nothing(context.Context, *step.Job) error { return nil }

func TestAWorkerThatIsStoppingStartsNoStep(t *testing.T) {
	s := newRig(t, t.TempDir(), doing(nothing)).submit(oneStage)
	stopping, stop := context.WithCancel(t.Context())
	stop()
	Equal(t, "outcome", s.try(stopping, "a").Kind, activities.Interrupted)
	Equal(t, "events", s.said(), "")
}

func TestAStepCannotChangeTheStoreThroughItsInputs(t *testing.T) {
	spoil := func(path string) error {
		return errors.Join(os.Chmod(path, 0o666), os.WriteFile(path, []byte("HIE"), 0o666))
	}
	type reads struct{ File step.File }
	vandal := step.Define(step.Info{Name: "vandal", MoreInputs: true}, reads{}, func(_ context.Context, job *step.Job, p reads) error {
		return errors.Join(spoil(p.File.Path), spoil(job.Inputs["x"].Path("top")), os.RemoveAll(job.Inputs["x"].Dir))
	})
	r := newRig(t, t.TempDir(), vandal, doing(func(_ context.Context, job *step.Job) error {
		return os.WriteFile(job.Path("top"), []byte("HIS"), 0o666)
	}))
	s := r.submit(fmt.Sprintf("steps: {a: {uses: s}, b: {uses: vandal, needs: {x: a}, with: {File: %s}}}", Write(t, r.dir, "mine", "HIS")))
	Equal(t, "outcomes", []string{s.try(t.Context(), "a").Kind, s.try(t.Context(), "b").Kind}, []string{activities.Succeeded, activities.Succeeded})
	Equal(t, "the artifact", string(Read(t, r.Store.Where(s.place("a").Artifact), "top")), "HIS")
	Equal(t, "the user's file in the store", string(Read(t, r.dir, "store/inputs", store.Digest([]byte("HIS")), "mine")), "HIS")
}

// counter trains by counting to 90, or on from its checkpoint. It notes where each try began.
func counter(began *[]int) *step.Step {
	return define(step.Info{Name: "count", Resumable: true}, func(ctx context.Context, job *step.Job, p params) error {
		saved, err := job.LoadCheckpoint(ctx)
		if err != nil {
			return err
		}
		at, _ := strconv.Atoi(string(saved))
		*began = append(*began, at)
		if end := int(90*job.Share() + 0.5); at < end {
			at = end
			if err := job.SaveCheckpoint(ctx, at, []byte(strconv.Itoa(at))); err != nil {
				return err
			}
		}
		return job.SetMetrics(map[string]float64{"loss": float64(p.Value) - float64(at)})
	})
}

const countingScan = `steps: {a: {uses: count}}
sweep: {grid: {a.value: [1, 2, 3, 4, 5, 6, 7, 8, 9]}, objective: a.loss, early_stopping: {step: a}}`

func TestAnEarlyLookIsTheSameWhateverRanBefore(t *testing.T) {
	var began []int
	r := newRig(t, t.TempDir(), counter(&began))
	r.submit("steps: {a: {uses: count, with: {value: 9}}}").drive(t.Context())
	began = nil
	scan := r.submit(countingScan)
	scan.drive(t.Context())
	results := scan.results()
	Equal(t, "the best", results.Best().Metrics["a.loss"], 1-90)
	Equal(t, "the worst, which had been trained in full", results.Trials[8].Metrics["a.loss"], 9-10)
	Equal(t, "its share", results.Trials[8].Stages[0].Artifact.Share, 1.0/9)
	Equal(t, "where the tries began", began, []int{0, 0, 0, 0, 0, 0, 0, 0, 0, 10, 10, 10, 30})

	began = nil
	r.submit("steps: {a: {uses: count, with: {value: 2}}}").drive(t.Context())
	Equal(t, "a stopped trial goes on from its longest look", began, []int{30})
}

func TestAStageThatAddsNothingCanStillBeGoneOnFrom(t *testing.T) {
	var began []int
	r := newRig(t, t.TempDir(), counter(&began))
	r.submit("steps: {a: {uses: count}, b: {uses: count, init_from: a}, c: {uses: count, init_from: b}}").drive(t.Context())
	Equal(t, "where the tries began", began, []int{0, 90, 90})
}

type lostCheckpoint struct{ error }

func (lostCheckpoint) LostCheckpoint() bool { return true }

func TestWhatWasKeptOutlastsTheStageAndItsLossCostsOnlyTime(t *testing.T) {
	fromStart := 0
	s := newRig(t, t.TempDir(), doing(func(ctx context.Context, job *step.Job) error {
		if saved, _ := job.LoadCheckpoint(ctx); saved == nil {
			fromStart++
			return errors.Join(job.Keep(ctx, 1, []byte("snapshot")), job.SaveCheckpoint(ctx, 2, []byte("state")))
		}
		if kept, _ := job.Recall(ctx, 1); kept == nil {
			return lostCheckpoint{errors.New("a snapshot is lost")}
		}
		return nil
	})).submit(oneStage)
	again := func() {
		OK(t, s.Store.Forget(t.Context(), s.place("a").Address))
		Equal(t, "outcome", s.try(t.Context(), "a").Kind, activities.Succeeded)
	}
	again()
	again()
	Equal(t, "trainings", fromStart, 1)
	OK(t, os.RemoveAll(s.dir+"/store/kept"))
	again()
	Equal(t, "trainings once the snapshot is lost", fromStart, 2)
	Mentions(t, s.said(), "a warning: a snapshot is lost; starting it anew")
}

func TestDamagedCheckpointsAreToldOf(t *testing.T) {
	var began []int
	s := newRig(t, t.TempDir(), counter(&began)).submit("steps: {a: {uses: count}}")
	for step := range 2 {
		OK(t, s.Store.SaveCheckpoint(t.Context(), s.place("a").Address, store.Checkpoint{Step: step, Data: []byte("5")}))
	}
	for _, path := range Must(filepath.Glob(s.dir + "/store/checkpoints/*/*"))(t) {
		OK(t, os.Remove(path))
		Write(t, path, "", "7")
	}
	s.drive(t.Context())
	Equal(t, "where it began", began, []int{0})
	Mentions(t, s.said(), "a warning: all 2 of its checkpoints are damaged")
}

// outage makes the store unusable for a while, also for root.
func (r *rig) outage(length time.Duration) {
	pending := r.dir + "/store/pending"
	OK(r, os.RemoveAll(pending))
	Write(r, pending, "", "a file where a folder should be")
	time.AfterFunc(length, func() { os.Remove(pending) })
}

func TestAStageOutlastsAnHourWithoutItsStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s submission
		s = newRig(t, t.TempDir(), doing(func(ctx context.Context, job *step.Job) error {
			s.outage(time.Hour)
			time.AfterFunc(10*time.Second, func() { Mentions(t, s.said(), "a stalled", "the store cannot be used", "not a directory") })
			return job.SaveCheckpoint(ctx, 1, []byte("state"))
		})).submit("steps: {a: {uses: s, timeout: 1m}}")
		Equal(t, "outcome", s.try(t.Context(), "a"), activities.Outcome{Kind: activities.Succeeded})
		Equal(t, "starts", strings.Count(s.said(), "a started"), 1)
		Mentions(t, s.said(), "a recovered")
	})
}

func TestAFailuresLastLinesWaitForTheStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s submission
		s = newRig(t, t.TempDir(), doing(func(_ context.Context, job *step.Job) error {
			s.outage(time.Minute)
			fmt.Fprintln(job.Output, "the last words")
			return errors.New("it broke")
		})).submit(oneStage)
		Equal(t, "outcome", s.try(t.Context(), "a").Kind, activities.Retryable)
		Mentions(t, Must(s.Store.Logs(t.Context(), s.Run))(t)[0].Text, "the last words", "it broke")
	})
}

func TestAWorkerThatIsCutOffHandsBackWhatItHasNotBegun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newRig(t, t.TempDir(), doing(nothing)).submit(oneStage)
		s.outage(time.Hour)
		start := time.Now()
		outcome := s.try(t.Context(), "a")
		Equal(t, "outcome", outcome.Kind, activities.HandedBack)
		Equal(t, "it came long before the store", time.Since(start) < 3*time.Minute, true)
		Mentions(t, outcome.Message, "the store cannot be used")
	})
}

func TestARequestThatHangsOnAfterAnOutageCostsNoLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newRig(t, t.TempDir(), doing(func(ctx context.Context, _ *step.Job) error {
			select {
			case <-ctx.Done():
			case <-time.After(time.Hour):
			}
			return ctx.Err()
		})).submit(oneStage)
		var holder sync.WaitGroup
		holder.Go(func() { Equal(t, "the holder's outcome", s.try(t.Context(), "a").Kind, activities.Succeeded) })
		time.Sleep(time.Second)
		s.bucket.hangs.Store(true)
		time.Sleep(10 * time.Minute)
		s.bucket.hangs.Store(false)
		Equal(t, "the next try's", s.try(t.Context(), "a").Kind, activities.Busy)
		holder.Wait()
	})
}

func TestATimeoutEndsEvenAStepThatIgnoresIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		over := make(chan struct{})
		defer close(over)
		s := newRig(t, t.TempDir(), doing(func(context.Context, *step.Job) error {
			<-over
			return nil
		})).submit("steps: {a: {uses: s, timeout: 1h}}")
		Equal(t, "outcome", s.try(t.Context(), "a"), activities.Outcome{Message: "it ran past its timeout of 1h0m0s; raise timeout"})
	})
}

func TestAStageThatIsUnderWayIsLeftToItsTry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, t.TempDir(), doing(func(context.Context, *step.Job) error {
			time.Sleep(time.Hour)
			return nil
		}))
		s, other := r.submit(oneStage), r.submit("name: other\n"+oneStage)
		var first sync.WaitGroup
		first.Go(func() { s.try(t.Context(), "a") })
		time.Sleep(10 * time.Minute)
		Equal(t, "outcomes", []string{s.try(t.Context(), "a").Kind, other.try(t.Context(), "a").Kind}, []string{activities.Busy, activities.Shared})
		first.Wait()
		Equal(t, "starts", strings.Count(r.said(), "a started"), 1)
	})
}

func TestAWorkerHandsBackWhatItCannotCompute(t *testing.T) {
	full := true
	s := newRig(t, t.TempDir(), doing(func(context.Context, *step.Job) error {
		if full {
			return &os.PathError{Op: "write", Path: "out", Err: syscall.EDQUOT}
		}
		return nil
	})).submit(oneStage)
	handedBack := func(cause string) {
		t.Helper()
		Equal(t, "outcome", s.try(t.Context(), "a").Kind, activities.HandedBack)
		Mentions(t, workersTrouble(s), cause)
	}
	handedBack("quota")
	full = false
	s.Steps["s"].RunsCommands = true
	handedBack("--allow-exec")
	s.Steps["s"].Version++
	handedBack("version 0 of the step s")
}

func workersTrouble(s submission) string {
	return Must(s.plan.In(s.Store).Status(context.Background(), s.Run, true))(s).HandedBack[0].Trouble
}

// mortal is a submission whose stages can take their worker down.
type mortal struct {
	submission
	deaths int
	abort  func()
}

// newMortal has the stages a and b. A worker that loses its GPU leaves its lease as a dead one does.
func newMortal(t *testing.T, work func(context.Context, *step.Job)) *mortal {
	m := &mortal{}
	r := newRig(t, t.TempDir(), define(step.Info{Name: "s", Accelerated: true}, func(ctx context.Context, job *step.Job, p params) error {
		work(ctx, job)
		if p.Value == 1 {
			return nil
		}
		return step.Permanent(errors.New("illegal address"))
	}))
	r.Device = "cuda"
	r.CheckDevice = func() error { return errors.New("the error sticks") }
	r.Quit = func(cause error) {
		Mentions(t, cause.Error(), "no longer computes", "the error sticks", "illegal address")
		m.deaths++
		m.abort()
		synctest.Wait()
	}
	m.submission = r.submit("steps: {a: {uses: s, queue: gpu}, b: {uses: s, queue: gpu, with: {value: 1}}}")
	return m
}

// tryKiller tries the stage that fails, once the lease of the last try has lapsed.
func (m *mortal) tryKiller() activities.Outcome {
	time.Sleep(2 * activities.LeaseTerm)
	ctx, abort := context.WithCancel(context.Background())
	defer abort()
	m.abort = abort
	return m.try(ctx, "a")
}

func TestAStageThatKillsItsWorkerFailsUnlessItGetsOn(t *testing.T) {
	for savingTries, wanted := range map[int]int{0: 5, 20: 24} {
		synctest.Test(t, func(t *testing.T) {
			tries := 0
			m := newMortal(t, func(ctx context.Context, job *step.Job) {
				if tries++; tries <= savingTries {
					OK(t, job.SaveCheckpoint(ctx, tries, []byte("state")))
				}
			})
			outcome := m.tryKiller()
			for outcome.Kind == activities.Interrupted && m.deaths < 100 {
				outcome = m.tryKiller()
			}
			Equal(t, "outcome and deaths", []any{outcome.Kind, m.deaths}, []any{activities.Permanent, wanted})
			Mentions(t, outcome.Message, fmt.Sprintf("died %d times", wanted), "memory")
			Equal(t, "it is tried again once it is resumed", m.tryKiller().Kind, activities.Interrupted)
		})
	}
}

func TestASuspectHasItsWorkerToItselfUntilItsNextCheckpoint(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		work := func(context.Context, *step.Job) {}
		m := newMortal(t, func(ctx context.Context, job *step.Job) { work(ctx, job) })
		for range 3 {
			m.tryKiller()
		}
		work = func(context.Context, *step.Job) {
			outcome := m.tryKiller()
			Equal(t, "the suspect, beside another stage", outcome.Kind, activities.HandedBack)
			Mentions(t, outcome.Message, "3 workers died", "no other stage")
		}
		Equal(t, "the other stage", m.try(t.Context(), "b").Kind, activities.Succeeded)

		work = func(ctx context.Context, job *step.Job) {
			Mentions(t, m.try(ctx, "b").Message, "no free slot")
			OK(t, job.SaveCheckpoint(ctx, 1, []byte("state")))
			Equal(t, "another stage, after the checkpoint", m.try(ctx, "b").Kind, activities.Succeeded)
		}
		m.tryKiller()
		Equal(t, "deaths", m.deaths, 4)
	})
}

func TestMeasurementsAreMetricsAndNoContent(t *testing.T) {
	s := newRig(t, t.TempDir(), doing(func(_ context.Context, job *step.Job) error {
		job.Measurements["seconds"] = 7
		return nil
	})).submit(oneStage)
	s.drive(t.Context())
	m := s.place("a").Artifact
	Equal(t, "metrics and files", []any{m.Metrics, len(m.Files)}, []any{map[string]float64{"seconds": 7}, 0})
}
