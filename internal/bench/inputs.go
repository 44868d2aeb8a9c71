package bench

import (
	"errors"
	"math/rand/v2"
	"path/filepath"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/model"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
	"github.com/ldfpg/ldfpg/zarr"
)

// The size of the paper's receptor.
const atoms, residues, frames = 2191, 273, 160

// makeInputs returns made-up frames of that size, with latents as blind and as residue pooling shape them.
func makeInputs(dir string) (blind, residue model.Inputs, err error) {
	rng := train.Random(1, "bench", 0)
	p := &md.Protein{Reference: make([]float32, 3*atoms)}
	for r := range residues {
		p.Residues = append(p.Residues, md.Residue{First: r * atoms / residues, End: (r + 1) * atoms / residues})
		for i := p.Residues[r].First; i < p.Residues[r].End; i++ {
			p.Atoms = append(p.Atoms, md.Atom{Residue: r})
			// A lattice at about a protein's density.
			geom.Set(p.Reference, i, geom.Vec{X: float64(i % 13), Y: float64(i / 13 % 13), Z: float64(i / 169)}.Scale(2.6))
		}
	}
	d := &md.Dataset{Protein: p, Mean: p.Reference}
	if d.Frames, err = noisy(filepath.Join(dir, "frames"), p.Reference, rng); err != nil {
		return blind, residue, err
	}
	pooled := func(name string, layout model.Layout, latent int) (in model.Inputs, err error) {
		in = model.Inputs{Frames: d, Pool: train.NewWeights()}
		in.Pool.Set("z_ref", addNoise(make([]float32, atoms*latent), rng), atoms, latent)
		in.Latents, err = noisy(filepath.Join(dir, name), make([]float32, layout.Size()), rng)
		return in, errors.Join(err, in.Pool.SetNote("layout", layout))
	}
	blind, err1 := pooled("blind", model.Layout{Block: model.Block{Height: 50, Width: 2}}, 16)
	residue, err2 := pooled("residue", model.Layout{Block: model.Block{Height: residues, Width: 4}, PerResidue: true}, 4)
	return blind, residue, errors.Join(err1, err2)
}

func addNoise(values []float32, rng *rand.Rand) []float32 {
	out := make([]float32, len(values))
	for i, v := range values {
		out[i] = v + float32(0.3*rng.NormFloat64())
	}
	return out
}

func noisy(dir string, row []float32, rng *rand.Rand) (*md.Series, error) {
	out, err := zarr.Create(dir, "frame", zarr.Axis{Name: "value", Size: len(row)})
	if err != nil {
		return nil, err
	}
	defer out.Close()
	for range frames {
		if err := out.Append(addNoise(row, rng)); err != nil {
			return nil, err
		}
	}
	if err := out.Finish(md.Layout{Runs: []md.Run{{Frames: frames, HeldOut: frames / 10}}}); err != nil {
		return nil, err
	}
	return md.OpenSeries(dir)
}
