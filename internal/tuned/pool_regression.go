package tuned

import (
	"context"
	"errors"
	"math"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/model"
)

// RegressionPool maps the embeddings of each residue's atoms to a pose and a shape, by regression. The
// pose is the leading directions of its atoms' displacement. The shape is its torsions, in which a
// rotamer looks the same wherever the residue points. Averaging instead would throw the side chains away.
type RegressionPool struct {
	Size   int `json:"size" min:"1" max:"256" doc:"numbers for each residue's pose; its torsions come on top"`
	Frames int `json:"frames" min:"10" doc:"most training frames that the regression is fitted to"`
}

// Kind implements model.Part.
func (*RegressionPool) Kind() string { return "regression-pool" }

// regressionFit is what a RegressionPool's weights hold.
type regressionFit struct {
	model.Shaped
	// Linear maps a residue's pose to its atoms' displacements.
	Linear model.Tensor `tensor:"linear"` // [A, 3, pose]
	// Spread is the ångström that each number of a pose stands for.
	Spread model.Tensor `tensor:"spread"` // [R, pose]
	// Origins are the angles from which the latent counts the torsions.
	Origins model.Tensor `tensor:"origins"` // [T]
}

// regressions is the pooling of a whole protein.
type regressions struct {
	data       *md.Dataset
	embedding  int // numbers for each atom
	shape      model.LatentShape
	residues   []regression
	unrollings []unrolling // one for each free torsion
}

// Fit implements model.Pool, in closed form. Poses have unit variance, and torsions are in radians from
// an origin.
func (p *RegressionPool) Fit(ctx context.Context, e *model.Embedder, d *md.Dataset) (*model.Pooling, error) {
	torsions := d.Tree().Free()
	if len(torsions) == 0 {
		return nil, errors.New("the protein has no torsion that turns; it needs residues with the atoms N, CA, C and O")
	}
	all := newRegressions(d, torsions, e.Latent(), p.Size)
	if err := all.observe(ctx, e, atMost(p.Frames, d.Frames.Train)); err != nil {
		return nil, err
	}
	fit, err := all.solve(ctx)
	if err != nil {
		return nil, err
	}
	weights, err := model.NewWeights(p, fit)
	if err != nil {
		return nil, err
	}
	return &model.Pooling{Latent: all.shape, Weights: weights, Apply: all.apply}, nil
}

// newRegressions gives every residue room in the latent for as many torsions as any has.
func newRegressions(d *md.Dataset, torsions [][4]int, embedding, pose int) *regressions {
	shape := model.LatentShape{PerResidue: true, Pose: pose, Torsions: make([]int, len(torsions))}
	shape.Height = len(d.Residues)
	turns := make([][]turn, len(d.Residues))
	for number, atoms := range torsions {
		residue := d.Atoms[atoms[3]].Residue // The encoder sees a torsion at its last atom.
		counts := make(geom.Histogram, angleBins)
		turns[residue] = append(turns[residue], turn{number: number, atoms: atoms, counts: counts})
		shape.Width = max(shape.Width, pose+len(turns[residue]))
	}
	all := &regressions{data: d, embedding: embedding, shape: shape, unrollings: make([]unrolling, len(torsions))}
	for i, residue := range d.Residues {
		all.residues = append(all.residues, newRegression(residue, embedding, turns[i]))
		for slot, t := range turns[i] {
			all.shape.Torsions[t.number] = i*shape.Width + pose + slot
		}
	}
	return all
}

// observe adds some frames to each residue's sums.
func (all *regressions) observe(ctx context.Context, e *model.Embedder, rows []int) error {
	mean := all.data.Mean
	return e.Embed(ctx, rows, func(rows []int, z []float32) error {
		x, err := all.data.Frames.Gather(rows)
		if err != nil {
			return err
		}
		embeddings := linalg.Of(z, len(z)/len(rows))
		frames := linalg.Of(x, len(mean))
		return parallel.Each(ctx, len(all.residues), func(i int) {
			all.residues[i].add(embeddings, frames, mean)
		})
	})
}

func (all *regressions) solve(ctx context.Context) (regressionFit, error) {
	pose := all.shape.Pose
	linear := linalg.New(len(all.data.Mean), pose)
	spread := linalg.New(len(all.residues), pose)
	err := parallel.For(ctx, len(all.residues), func(i int) error {
		r := &all.residues[i]
		return r.solve(linear.Slice(3*r.First, 3*r.End), spread.Row(i))
	})
	if err != nil {
		return regressionFit{}, err
	}
	origins := make([]float32, len(all.unrollings))
	for _, r := range all.residues {
		for _, t := range r.turns {
			all.unrollings[t.number] = unrollingOf(t.counts)
			origins[t.number] = all.unrollings[t.number].origin
		}
	}
	return regressionFit{
		Shaped:  model.Shaped{Latent: all.shape},
		Linear:  model.NewTensor(linear.Data, len(all.data.Atoms), 3, pose),
		Spread:  matrix(spread),
		Origins: vector(origins),
	}, nil
}

// apply maps the embeddings of some frames to their latents.
func (all *regressions) apply(ctx context.Context, z []float32) ([]float32, error) {
	embeddings := linalg.Of(z, len(all.data.Atoms)*all.embedding)
	latents := linalg.New(embeddings.Rows, all.shape.Size())
	pose := all.shape.Pose
	err := parallel.Each(ctx, len(all.residues), func(i int) {
		r := &all.residues[i]
		predicted := r.predict(embeddings)
		for f := range predicted.Rows {
			latent := latents.Row(f)[i*all.shape.Width:]
			copy(latent, predicted.Row(f)[:pose])
			directions := predicted.Row(f)[pose:]
			for slot, t := range r.turns {
				cos, sin := directions[2*slot], directions[2*slot+1]
				angle := math.Atan2(float64(sin), float64(cos))
				latent[pose+slot] = all.unrollings[t.number].apply(angle)
			}
		}
	})
	return latents.Data, err
}
