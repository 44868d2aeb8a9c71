package metrics

import (
	"math"
	"slices"
	"testing"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/md"
)

func receptor(t *testing.T) *md.Protein {
	topology := Shared(t, "data/d2r/heavy_chain.pdb")
	return Must(md.Prepare(t.Context(), Must(md.OpenSystem(topology))(t), md.Scan{}, t.TempDir(), func(int) {}))(t).Protein
}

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
	want, p := golden.Structure, receptor(t)
	x, float32s := linalg.Convert[float32](Flat(want.Model)), Tolerance{Abs: 1e-5}
	float32s.Check(t, "lDDT and TM-score", newLikeness(p).score(x), []any{want.LDDT, want.LDDTPaper, want.TM, want.TMPaper})
	Equal(t, "clashes", []float64{newAnatomy(p).clashes(p.Reference, 2.1)[0], newAnatomy(p).clashes(x, 2.1)[0]}, []float64{0, want.Clashes.Model.Clashes})
	geom.Superpose(x, p.Reference, nil)
	errors := Reconstruction{linalg.Of(x, len(x)), linalg.Of(p.Reference, len(x))}.Errors(&md.Dataset{Protein: p, Mean: x})
	float32s.Check(t, "MSE", []float64{errors["mse"], errors["mse_bb"], errors["mse_sc"]}, want.MSE)
}

func TestA100OfTheReceptor(t *testing.T) {
	p := receptor(t)
	explicit := &[5][2]string{{"24", "263"}, {"49", "88"}, {"93", "121"}, {"186", "207"}, {"A:231:CA", "A:243"}}
	for want, definitions := range map[float64][]A100{
		-46.88682: {{Preset: "d2r"}, {Anchors: &[7]string{"21", "49", "101", "129", "170", "223", "258"}}},
		-29.54571: {{Pairs: explicit}},
	} {
		for _, a := range definitions {
			v := Must(VariableSpec{A100: &a}.Resolve(&p.Topology))(t)
			Tolerance{Abs: 1e-3}.Check(t, "A100", v.Measure(p.Reference), want)
			Mentions(t, v.Formula, "-14.43 × distance(CA of VAL A 24, CA of THR A 263)")
			Equal(t, "warns of a gap", len(v.Warnings) == 1, a.Anchors != nil)
			if a.Anchors != nil {
				Mentions(t, v.Warnings[0], "6.58", "ILE A 232")
			}
		}
	}
}

func TestVariablesNameTheirAtomsOrTheFault(t *testing.T) {
	d := exampleDataset(t)
	measure := func(s VariableSpec) float64 { return Must(s.Resolve(&d.Topology))(t).Measure(d.Reference) }
	distance := geom.Distance(d.Reference, d.Find(0, "CA"), d.Find(5, "NE1"))
	Equal(t, "distance", measure(VariableSpec{Distance: &[2]string{"1", "6:NE1"}}), distance)
	Tolerance{Abs: 1e-9}.Check(t, "sum", measure(VariableSpec{Sum: []Term{{-2, [2]string{"A:1", "A:6:NE1"}}}, Constant: 3}), 3-2*distance)
	Tolerance{Abs: 30}.Check(t, "phi in the helix", measure(VariableSpec{Torsion: &[4]string{"4:C", "5:N", "5", "5:C"}}), -60)
	for want, s := range map[string]VariableSpec{
		"exactly one of distance":   {},
		"exactly one of preset":     {A100: &A100{}},
		"exactly one of preset, p":  {A100: &A100{Preset: "d2r", Anchors: &[7]string{}}},
		"needs VAL 24":              {A100: &A100{Preset: "d2r"}},
		"outside its chain":         {A100: &A100{Anchors: &[7]string{"1", "1", "1", "1", "1", "1", "1"}}},
		"runs from ASN A 1":         {Distance: &[2]string{"1", "21"}},
		"GLY A 10 has no heavy":     {Distance: &[2]string{"1", "10:CB"}},
		"[CHAIN:]RESIDUE[:NAME]":    {Distance: &[2]string{"TRP6", "1"}},
		"CA of ASN A 1 is named tw": {Distance: &[2]string{"1", "A:1:CA"}},
	} {
		_, err := s.Resolve(&d.Topology)
		Refused(t, err, want)
	}
}

func TestEnsemblesShareBinsAndEmptyBinsHaveNoPMF(t *testing.T) {
	d := (&Variable{}).Distribution("x", 4, []Values{{"md", []float64{0, 0, 0, 8}}, {"generated", []float64{3, 3}}})
	Equal(t, "edges", d.Edges, []float64{0, 2, 4, 6, 8})
	Equal(t, "density", d.Curves[0].Density, []float64{0.375, 0, 0, 0.125})
	Equal(t, "PMF", d.Curves[0].PMF, []*float64{new(0.0), nil, nil, new(math.Log(3))})
	Tolerance{Abs: 1e-12}.Check(t, "divergence", d.Divergence(0, 1), math.Ln2)
	angle := (&Variable{Circular: true}).Distribution("x", 0, []Values{{"md", []float64{170, -172}}}).Curves[0]
	Tolerance{Abs: 1e-9}.Check(t, "an angle's mean and spread", []float64{angle.Mean, angle.Spread}, []float64{179, 9})
}

func TestReconstructionsWrapAnglesAndStandBesideMD(t *testing.T) {
	d := exampleDataset(t)
	frames := changed(t, d, func([]float32) {})
	paper, own := NewPaper(d), frames.Matrix()
	copies := Must(paper.Ensembles(t.Context(), changed(t, d, func(x []float32) { copy(x, d.Reference) })))(t)
	Tolerance{Abs: 1e-6}.Check(t, "copies of the first frame", []float64{copies["lddt_all"], copies["tm"], copies["tm_sd"]}, []int{1, 1, 0})
	Tolerance{Abs: 0.02}.Check(t, "MD's own", copies["md.lddt_all"], Must(paper.Structures(t.Context(), own))(t)["lddt_all"])

	shaken, sign := linalg.Of(slices.Clone(own.Data), own.Cols), float32(0.01)
	for i := range shaken.Data {
		shaken.Data[i], sign = shaken.Data[i]+sign, -sign
	}
	figures := Must(paper.Reconstruction(t.Context(), Reconstruction{shaken, own}))(t)
	Tolerance{Rel: 1e-3}.Check(t, "MSE for each coordinate", figures["mse"], 1e-4)
	Tolerance{Abs: 0.02}.Check(t, "torsions near 180° do not count a full turn", figures["dihedral_mse"], 0)
}

func TestProjectionIsFittedOnMDAlone(t *testing.T) {
	d := exampleDataset(t)
	p := Must(Project("all", 3, 6, d.Frames, d.Frames))(t)
	var sum, first, second float64
	for _, point := range p.MD {
		sum, first, second = sum+float64(point[0]), first+float64(point[0]*point[0]), second+float64(point[1]*point[1])
	}
	Tolerance{Abs: 1e-3}.Check(t, "mean", sum/float64(len(p.MD)), 0)
	Tolerance{Rel: 1e-3}.Check(t, "variances", first/second, p.Explained[0]/p.Explained[1])
	Tolerance{Abs: 1e-5}.Check(t, "the same latent", p.Generated[1], p.MD[2])
}

func TestEnergyMatchesThePaper(t *testing.T) {
	figures := UsualPower.Energy(0, 30_000*3600)
	Tolerance{Rel: 0.01}.Check(t, "kWh and kg", []float64{figures["kwh"], figures["co2_kg"]}, []float64{10_920, 4800})
}
