package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/md"
)

// someFrames returns the example's heavy atoms, and every fiftieth of its frames.
func someFrames(t *testing.T) (md.Topology, [][]float32) {
	topology, trajectory := Example(t)
	system := Must(md.OpenSystem(topology))(t)
	chosen := md.Scan{Runs: []string{trajectory}, Span: md.Span{Stride: 50}}
	var frames [][]float32
	keep := func(_ int, frame []float32) error {
		frames = append(frames, slices.Clone(frame))
		return nil
	}
	OK(t, system.Visit(t.Context(), chosen, keep))
	return system.Heavy, frames
}

// backbonePDB returns frames of the example as models with only the atoms N, CA and C.
func backbonePDB(t *testing.T) string {
	keptLine := regexp.MustCompile(`(?m)^(ATOM.{9}(N|CA|C) |END).*\n`)
	atoms, frames := someFrames(t)
	var lines []string
	for _, frame := range frames {
		model := Must(md.NewProtein(atoms, frame).MarshalText())(t)
		lines = append(lines, keptLine.FindAllString(string(model), -1)...)
	}
	return strings.Join(lines, "")
}

func TestABackboneAndACappedPeptideAreFitted(t *testing.T) {
	d := NewDesk(t)
	fit := Args{"fit", "--out", "out", "--samples", "20"}.Set("*.train_steps=20")
	fitted := func(files ...string) *md.Topology {
		d.Run(fit.With(files...)...)
		Mentions(t, d.Read("out/report.html"), "jsd_bb_each")
		return Must(md.ReadTopology(d.Path("out/topology.pdb")))(t)
	}
	backbone := fitted(d.Write("backbone.pdb", backbonePDB(t)))
	Equal(t, "atoms of the backbone", len(backbone.Atoms), 3*20)
	capped := fitted(CappedPeptide(t).Files()...)
	Equal(t, "the cap", capped.Residues[0].Name, "ACE")
}

// swapAtoms returns the same structures, with two atoms listed in each other's place.
func swapAtoms(atoms md.Topology, frames [][]float32, a, b int) (md.Topology, [][]float32) {
	swapped := md.Topology{Residues: atoms.Residues, Atoms: slices.Clone(atoms.Atoms)}
	swapped.Atoms[a], swapped.Atoms[b] = swapped.Atoms[b], swapped.Atoms[a]
	var swappedFrames [][]float32
	for _, frame := range frames {
		changed := slices.Clone(frame)
		copy(changed[3*a:], frame[3*b:3*b+3])
		copy(changed[3*b:], frame[3*a:3*a+3])
		swappedFrames = append(swappedFrames, changed)
	}
	return swapped, swappedFrames
}

func TestScoreTakesAtomsByName(t *testing.T) {
	d := NewDesk(t)
	writePDB := func(name string, atoms md.Topology, frames [][]float32) {
		protein := md.NewProtein(atoms, frames[0])
		OK(t, md.WriteFile(d.Path(name), protein, frames...))
	}
	atoms, frames := someFrames(t)
	writePDB("usual.pdb", atoms, frames)
	oxygen := atoms.Find(0, "OD1")
	nitrogen := atoms.Find(0, "ND2")
	swappedAtoms, swappedFrames := swapAtoms(atoms, frames, oxygen, nitrogen)
	writePDB("swapped.pdb", swappedAtoms, swappedFrames)
	d.Write("both.pdb", d.Read("usual.pdb")+d.Read("swapped.pdb"))

	topology, _ := Example(t)
	comparisons := []struct{ reference, generated string }{
		{"swapped.pdb", "usual.pdb"},
		{"usual.pdb", "both.pdb"},
	}
	for _, c := range comparisons {
		score := d.Run("score", "--json", "--top", topology, "--ref", c.reference, "--gen", c.generated)
		Tolerance{Abs: 0.02}.Check(t, c.generated+" against "+c.reference, score.Figures()["rmwd"], 0)
	}
	fit := d.Exits(BadInput, "fit", topology, "swapped.pdb", "--out", "out")
	fit.Says("swapped.pdb", "ND2", "OD1", "another order")
}
