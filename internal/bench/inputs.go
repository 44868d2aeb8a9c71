package bench

import (
	"math/rand/v2"
	"path/filepath"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/train"
	"github.com/ldfpg/ldfpg/zarr"
)

// The size of the paper's receptor.
const atoms, residues = 2191, 273

// inputs are made-up frames of that size, with latents in the shapes of the blind and the residue pooling.
type inputs struct{ blind, residue model.Inputs }

func makeInputs(dir string) (inputs, error) {
	rng := train.Random(1, "bench", 0)
	protein := latticeProtein()
	frames, err := noisySeries(filepath.Join(dir, "frames"), protein.Reference, rng)
	if err != nil {
		return inputs{}, err
	}
	d := &md.Dataset{Protein: protein, Frames: frames, Mean: protein.Reference}

	blindShape := model.LatentShape{Block: model.Block{Height: 50, Width: 2}}
	blind, err := pooled(filepath.Join(dir, "blind"), d, blindShape, 16, rng)
	if err != nil {
		return inputs{}, err
	}
	residueShape := model.LatentShape{Block: model.Block{Height: residues, Width: 4}, PerResidue: true}
	residue, err := pooled(filepath.Join(dir, "residue"), d, residueShape, 4, rng)
	if err != nil {
		return inputs{}, err
	}
	return inputs{blind: blind, residue: residue}, nil
}

// latticeProtein has its atoms on a cubic lattice, at about a protein's density.
func latticeProtein() *md.Protein {
	const side, spacing = 13, 2.6
	p := &md.Protein{Reference: make([]float32, 3*atoms)}
	for r := range residues {
		residue := md.Residue{First: r * atoms / residues, End: (r + 1) * atoms / residues}
		p.Residues = append(p.Residues, residue)
		for atom := residue.First; atom < residue.End; atom++ {
			p.Atoms = append(p.Atoms, md.Atom{Residue: r})
			x, y, z := atom%side, atom/side%side, atom/(side*side)
			site := geom.Vec{X: float64(x), Y: float64(y), Z: float64(z)}
			geom.Set(p.Reference, atom, site.Scale(spacing))
		}
	}
	return p
}

// pooled makes up what a pooling of embeddings of some length would leave.
func pooled(dir string, d *md.Dataset, shape model.LatentShape, embedding int, rng *rand.Rand) (model.Inputs, error) {
	firstEmbedding := withNoise(make([]float32, atoms*embedding), rng)
	pool := train.NewWeights()
	err := model.Write(pool, model.Pooled{
		Shaped:         model.Shaped{Latent: shape},
		FirstEmbedding: model.NewTensor(firstEmbedding, atoms, embedding),
	})
	if err != nil {
		return model.Inputs{}, err
	}
	latents, err := noisySeries(dir, make([]float32, shape.Size()), rng)
	return model.Inputs{Frames: d, Latents: latents, Pool: pool}, err
}

func withNoise(values []float32, rng *rand.Rand) []float32 {
	noisy := make([]float32, len(values))
	for i, value := range values {
		noisy[i] = value + float32(0.3*rng.NormFloat64())
	}
	return noisy
}

// noisySeries stores noisy copies of a row.
func noisySeries(dir string, row []float32, rng *rand.Rand) (*md.Series, error) {
	const frames = 160
	out, err := zarr.Create(dir, "frame", zarr.Axis{Name: "value", Size: len(row)})
	if err != nil {
		return nil, err
	}
	defer out.Close()
	for range frames {
		if err := out.Append(withNoise(row, rng)); err != nil {
			return nil, err
		}
	}
	trajectory := md.Run{Frames: frames, HeldOut: frames / 10}
	if err := out.Finish(md.Layout{Runs: []md.Run{trajectory}}); err != nil {
		return nil, err
	}
	return md.OpenSeries(dir)
}
