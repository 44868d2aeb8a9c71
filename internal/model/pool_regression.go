package model

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// RegressionPool maps the embeddings of each residue's atoms to a few numbers, by reduced-rank
// regression on their displacements. Averaging them instead would throw the side chains away.
type RegressionPool struct {
	Size   int `json:"size" min:"1" max:"256" doc:"numbers for each residue"`
	Frames int `json:"frames" min:"10" doc:"most training frames that the regression is fitted to"`
}

// Kind implements Part.
func (*RegressionPool) Kind() string { return "regression-pool" }

// regression holds the sums for one residue, over rows of [embeddings, displacements, 1].
type regression struct {
	first, atoms, latent int
	sums                 *mat.SymDense
}

// Fit solves the regression in closed form. The latents have unit variance. The weights also hold the
// linear decoder that goes with them, and the spread in ångström that each latent stands for.
func (p *RegressionPool) Fit(ctx context.Context, e *Embedder, d *md.Dataset) (*Pooling, error) {
	residues := make([]regression, len(d.Residues))
	for i, r := range d.Residues {
		atoms := r.End - r.First
		residues[i] = regression{r.First, atoms, e.Latent, mat.NewSymDense(atoms*(e.Latent+3)+1, nil)}
	}
	rows := train.Spread(d.Frames.Train, min(p.Frames, len(d.Frames.Train)))
	err := e.Embed(ctx, rows, func(rows []int, z []float32) error {
		x, err := d.Frames.Gather(rows)
		if err != nil {
			return err
		}
		moved := linalg.Of(x, len(d.Mean))
		moved.SubRow(d.Mean)
		return parallel.Each(ctx, len(residues), func(i int) { residues[i].add(linalg.Of(z, len(z)/len(rows)), moved) })
	})
	if err != nil {
		return nil, err
	}

	features, variance := len(d.Atoms)*e.Latent, 0.0
	fit := regressionFit{make([]float32, features), linalg.New(features, p.Size), linalg.New(len(d.Mean), p.Size), linalg.New(len(residues), p.Size)}
	for _, r := range residues {
		variance += mat.Trace(r.centre(fit.centre).SliceSym(0, r.atoms*r.latent)) / float64(features)
	}
	if err := parallel.For(ctx, len(residues), func(i int) error { return fit.solve(i, residues[i], 1e-3*variance+1e-12) }); err != nil {
		return nil, err
	}
	weights, err := newWeights(p)
	weights.Set("centre", fit.centre, len(d.Atoms), e.Latent)
	weights.Set("project", fit.project.Data, len(d.Atoms), e.Latent, p.Size)
	weights.Set("linear", fit.linear.Data, len(d.Atoms), 3, p.Size)
	weights.Set("spread", fit.spread.Data, len(residues), p.Size)
	apply := func(ctx context.Context, z []float32) ([]float32, error) {
		return fit.apply(ctx, residues, linalg.Of(z, features))
	}
	return &Pooling{Layout{Block: Block{len(residues), p.Size}, PerResidue: true}, weights, apply}, err
}

func (r regression) add(z, moved linalg.Matrix) {
	width := r.sums.SymmetricDim()
	rows := make([]float64, 0, z.Rows*width)
	for f := range z.Rows {
		for _, v := range z.Row(f)[r.first*r.latent:][:r.atoms*r.latent] {
			rows = append(rows, float64(v))
		}
		for _, v := range moved.Row(f)[3*r.first:][:3*r.atoms] {
			rows = append(rows, float64(v))
		}
		rows = append(rows, 1)
	}
	blas64.Syrk(blas.Trans, 1, blas64.General{Rows: z.Rows, Cols: width, Stride: width, Data: rows}, 1, r.sums.RawSymmetric())
}

// centre turns the sums into covariances, and writes the mean embeddings into their place in means.
func (r regression) centre(means []float32) *mat.SymDense {
	last := r.sums.SymmetricDim() - 1
	r.sums.ScaleSym(1/r.sums.At(last, last), r.sums)
	mean := mat.Col(nil, last, r.sums)
	copy(means[r.first*r.latent:], linalg.Convert[float32](mean[:r.atoms*r.latent]))
	r.sums.SymRankOne(r.sums, -1, mat.NewVecDense(len(mean), mean))
	return r.sums
}

type regressionFit struct {
	centre                  []float32
	project, linear, spread linalg.Matrix
}

func (f *regressionFit) solve(residue int, r regression, ridge float64) error {
	const leastVariance = 1e-4 // Å²
	in, out := r.atoms*r.latent, 3*r.atoms
	gram, ridged := r.sums.SliceSym(0, in), mat.NewSymDense(in, nil)
	ridged.CopySym(gram)
	for i := range in {
		ridged.SetSym(i, i, gram.At(i, i)+ridge)
	}
	var cholesky mat.Cholesky
	if !cholesky.Factorize(ridged) {
		return errors.New("the embeddings are not finite")
	}
	var fit, explained, project mat.Dense
	if err := cholesky.SolveTo(&fit, mat.DenseCopyOf(r.sums).Slice(0, in, in, in+out)); err != nil {
		return err
	}
	explained.Product(fit.T(), gram, &fit)
	variances, axes, err := linalg.Eigen(&explained)
	if err != nil {
		return err
	}
	project.Mul(&fit, axes.T())
	for k := range f.spread.Cols {
		f.spread.Row(residue)[k] = float32(math.Sqrt(leastVariance))
		if k >= out { // a small residue has fewer directions than there are latents
			continue
		}
		spread := math.Sqrt(max(variances[k], leastVariance))
		f.spread.Row(residue)[k] = float32(spread)
		for i := range in {
			f.project.Row(r.first*r.latent + i)[k] = float32(project.At(i, k) / spread)
		}
		for i := range out {
			f.linear.Row(3*r.first + i)[k] = float32(axes.At(k, i) * spread)
		}
	}
	return nil
}

func (f *regressionFit) apply(ctx context.Context, residues []regression, z linalg.Matrix) ([]float32, error) {
	z.SubRow(f.centre)
	size := f.project.Cols
	out := linalg.New(z.Rows, len(residues)*size)
	return out.Data, parallel.Each(ctx, len(residues), func(i int) {
		first, in := residues[i].first*residues[i].latent, residues[i].atoms*residues[i].latent
		blas32.Gemm(blas.NoTrans, blas.NoTrans, 1,
			blas32.General{Rows: z.Rows, Cols: in, Stride: z.Cols, Data: z.Data[first:]},
			blas32.General{Rows: in, Cols: size, Stride: size, Data: f.project.Data[first*size:]}, 0,
			blas32.General{Rows: z.Rows, Cols: size, Stride: out.Cols, Data: out.Data[i*size:]})
	})
}
