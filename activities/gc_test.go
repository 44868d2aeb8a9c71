package activities_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

func TestGCKeepsWhatARunMadeFromAnArtifactThatIsNowDamaged(t *testing.T) {
	for _, forget := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			var began []int
			const spec = "steps: {a: {uses: count}, b: {uses: count, needs: {x: a}}, c: {uses: count, needs: {x: b}}}"
			r := newRig(t, t.TempDir(), counter(&began))
			s := r.submit(spec)
			s.try(t.Context(), "a")
			s.try(t.Context(), "b")
			OK(t, s.Store.SaveCheckpoint(t.Context(), s.place("c").Address, store.Checkpoint{Step: 40, Data: []byte("40")}))
			time.Sleep(48 * time.Hour)

			first := s.place("a")
			OK(t, os.Remove(r.Store.Where(first.Artifact)+"/"+step.MetricsFile))
			if forget {
				OK(t, r.Store.Forget(t.Context(), first.Address))
			}
			Must(r.Store.Collect(t.Context(), plan.GC(r.Store, time.Now().Add(-time.Hour))))(t)
			began = nil
			s.drive(t.Context())
			Equal(t, "where the tries began", began, []int{90, 40})
		})
	}
}

func TestGCStopsAtADamagedPointOfASearch(t *testing.T) {
	r := newRig(t, t.TempDir(), counter(new([]int)))
	r.submit(`steps: {a: {uses: count}}
sweep: {search: {method: tpe, trials: 14, space: {a.value: {min: 1, max: 1000}}}, objective: a.loss}`).drive(t.Context())
	point := Must(filepath.Glob(r.dir + "/store/searches/*/*.json"))(t)[0]
	OK(t, os.Remove(point))
	Write(t, point, "", "")
	_, err := r.Store.Collect(t.Context(), plan.GC(r.Store, time.Now().Add(-time.Hour)))
	Refused(t, err, filepath.Base(point), "gc cannot tell")
}
