package engine

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/schedule"
	"github.com/ldfpg/ldfpg/internal/store/checkpoints"
	"github.com/ldfpg/ldfpg/internal/store/records"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/internal/testkit/rig"
	"github.com/ldfpg/ldfpg/step"
)

// teamRecorder records the start of a run as the driver of a team's runs does.
type teamRecorder struct{ recorder }

func (r teamRecorder) RecordStart(ctx context.Context, run records.Run, p *plan.Plan) error {
	return r.recordStart(ctx, run, p, everyTemplate)
}

// newRig returns a worker whose runs the engine records.
func newRig(t rapid.TB, root string, steps ...*step.Step) *rig.Rig {
	r := rig.New(t, root, steps...)
	r.Recorder = teamRecorder{recorder{store: r.Store}}
	return r
}

func TestGCKeepsWhatARunMadeFromAnArtifactThatIsNowDamaged(t *testing.T) {
	for _, forget := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			var began []int
			const spec = "steps: {a: {uses: count}, b: {uses: count, needs: {x: a}}, c: {uses: count, needs: {x: b}}}"
			r := newRig(t, t.TempDir(), rig.Counter(&began))
			s := r.Submit(spec)
			s.Attempt(t.Context(), "a")
			s.Attempt(t.Context(), "b")
			halfway := checkpoints.Checkpoint{Update: 40, Data: []byte("40")}
			OK(t, s.Store.Checkpoints.Save(t.Context(), s.Place("c").Address, halfway))
			time.Sleep(48 * time.Hour)

			first := s.Place("a")
			OK(t, os.Remove(r.Store.Artifacts.Where(first.Artifact)+"/"+step.MetricsFile))
			if forget {
				OK(t, r.Store.Artifacts.Forget(t.Context(), first.Address))
			}
			Must(r.Store.GC.Collect(t.Context(), schedule.GC(r.Store, time.Now().Add(-time.Hour))))(t)
			began = nil
			s.Drive(t.Context())
			Equal(t, "where the attempts began", began, []int{90, 40})
		})
	}
}

func TestGCStopsAtADamagedPointOfASearch(t *testing.T) {
	r := newRig(t, t.TempDir(), rig.Counter(new([]int)))
	r.Submit(`steps: {a: {uses: count}}
sweep:
  search: {method: tpe, trials: 14, space: {a.value: {min: 1, max: 1000}}}
  objective: a.loss`).Drive(t.Context())
	point := Must(filepath.Glob(r.Dir + "/store/searches/*/*.json"))(t)[0]
	OK(t, os.Remove(point))
	Write(t, point, "", "")
	_, err := r.Store.GC.Collect(t.Context(), schedule.GC(r.Store, time.Now().Add(-time.Hour)))
	Refused(t, err, filepath.Base(point), "gc cannot tell")
}
