package metrics

import (
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/md"
)

func prepare(t *testing.T, topology string, trajectories ...string) *md.Dataset {
	system := Must(md.OpenSystem(topology))(t)
	frames := md.Scan{Runs: trajectories}
	return Must(md.Prepare(t.Context(), system, frames, t.TempDir(), func(int) {}))(t)
}

func exampleDataset(t *testing.T) *md.Dataset {
	topology, trajectory := Example(t)
	return prepare(t, topology, trajectory)
}

// receptor returns the protein of the LD-FPG paper, or skips the test.
func receptor(t *testing.T) *md.Protein {
	return prepare(t, Shared(t, "data/d2r/heavy_chain.pdb")).Protein
}

// changed returns every tenth frame, after a change.
func changed(t *testing.T, d *md.Dataset, change func(x []float32)) *Sample {
	s := &Sample{}
	for row := 0; row < d.Frames.Len(); row += 10 {
		x := Must(d.Frames.Gather([]int{row}))(t)
		change(x)
		s.Add(x)
	}
	return s
}

// copies returns every tenth frame as it is.
func copies(t *testing.T, d *md.Dataset) *Sample { return changed(t, d, func([]float32) {}) }

// checkFigures fails unless each wanted figure is there, and near enough.
func checkFigures(t *testing.T, tolerance Tolerance, got, want Figures) {
	t.Helper()
	for name, wanted := range want {
		value, ok := got[name]
		if !ok {
			t.Errorf("there is no figure %s", name)
			continue
		}
		tolerance.Check(t, name, value, wanted)
	}
}
