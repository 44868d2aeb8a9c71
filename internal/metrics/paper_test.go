package metrics

import (
	"slices"
	"testing"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/md"
)

func TestStructureScoresMatchGolden(t *testing.T) {
	type tm struct{ Value float64 }
	var golden struct {
		Structure struct {
			Model     any
			MSE       struct{ All, Backbone, Sidechain float64 } `json:"mse_after_all_atom_fit"`
			LDDT      struct{ All, Backbone, CA float64 }
			LDDTPaper struct{ All, Backbone float64 } `json:"lddt_paper"`
			TM        tm
			TMPaper   struct{ All, Backbone tm } `json:"tm_paper"`
			Clashes   struct{ Reference, Model struct{ Clashes float64 } }
		}
	}
	Golden(t, "metrics", &golden)
	want := golden.Structure
	p := receptor(t)
	x := linalg.Convert[float32](Flat(want.Model))
	singlePrecision := Tolerance{Abs: 1e-5}

	checkFigures(t, singlePrecision, newLikeness(p).score(x), Figures{
		"lddt_all":       want.LDDT.All,
		"lddt_bb":        want.LDDT.Backbone,
		"lddt_ca":        want.LDDT.CA,
		"lddt_paper_all": want.LDDTPaper.All,
		"lddt_paper_bb":  want.LDDTPaper.Backbone,
		"tm":             want.TM.Value,
		"tm_paper_all":   want.TMPaper.All.Value,
		"tm_paper_bb":    want.TMPaper.Backbone.Value,
	})

	a := newAnatomy(p)
	Equal(t, "clashes of the reference", a.clashes(p.Reference, severeClash)[0], 0)
	Equal(t, "clashes of the model", a.clashes(x, severeClash)[0], want.Clashes.Model.Clashes)

	geom.Superpose(x, p.Reference, nil)
	fitted := Reconstruction{Got: linalg.Of(x, len(x)), Want: linalg.Of(p.Reference, len(x))}
	checkFigures(t, singlePrecision, fitted.Errors(&md.Dataset{Protein: p, Mean: x}), Figures{
		"mse":    want.MSE.All,
		"mse_bb": want.MSE.Backbone,
		"mse_sc": want.MSE.Sidechain,
	})
}

func TestCopiesOfTheFirstFrameAreFullyLikeItAndStandBesideMD(t *testing.T) {
	d := exampleDataset(t)
	paper := NewPaper(d)
	firstFrames := changed(t, d, func(x []float32) { copy(x, d.Reference) })
	figures := Must(paper.Ensembles(t.Context(), firstFrames))(t)
	checkFigures(t, Tolerance{Abs: 1e-6}, figures, Figures{"lddt_all": 1, "tm": 1, "tm_sd": 0})

	ofFrames := Must(paper.Structures(t.Context(), copies(t, d).Matrix()))(t)
	Tolerance{Abs: 0.02}.Check(t, "MD's own", figures["md.lddt_all"], ofFrames["lddt_all"])
}

func TestTheErrorsOfAReconstructionWrapAngles(t *testing.T) {
	d := exampleDataset(t)
	frames := copies(t, d).Matrix()
	shaken := linalg.Of(slices.Clone(frames.Data), frames.Cols)
	shift := float32(0.01)
	for i := range shaken.Data {
		shaken.Data[i] += shift
		shift = -shift
	}
	figures := Must(NewPaper(d).Reconstruction(t.Context(), Reconstruction{Got: shaken, Want: frames}))(t)
	Tolerance{Rel: 1e-3}.Check(t, "MSE for each coordinate", figures["mse"], 1e-4)
	Tolerance{Abs: 0.02}.Check(t, "torsions near 180° do not count a full turn", figures["dihedral_mse"], 0)
}
