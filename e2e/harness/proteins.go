package harness

import (
	"path/filepath"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// Simulation names the files of an MD simulation.
type Simulation struct {
	Topology     string
	Trajectories []string
}

// Files returns the topology and then the trajectories, as "fit" and "inspect" take them.
func (s Simulation) Files() Args { return Args{s.Topology}.With(s.Trajectories...) }

// ExampleSimulation returns the embedded Trp-cage.
func ExampleSimulation(t testing.TB) Simulation {
	topology, trajectory := Example(t)
	return Simulation{topology, []string{trajectory}}
}

// SharedSimulation returns a protein of the outside data, or skips the test.
func SharedSimulation(t testing.TB, protein string) Simulation {
	folder := Shared(t, "data/"+protein)
	return Simulation{
		Topology:     filepath.Join(folder, "topology.pdb"),
		Trajectories: Must(filepath.Glob(filepath.Join(folder, "*.xtc")))(t),
	}
}

// CappedPeptide returns a peptide with caps from the outside data, or skips the test.
func CappedPeptide(t testing.TB) Simulation {
	return Simulation{
		Topology:     Shared(t, "formats/native.pdb"),
		Trajectories: []string{Shared(t, "formats/frame0.xtc")},
	}
}

// SolvatedComplex simulates two Trp-cages in a dodecahedron of water for 30 frames, or skips the
// test.
func SolvatedComplex(t testing.TB) Simulation {
	topology, _ := Example(t)
	stem := filepath.Join(t.TempDir(), "complex")
	Python(t, InRepository(t, "e2e/testdata/simulate.py"), topology, stem)
	return Simulation{stem + ".cif", []string{stem + ".dcd"}}
}
