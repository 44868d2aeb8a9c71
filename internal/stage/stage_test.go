package stage_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ldfpg/ldfpg/internal/stage"
	"github.com/ldfpg/ldfpg/internal/store/checkpoints"
	"github.com/ldfpg/ldfpg/internal/store/digest"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/internal/testkit/rig"
	"github.com/ldfpg/ldfpg/step"
)

const oneStage = "steps: {a: {uses: s}}"

// doing returns the step "s".
func doing(run func(ctx context.Context, job *step.Job) error) *step.Step {
	withoutParams := func(ctx context.Context, job *step.Job, _ rig.Params) error { return run(ctx, job) }
	return rig.Define(step.Info{Name: "s", Resumable: true}, withoutParams)
}

func nothing(context.Context, *step.Job) error { return nil }

func TestAWorkerThatIsStoppingStartsNoStep(t *testing.T) {
	s := rig.New(t, t.TempDir(), doing(nothing)).Submit(oneStage)
	stopping, stop := context.WithCancel(t.Context())
	stop()
	Equal(t, "outcome", s.Attempt(stopping, "a").Kind, stage.Interrupted)
	Equal(t, "events", s.Said(), "")
}

func TestAStepCannotChangeTheStoreThroughItsInputs(t *testing.T) {
	type reads struct{ File step.File }
	spoil := func(_ context.Context, job *step.Job, p reads) error {
		for _, path := range []string{p.File.Path, job.Inputs["x"].Path("top")} {
			OK(t, os.Chmod(path, 0o666))
			OK(t, os.WriteFile(path, []byte("HIE"), 0o666))
		}
		return os.RemoveAll(job.Inputs["x"].Dir)
	}
	vandal := step.Define(step.Info{Name: "vandal", MoreInputs: true}, reads{}, spoil)
	r := rig.New(t, t.TempDir(), vandal, doing(func(_ context.Context, job *step.Job) error {
		return os.WriteFile(job.Path("top"), []byte("HIS"), 0o666)
	}))
	mine := Write(t, r.Dir, "mine", "HIS")
	s := r.Submit(fmt.Sprintf("steps: {a: {uses: s}, b: {uses: vandal, needs: {x: a}, with: {File: %s}}}", mine))
	Equal(t, "the first outcome", s.Attempt(t.Context(), "a").Kind, stage.Succeeded)
	Equal(t, "the vandal's outcome", s.Attempt(t.Context(), "b").Kind, stage.Succeeded)

	artifact := r.Store.Artifacts.Where(s.Place("a").Artifact)
	Equal(t, "the artifact", string(Read(t, artifact, "top")), "HIS")
	stored := Read(t, r.Dir, "store/inputs", digest.Of([]byte("HIS")), "mine")
	Equal(t, "the user's file in the store", string(stored), "HIS")
}

const countingSweep = `steps: {a: {uses: count}}
sweep: {grid: {a.value: [1, 2, 3, 4, 5, 6, 7, 8, 9]}, objective: a.loss, early_stopping: {step: a}}`

func TestALookIsTheSameWhateverRanBefore(t *testing.T) {
	var began []int
	r := rig.New(t, t.TempDir(), rig.Counter(&began))
	r.Submit("steps: {a: {uses: count, with: {value: 9}}}").Drive(t.Context())
	began = nil
	sweep := r.Submit(countingSweep)
	sweep.Drive(t.Context())
	results := sweep.Status()
	Equal(t, "the best", results.Best().Metrics["a.loss"], 1-90)
	Equal(t, "the worst, which had been trained in full", results.Trials[8].Metrics["a.loss"], 9-10)
	Equal(t, "its share", results.Trials[8].Stages[0].Artifact.Share, 1.0/9)
	Equal(t, "where the attempts began", began, []int{0, 0, 0, 0, 0, 0, 0, 0, 0, 10, 10, 10, 30})

	began = nil
	r.Submit("steps: {a: {uses: count, with: {value: 2}}}").Drive(t.Context())
	Equal(t, "a stopped trial goes on from its longest look", began, []int{30})
}

func TestAStageThatAddsNothingCanStillBeGoneOnFrom(t *testing.T) {
	var began []int
	r := rig.New(t, t.TempDir(), rig.Counter(&began))
	s := r.Submit("steps: {a: {uses: count}, b: {uses: count, init_from: a}, c: {uses: count, init_from: b}}")
	s.Drive(t.Context())
	Equal(t, "where the attempts began", began, []int{0, 90, 90})
}

