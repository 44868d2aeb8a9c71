package metrics

import (
	"context"
	"math"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// The prefixes of figures for held-out frames that went through a part of the model, and for those frames themselves.
const (
	Encoder  = "encoder."
	Decoder  = "decoder."
	Original = "original."
)

// Reconstructor returns what a part of the model makes of some frames.
type Reconstructor func(ctx context.Context, rows []int) ([]float32, error)

// Reconstruction is held-out frames, and what a part of the model made of them.
type Reconstruction struct{ Got, Want linalg.Matrix }

// Reconstruct passes up to MaxSamples held-out frames through a part of the model.
func Reconstruct(ctx context.Context, d *md.Dataset, reconstruct Reconstructor) (Reconstruction, error) {
	rows := train.Spread(d.Frames.HeldOut, min(len(d.Frames.HeldOut), MaxSamples))
	want, err := d.Frames.Gather(rows)
	if err != nil {
		return Reconstruction{}, err
	}
	got, err := reconstruct(ctx, rows)
	if err == nil && geom.FirstNonFinite(got) >= 0 {
		err = &train.DivergedError{}
	}
	return Reconstruction{linalg.Of(got, len(d.Mean)), linalg.Of(want, len(d.Mean))}, err
}

// Errors returns the squared errors for each coordinate, in Å², with no further fit. The last is what
// the mean structure would score.
func (r Reconstruction) Errors(d *md.Dataset) Figures {
	backbone, side := d.Partition()
	out := Figures{"mse": 0, "mse_bb": 0, "mse_sc": 0, "mse_of_mean": 0}
	add := func(name string, got, want []float32) {
		out[name] += math.Pow(geom.RMSD(got, want), 2) / 3 / float64(r.Got.Rows)
	}
	for f := range r.Got.Rows {
		got, want := r.Got.Row(f), r.Want.Row(f)
		add("mse", got, want)
		add("mse_bb", geom.Select(got, backbone), geom.Select(want, backbone))
		add("mse_sc", geom.Select(got, side), geom.Select(want, side))
		add("mse_of_mean", d.Mean, want)
	}
	return out.defined()
}

// Paper computes the figures that the LD-FPG paper reports.
type Paper struct {
	data     *md.Dataset
	anatomy  *anatomy
	likeness *likeness
}

// NewPaper prepares for a dataset. lDDT and TM-score are against its first frame.
func NewPaper(d *md.Dataset) *Paper { return &Paper{d, newAnatomy(d.Protein), newLikeness(d.Protein)} }

// Ensembles returns lDDT and TM-score of generated structures, and of as many MD frames.
func (p *Paper) Ensembles(ctx context.Context, generated *Sample) (Figures, error) {
	out, err := p.likeness.figures(ctx, generated.Matrix())
	if err != nil {
		return nil, err
	}
	rows := draw(md.Sequence(p.data.Frames.Len()), "own")
	frames, err := p.data.Frames.Gather(rows[:min(len(rows), len(generated.structures))])
	if err != nil {
		return nil, err
	}
	own, err := p.likeness.figures(ctx, linalg.Of(frames, len(p.data.Mean)))
	out.Add(MD, own)
	return out.defined(), err
}

// Structures returns the figures that need no frames to compare with.
func (p *Paper) Structures(ctx context.Context, structures linalg.Matrix) (Figures, error) {
	out, err := p.likeness.figures(ctx, structures)
	if err != nil {
		return nil, err
	}
	clashes := 0.0
	for f := range structures.Rows {
		clashes += p.anatomy.clashes(structures.Row(f), 2.1)[0]
	}
	out["clashes_2.1"], out["frames"] = clashes/float64(structures.Rows), float64(structures.Rows)
	return out.defined(), nil
}

// Reconstruction adds to those the errors, and the torsions' divergences from the very frames that were reconstructed.
func (p *Paper) Reconstruction(ctx context.Context, r Reconstruction) (Figures, error) {
	out, err := p.Structures(ctx, r.Got)
	if err != nil {
		return nil, err
	}
	out.Add("", r.Errors(p.data))
	torsions := p.anatomy.torsions
	got, want := make([]Histogram, len(torsions)), make([]Histogram, len(torsions))
	var squares, counts [md.Omega]float64
	for f := range r.Got.Rows {
		for i, t := range torsions {
			a, b := geom.Dihedral(r.Got.Row(f), t.Atoms), geom.Dihedral(r.Want.Row(f), t.Atoms)
			got[i].Add(a)
			want[i].Add(b)
			squares[t.Kind] += math.Pow(math.Remainder(a-b, 2*math.Pi), 2)
			counts[t.Kind]++
		}
	}
	for kind, sum := range squares {
		out["dihedral_mse"] += sum / max(1, counts[kind])
	}
	p.anatomy.scoreTorsions(out, want, got)
	return out.defined(), nil
}
