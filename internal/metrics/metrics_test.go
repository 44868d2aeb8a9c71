package metrics

import (
	"slices"
	"testing"

	"github.com/ldfpg/ldfpg/internal/geom"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/md"
)

func histogramOf(angles []float64) *Histogram {
	var h Histogram
	for _, angle := range angles {
		h.Add(angle)
	}
	return &h
}

func TestDivergencesMatchGolden(t *testing.T) {
	var golden struct {
		Tolerance   Tolerance
		Divergences []struct {
			Name        string
			MD, Model   []float64
			Counts      Histogram `json:"counts_md"`
			KL, JSD     float64
			Wasserstein float64 `json:"wasserstein_circle"`
		}
	}
	Golden(t, "metrics", &golden)
	Equal(t, "cases", len(golden.Divergences), 3)
	for _, c := range golden.Divergences {
		p, q := histogramOf(c.MD), histogramOf(c.Model)
		Equal(t, c.Name, *p, c.Counts)
		golden.Tolerance.Check(t, c.Name, []float64{KL(p, q), JSD(p, q), Wasserstein(p, q)}, []float64{c.KL, c.JSD, c.Wasserstein})
	}
}

func exampleDataset(t *testing.T) *md.Dataset {
	topology, trajectory := Example(t)
	return Must(md.Prepare(t.Context(), Must(md.OpenSystem(topology))(t), md.Scan{Runs: []string{trajectory}}, t.TempDir(), func(int) {}))(t)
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

func TestScoresTellCopiesMirrorsAndClashesApart(t *testing.T) {
	d := exampleDataset(t)
	copies := Must(Score(t.Context(), d, changed(t, d, func([]float32) {})))(t)
	Tolerance{Abs: 5e-3}.Check(t, "novelty and faults of copies", []float64{copies["novelty"], copies["clashes_2.1"], copies["inverted_centres"]}, []int{0, 0, 0})
	Tolerance{Rel: 0.4}.Check(t, "copies beside MD's own", copies["jsd_sc_each"], copies["md.jsd_sc_each"])
	Equal(t, "size of MD's sample", copies["md.frames"], 200)
	for _, definition := range Definitions {
		Equal(t, definition.Name+" is there", copies.Text(definition.Name) != "-", true)
	}

	mirrored := Must(Score(t.Context(), d, changed(t, d, func(x []float32) {
		for i := range x {
			x[i] = -x[i]
		}
	})))(t)
	// 17 residues that are not glycine, one isoleucine and two leucines.
	Tolerance{Abs: 1e-9}.Check(t, "inverted centres", mirrored["inverted_centres"], 20)
	Tolerance{Abs: 1e-6}.Check(t, "bonds", mirrored["bond_rms"], copies["bond_rms"])

	last := len(d.Atoms) - 1
	crowded := Must(ScoreHeldOut(t.Context(), d, changed(t, d, func(x []float32) { geom.Set(x, last, geom.At(x, 0)) })))(t)
	Equal(t, "clashes", crowded["held_out.clashes_2.1"] >= 2 && crowded["md.held_out.clashes_2.1"] == 0, true)
}

func TestASampleIsDrawnFromAllThatItSaw(t *testing.T) {
	s := &Sample{}
	for i := range 10 * MaxSamples {
		s.Add([]float32{float32(i)})
	}
	kept := Flat(s.structures)
	Equal(t, "distinct", len(slices.Compact(slices.Sorted(slices.Values(kept)))), MaxSamples)
	Tolerance{Rel: 0.1}.Check(t, "median", median(kept), 5*MaxSamples)
}