type lostCheckpoint struct{ error }

func (lostCheckpoint) LostCheckpoint() bool { return true }

func TestWhatWasKeptOutlastsTheStageAndItsLossCostsOnlyTime(t *testing.T) {
	fromStart := 0
	s := rig.New(t, t.TempDir(), doing(func(ctx context.Context, job *step.Job) error {
		if saved, _ := job.LoadCheckpoint(ctx); saved == nil {
			fromStart++
			OK(t, job.Keep(ctx, 1, []byte("snapshot")))
			return job.SaveCheckpoint(ctx, 2, []byte("state"))
		}
		if kept, _ := job.Recall(ctx, 1); kept == nil {
			return lostCheckpoint{errors.New("a snapshot is lost")}
		}
		return nil
	})).Submit(oneStage)
	again := func() {
		OK(t, s.Store.Artifacts.Forget(t.Context(), s.Place("a").Address))
		Equal(t, "outcome", s.Attempt(t.Context(), "a").Kind, stage.Succeeded)
	}
	again()
	again()
	Equal(t, "trainings", fromStart, 1)
	OK(t, os.RemoveAll(s.Dir+"/store/kept"))
	again()
	Equal(t, "trainings once the snapshot is lost", fromStart, 2)
	Mentions(t, s.Said(), "a warning: a snapshot is lost; starting it anew")
}

func TestDamagedCheckpointsAreToldOf(t *testing.T) {
	var began []int
	s := rig.New(t, t.TempDir(), rig.Counter(&began)).Submit("steps: {a: {uses: count}}")
	for update := range 2 {
		checkpoint := checkpoints.Checkpoint{Update: update, Data: []byte("5")}
		OK(t, s.Store.Checkpoints.Save(t.Context(), s.Place("a").Address, checkpoint))
	}
	for _, path := range Must(filepath.Glob(s.Dir + "/store/checkpoints/*/*"))(t) {
		OK(t, os.Remove(path))
		Write(t, path, "", "7")
	}
	s.Drive(t.Context())
	Equal(t, "where it began", began, []int{0})
	Mentions(t, s.Said(), "a warning: all 2 of its checkpoints are damaged")
}

// outage makes the store unusable for a while, also for root.
func outage(r rig.Run, length time.Duration) {
	pending := r.Dir + "/store/pending"
	OK(r, os.RemoveAll(pending))
	Write(r, pending, "", "a file where a folder should be")
	time.AfterFunc(length, func() { os.Remove(pending) })
}

func TestAStageOutlastsAnHourWithoutItsStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s rig.Run
		s = rig.New(t, t.TempDir(), doing(func(ctx context.Context, job *step.Job) error {
			outage(s, time.Hour)
			time.AfterFunc(10*time.Second, func() {
				Mentions(t, s.Said(), "a stalled", "the store cannot be used", "not a directory")
			})
			return job.SaveCheckpoint(ctx, 1, []byte("state"))
		})).Submit("steps: {a: {uses: s, timeout: 1m}}")
		Equal(t, "outcome", s.Attempt(t.Context(), "a"), stage.Outcome{Kind: stage.Succeeded})
		Equal(t, "starts", strings.Count(s.Said(), "a started"), 1)
		Mentions(t, s.Said(), "a recovered")
	})
}

func TestAFailuresLastLinesWaitForTheStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s rig.Run
		s = rig.New(t, t.TempDir(), doing(func(_ context.Context, job *step.Job) error {
			outage(s, time.Minute)
			fmt.Fprintln(job.Output, "the last words")
			return errors.New("it broke")
		})).Submit(oneStage)
		Equal(t, "outcome", s.Attempt(t.Context(), "a").Kind, stage.Retryable)
		logs := Must(s.Store.Logs.List(t.Context(), s.Submission.Run))(t)
		Mentions(t, logs[0].Text, "the last words", "it broke")
	})
}

func TestAWorkerThatIsCutOffHandsBackWhatItHasNotBegun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := rig.New(t, t.TempDir(), doing(nothing)).Submit(oneStage)
		outage(s, time.Hour)
		start := time.Now()
		outcome := s.Attempt(t.Context(), "a")
		Equal(t, "outcome", outcome.Kind, stage.HandedBack)
		Equal(t, "it came long before the store", time.Since(start) < 3*time.Minute, true)
		Mentions(t, outcome.Message, "the store cannot be used")
	})
}

