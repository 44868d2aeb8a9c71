package metrics

import (
	"math"
	"testing"

	"github.com/ldfpg/ldfpg/internal/geom"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestA100OfTheReceptor(t *testing.T) {
	p := receptor(t)
	anchors := [7]string{"21", "49", "101", "129", "170", "223", "258"}
	// These take the other residue that could be 6.58.
	pairs := [5][2]string{{"24", "263"}, {"49", "88"}, {"93", "121"}, {"186", "207"}, {"A:231:CA", "A:243"}}
	for _, c := range []struct {
		index    A100
		want     float64
		warnings int
	}{
		{index: A100{Preset: "d2r"}, want: -46.88682},
		{index: A100{Anchors: &anchors}, want: -46.88682, warnings: 1},
		{index: A100{Pairs: &pairs}, want: -29.54571},
	} {
		v := Must(VariableSpec{A100: &c.index}.Resolve(&p.Topology))(t)
		Tolerance{Abs: 1e-3}.Check(t, "A100", v.Measure(p.Reference), c.want)
		Mentions(t, v.Formula, "-14.43 × distance(CA of VAL A 24, CA of THR A 263)")
		Equal(t, "warnings of a gap", len(v.Warnings), c.warnings)
		for _, warning := range v.Warnings {
			Mentions(t, warning, "6.58", "ILE A 232")
		}
	}
}

func TestVariablesMeasureTheAtomsThatTheyName(t *testing.T) {
	d := exampleDataset(t)
	measure := func(s VariableSpec) float64 {
		v := Must(s.Resolve(&d.Topology))(t)
		return v.Measure(d.Reference)
	}
	distance := geom.Distance(d.Reference, d.Find(0, "CA"), d.Find(5, "NE1"))
	Equal(t, "distance", measure(VariableSpec{Distance: &[2]string{"1", "6:NE1"}}), distance)

	sum := VariableSpec{Sum: []Term{{Weight: -2, Distance: [2]string{"A:1", "A:6:NE1"}}}, Constant: 3}
	Tolerance{Abs: 1e-9}.Check(t, "sum", measure(sum), 3-2*distance)

	phi := VariableSpec{Torsion: &[4]string{"4:C", "5:N", "5", "5:C"}}
	Tolerance{Abs: 30}.Check(t, "phi in the helix", measure(phi), -60)
}

func TestAFaultyVariableIsRefusedWithTheReason(t *testing.T) {
	d := exampleDataset(t)
	for want, s := range map[string]VariableSpec{
		"exactly one of distance":      {},
		"constant goes only with sum":  {Distance: &[2]string{"1", "2"}, Constant: 1},
		"exactly one of preset":        {A100: &A100{}},
		"exactly one of preset, pairs": {A100: &A100{Preset: "d2r", Anchors: &[7]string{}}},
		"needs VAL 24":                 {A100: &A100{Preset: "d2r"}},
		"outside its chain":            {A100: &A100{Anchors: &[7]string{"1", "1", "1", "1", "1", "1", "1"}}},
		"runs from ASN A 1":            {Distance: &[2]string{"1", "21"}},
		"GLY A 10 has no heavy":        {Distance: &[2]string{"1", "10:CB"}},
		"[CHAIN:]RESIDUE[:NAME]":       {Distance: &[2]string{"TRP6", "1"}},
		"CA of ASN A 1 is named twice": {Distance: &[2]string{"1", "A:1:CA"}},
	} {
		_, err := s.Resolve(&d.Topology)
		Refused(t, err, want)
	}
}

func TestEnsemblesShareBinsAndEmptyBinsHaveNoPMF(t *testing.T) {
	d := new(Variable).Distribution("x", 4, []Values{
		{Ensemble: "md", Values: []float64{0, 0, 0, 8}},
		{Ensemble: "generated", Values: []float64{3, 3}},
	})
	Equal(t, "edges", d.Edges, []float64{0, 2, 4, 6, 8})
	Equal(t, "density", d.Curves[0].Density, []float64{0.375, 0, 0, 0.125})
	Equal(t, "PMF", d.Curves[0].PMF, []*float64{new(0.0), nil, nil, new(math.Log(3))})
	Tolerance{Abs: 1e-12}.Check(t, "divergence", d.Divergence(0, 1), math.Ln2)
}

func TestAnglesAreAveragedAcrossTheSeam(t *testing.T) {
	angle := Variable{Circular: true}
	d := angle.Distribution("x", 0, []Values{{Ensemble: "md", Values: []float64{170, -172}}})
	Tolerance{Abs: 1e-9}.Check(t, "mean", d.Curves[0].Mean, 179)
	Tolerance{Abs: 1e-9}.Check(t, "spread", d.Curves[0].Spread, 9)
}
