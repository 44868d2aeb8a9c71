package metrics

import (
	"os"
	"slices"
	"testing"

	"github.com/ldfpg/ldfpg/internal/geom"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/md"
)

func TestCopiesOfFramesScoreLikeMDButHaveNoNovelty(t *testing.T) {
	d := exampleDataset(t)
	figures := Must(Score(t.Context(), d, copies(t, d)))(t)
	checkFigures(t, Tolerance{Abs: 5e-3}, figures, Figures{"novelty": 0, "clashes_2.1": 0, "inverted_centres": 0})
	Tolerance{Rel: 0.4}.Check(t, "copies beside MD's own", figures["jsd_sc_each"], figures["md.jsd_sc_each"])
	Equal(t, "size of MD's sample", figures["md.frames"], 200)
	for _, definition := range Definitions {
		Equal(t, definition.Name+" is there", figures.Text(definition.Name) != "-", true)
	}
}

func TestAMirrorImageInvertsEveryCentreAndKeepsItsBonds(t *testing.T) {
	d := exampleDataset(t)
	mirrored := changed(t, d, func(x []float32) {
		for i := range x {
			x[i] = -x[i]
		}
	})
	ofMirrored := Must(Score(t.Context(), d, mirrored))(t)
	ofCopies := Must(Score(t.Context(), d, copies(t, d)))(t)
	// There are 17 residues that are not glycine, one isoleucine and two leucines.
	Tolerance{Abs: 1e-9}.Check(t, "inverted centres", ofMirrored["inverted_centres"], 20)
	Tolerance{Abs: 1e-6}.Check(t, "bonds", ofMirrored["bond_rms"], ofCopies["bond_rms"])
}

func TestAnAtomOnTopOfAnotherClashes(t *testing.T) {
	d := exampleDataset(t)
	last := len(d.Atoms) - 1
	crowded := changed(t, d, func(x []float32) { geom.Set(x, last, geom.At(x, 0)) })
	figures := Must(ScoreHeldOut(t.Context(), d, crowded))(t)
	Equal(t, "the ensemble has two clashes or more", figures["held_out.clashes_2.1"] >= 2, true)
	checkFigures(t, Tolerance{}, figures, Figures{"md.held_out.clashes_2.1": 0})
}

func TestASampleIsDrawnFromAllThatItSaw(t *testing.T) {
	s := &Sample{}
	for i := range 10 * MaxSamples {
		s.Add([]float32{float32(i)})
	}
	kept := Flat(s.structures)
	Tolerance{Rel: 0.1}.Check(t, "median", median(kept), 5*MaxSamples)
	slices.Sort(kept)
	Equal(t, "distinct", len(slices.Compact(kept)), MaxSamples)
}

func TestScoringFilesTakesTheSamePartOfBothAndLeavesNoScratch(t *testing.T) {
	topology, trajectory := Example(t)
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	files := Files{
		Topology: topology,
		Part:     md.Selection{Residues: []string{"2-9"}},
		Frames:   md.Scan{Runs: []string{trajectory}, Span: md.Span{Stop: 30, Stride: 1}},
		Ensemble: []string{topology, topology},
		// A file that names its atoms needs no other topology.
		EnsembleTopology: "missing.pdb",
	}
	plain := Must(ScoreFiles(t.Context(), files, false))(t)
	checkFigures(t, Tolerance{}, plain, Figures{"frames": 2, "md.frames": 2})
	Equal(t, "the TM-score unless it is asked for", plain.Text("tm"), "-")

	withPaper := Must(ScoreFiles(t.Context(), files, true))(t)
	checkFigures(t, Tolerance{}, withPaper, plain)
	Equal(t, "there is a TM-score", withPaper["tm"] > 0, true)

	files.Ensemble = []string{trajectory}
	_, err := ScoreFiles(t.Context(), files, false)
	Refused(t, err, "missing.pdb")
	Equal(t, "scratch folders left", len(Must(os.ReadDir(scratch))(t)), 0)
}