func TestARequestThatHangsOnAfterAnOutageCostsNoLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := rig.New(t, t.TempDir(), doing(func(ctx context.Context, _ *step.Job) error {
			select {
			case <-ctx.Done():
			case <-time.After(time.Hour):
			}
			return ctx.Err()
		})).Submit(oneStage)
		var holder sync.WaitGroup
		holder.Go(func() { Equal(t, "the holder's outcome", s.Attempt(t.Context(), "a").Kind, stage.Succeeded) })
		time.Sleep(time.Second)
		s.Bucket.Hangs.Store(true)
		time.Sleep(10 * time.Minute)
		s.Bucket.Hangs.Store(false)
		Equal(t, "the next attempt's", s.Attempt(t.Context(), "a").Kind, stage.Busy)
		holder.Wait()
	})
}

func TestATimeoutEndsEvenAStepThatIgnoresIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		over := make(chan struct{})
		defer close(over)
		s := rig.New(t, t.TempDir(), doing(func(context.Context, *step.Job) error {
			<-over
			return nil
		})).Submit("steps: {a: {uses: s, timeout: 1h}}")
		want := stage.Outcome{Kind: stage.Retryable, Message: "it ran past its timeout of 1h0m0s; raise timeout"}
		Equal(t, "outcome", s.Attempt(t.Context(), "a"), want)
	})
}

func TestAStageThatIsUnderWayIsLeftToItsAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := rig.New(t, t.TempDir(), doing(func(context.Context, *step.Job) error {
			time.Sleep(time.Hour)
			return nil
		}))
		s := r.Submit(oneStage)
		other := r.Submit("name: other\n" + oneStage)
		var first sync.WaitGroup
		first.Go(func() { s.Attempt(t.Context(), "a") })
		time.Sleep(10 * time.Minute)
		Equal(t, "another attempt of this run", s.Attempt(t.Context(), "a").Kind, stage.Busy)
		Equal(t, "one of another run", other.Attempt(t.Context(), "a").Kind, stage.Shared)
		first.Wait()
		Equal(t, "starts", strings.Count(r.Said(), "a started"), 1)
	})
}

func TestAWorkerHandsBackWhatItCannotCompute(t *testing.T) {
	full := true
	s := rig.New(t, t.TempDir(), doing(func(context.Context, *step.Job) error {
		if full {
			return &os.PathError{Op: "write", Path: "out", Err: syscall.EDQUOT}
		}
		return nil
	})).Submit(oneStage)
	handedBack := func(cause string) {
		t.Helper()
		Equal(t, "outcome", s.Attempt(t.Context(), "a").Kind, stage.HandedBack)
		Mentions(t, s.Status().HandedBack[0].Trouble, cause)
	}
	handedBack("quota")
	full = false
	s.Steps["s"].RunsCommands = true
	handedBack("--allow-exec")
	s.Steps["s"].Version++
	handedBack("version 0 of the step s")
}

// mortal is a run whose stages can take their worker down.
type mortal struct {
	rig.Run
	deaths int
	abort  func()
}

// newMortal has the stages a and b. A worker that loses its GPU leaves its lease as a dead one does.
func newMortal(t *testing.T, work func(context.Context, *step.Job)) *mortal {
	m := &mortal{}
	run := func(ctx context.Context, job *step.Job, p rig.Params) error {
		work(ctx, job)
		if p.Value == 1 {
			return nil
		}
		return step.Permanent(errors.New("illegal address"))
	}
	r := rig.New(t, t.TempDir(), rig.Define(step.Info{Name: "s", Accelerated: true}, run))
	r.Device = "cuda"
	r.CheckDevice = func() error { return errors.New("the error sticks") }
	r.Quit = func(cause error) {
		Mentions(t, cause.Error(), "no longer computes", "the error sticks", "illegal address")
		m.deaths++
		m.abort()
		synctest.Wait()
	}
	m.Run = r.Submit("steps: {a: {uses: s, queue: gpu}, b: {uses: s, queue: gpu, with: {value: 1}}}")
	return m
}

// attemptKiller tries the stage that fails, once the lease of the last attempt has lapsed.
func (m *mortal) attemptKiller() stage.Outcome {
	time.Sleep(2 * rig.LeaseTerm)
	ctx, abort := context.WithCancel(context.Background())
	defer abort()
	m.abort = abort
	return m.Attempt(ctx, "a")
}

