package store_test

import (
	"errors"
	"testing"
	"time"

	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/store/artifacts"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/bucket/buckettest"
	"github.com/ldfpg/ldfpg/internal/store/gc"
	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/storetest"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func allFiles(*artifacts.Manifest) bool { return true }

// absentSteps returns the steps in the lineage of the artifact named "best" that have no files.
func absentSteps(t *testing.T, s *store.Store) []string {
	best := Must(s.Names.Find(t.Context(), "best"))(t)
	lineage := Must(s.Artifacts.Lineage(t.Context(), best.Address))(t)
	Equal(t, "artifacts in the lineage", len(lineage), 4)
	var steps []string
	for _, m := range lineage {
		if m.Absent {
			steps = append(steps, m.Step)
		}
	}
	return steps
}

func TestACopyLeavesFilesBehindAndKeepsTheLineage(t *testing.T) {
	ctx := t.Context()
	from := storetest.InFolder(t)
	frames := storetest.Commit(t, from, "frames")
	storetest.Commit(t, from, "weights", "frames")
	storetest.Commit(t, from, "latents", "frames", "weights")
	model := storetest.Commit(t, from, "model", "latents")
	storetest.SaveCheckpoint(t, from, "frames", 1)
	OK(t, from.Names.Set(ctx, "best", model.Address, false))

	to := storetest.InFolder(t)
	isWeights := func(m *artifacts.Manifest) bool { return m.Step == "weights" }
	Must(from.CopyTo(ctx, to, model.Address, isWeights))(t)
	storetest.Age(t, to)
	garbage := Must(to.GC.Collect(ctx, gc.Rule{Since: time.Now().Add(-time.Hour)}))(t)
	Equal(t, "groups of garbage", len(garbage), 0)
	storetest.Same(t, "the absent ones", absentSteps(t, to), []string{"frames", "latents"})
	buckettest.CheckKeys(t, to.Bucket(), "artifacts/"+frames.Address, layout.LineageKey(frames.Address))
	buckettest.CheckKeys(t, to.Bucket(), layout.Checkpoints)

	Must(from.CopyTo(ctx, to, model.Address, allFiles))(t)
	storetest.Same(t, "the absent ones after a whole copy", absentSteps(t, to), nil)
	final := Must(to.Checkpoints.Final(ctx, frames.Address))(t)
	Equal(t, "the copied checkpoint", string(final.Data), "state")
}

func TestACopyReplacesADamagedArtifactButNotAnotherResult(t *testing.T) {
	ctx := t.Context()
	from := storetest.InFolder(t)
	m := storetest.Commit(t, from, "x")

	damaged := storetest.InFolder(t)
	there := storetest.Commit(t, damaged, "x")
	OK(t, damaged.Bucket().Delete(ctx, storetest.KeyOf(there, "a.txt")))
	Must(from.CopyTo(ctx, damaged, m.Address, allFiles))(t)
	Must(damaged.Names.Find(ctx, m.Address))(t)

	differing := storetest.InFolder(t)
	Must(differing.Artifacts.Commit(ctx, *m, storetest.Outputs(t, "another")))(t)
	_, err := from.CopyTo(ctx, differing, m.Address, allFiles)
	Refused(t, err, "has another result")
}

func TestCopyingFromANewerStoreIsNoDamage(t *testing.T) {
	from := storetest.InFolder(t)
	address := storetest.At("x")
	buckettest.Put(t, from.Bucket(), layout.ManifestKey(address), `{"format": 99}`)
	_, err := from.CopyTo(t.Context(), storetest.InFolder(t), address, allFiles)
	Refused(t, err, "upgrade")
	Equal(t, "it counts as damage", errors.Is(err, bucket.ErrDamaged), false)
}
