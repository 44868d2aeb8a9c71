package metrics

import (
	"context"
	"math"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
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
	if err != nil {
		return Reconstruction{}, err
	}
	if geom.FirstNonFinite(got) >= 0 {
		return Reconstruction{}, &train.DivergedError{}
	}
	coordinates := len(d.Mean)
	return Reconstruction{Got: linalg.Of(got, coordinates), Want: linalg.Of(want, coordinates)}, nil
}

// Errors returns the squared errors for each coordinate, in Å², with no further fit. mse_of_mean is
// what the mean structure would score.
func (r Reconstruction) Errors(d *md.Dataset) Figures {
	backbone, sideChains := d.Partition()
	figures := Figures{"mse": 0, "mse_bb": 0, "mse_sc": 0, "mse_of_mean": 0}
	add := func(name string, got, want []float32) {
		perCoordinate := math.Pow(geom.RMSD(got, want), 2) / 3
		figures[name] += perCoordinate / float64(r.Got.Rows)
	}
	for f := range r.Got.Rows {
		got, want := r.Got.Row(f), r.Want.Row(f)
		add("mse", got, want)
		add("mse_bb", geom.Select(got, backbone), geom.Select(want, backbone))
		add("mse_sc", geom.Select(got, sideChains), geom.Select(want, sideChains))
		add("mse_of_mean", d.Mean, want)
	}
	return figures.defined()
}

// torsionErrors compares the torsions with those of the very frames that were reconstructed: as
// distributions, and angle by angle.
func (r Reconstruction) torsionErrors(a *anatomy) Figures {
	got := make([]Histogram, len(a.torsions))
	want := make([]Histogram, len(a.torsions))
	var squares, counts [md.Omega]float64 // by kind; ω is the last, and is not scored
	for f := range r.Got.Rows {
		for i, torsion := range a.torsions {
			gotAngle := geom.Dihedral(r.Got.Row(f), torsion.Atoms)
			wantAngle := geom.Dihedral(r.Want.Row(f), torsion.Atoms)
			got[i].Add(gotAngle)
			want[i].Add(wantAngle)
			difference := math.Remainder(gotAngle-wantAngle, 2*math.Pi)
			squares[torsion.Kind] += difference * difference
			counts[torsion.Kind]++
		}
	}
	figures := a.torsionFigures(want, got)
	for kind, sum := range squares {
		figures["dihedral_mse"] += sum / max(1, counts[kind])
	}
	return figures
}