func TestAStageThatKillsItsWorkerFailsUnlessItGetsOn(t *testing.T) {
	for savingAttempts, wanted := range map[int]int{0: 5, 20: 24} {
		synctest.Test(t, func(t *testing.T) {
			attempts := 0
			m := newMortal(t, func(ctx context.Context, job *step.Job) {
				attempts++
				if attempts <= savingAttempts {
					OK(t, job.SaveCheckpoint(ctx, attempts, []byte("state")))
				}
			})
			outcome := m.attemptKiller()
			for outcome.Kind == stage.Interrupted && m.deaths < 100 {
				outcome = m.attemptKiller()
			}
			Equal(t, "outcome", outcome.Kind, stage.Permanent)
			Equal(t, "deaths", m.deaths, wanted)
			Mentions(t, outcome.Message, fmt.Sprintf("died %d times", wanted), "memory")
			Equal(t, "it is tried again once it is resumed", m.attemptKiller().Kind, stage.Interrupted)
		})
	}
}

func TestASuspectHasItsWorkerToItselfUntilItsNextCheckpoint(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		work := func(context.Context, *step.Job) {}
		m := newMortal(t, func(ctx context.Context, job *step.Job) { work(ctx, job) })
		for range 3 {
			m.attemptKiller()
		}
		work = func(context.Context, *step.Job) {
			outcome := m.attemptKiller()
			Equal(t, "the suspect, beside another stage", outcome.Kind, stage.HandedBack)
			Mentions(t, outcome.Message, "3 workers died", "no other stage")
		}
		Equal(t, "the other stage", m.Attempt(t.Context(), "b").Kind, stage.Succeeded)

		work = func(ctx context.Context, job *step.Job) {
			Mentions(t, m.Attempt(ctx, "b").Message, "no free slot")
			OK(t, job.SaveCheckpoint(ctx, 1, []byte("state")))
			Equal(t, "another stage, after the checkpoint", m.Attempt(ctx, "b").Kind, stage.Succeeded)
		}
		m.attemptKiller()
		Equal(t, "deaths", m.deaths, 4)
	})
}

func TestMeasurementsAreMetricsAndNoContent(t *testing.T) {
	s := rig.New(t, t.TempDir(), doing(func(_ context.Context, job *step.Job) error {
		job.Measurements["seconds"] = 7
		return nil
	})).Submit(oneStage)
	s.Drive(t.Context())
	m := s.Place("a").Artifact
	Equal(t, "metrics", m.Metrics, map[string]float64{"seconds": 7})
	Equal(t, "files", len(m.Files), 0)
}

func TestAFailureThatWouldRecurIsFinal(t *testing.T) {
	writing := func(metrics string) func(context.Context, *step.Job) error {
		return func(_ context.Context, job *step.Job) error {
			return os.WriteFile(job.Path(step.MetricsFile), []byte(metrics), 0o666)
		}
	}
	for cause, run := range map[string]func(context.Context, *step.Job) error{
		"panicked: a bug;":        func(context.Context, *step.Job) error { panic("a bug\nand more") },
		"not a valid JSON object": writing(`{"loss": NaN}`),
		"measurement seconds is +Inf": func(_ context.Context, job *step.Job) error {
			job.Measurements["seconds"] = math.Inf(1)
			return nil
		},
	} {
		s := rig.New(t, t.TempDir(), doing(run)).Submit(oneStage)
		outcome := s.Attempt(t.Context(), "a")
		Equal(t, cause, outcome.Kind, stage.Permanent)
		Mentions(t, outcome.Message, cause)
		Equal(t, "its artifact", s.Place("a").Artifact, nil)
	}
}

func TestNestedNumbersAreMetricsAndQuotedOnesAreWarnedOf(t *testing.T) {
	s := rig.New(t, t.TempDir(), doing(func(_ context.Context, job *step.Job) error {
		return job.WriteJSON(step.MetricsFile, map[string]any{"a": map[string]any{"b": 2, "c": "3"}, "d": "text"})
	})).Submit(oneStage)
	s.Drive(t.Context())
	Equal(t, "metrics", s.Place("a").Artifact.Metrics, map[string]float64{"a.b": 2})
	Equal(t, "warnings", strings.Count(s.Said(), "warning"), 1)
	Mentions(t, s.Said(), `a.c in its metrics.json is the text "3"`)
}
