package model

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/mat"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// RegressionPool maps the embeddings of each residue's atoms to a pose and a shape, by regression. The
// pose is the leading directions of its atoms' displacement. The shape is its torsions, in which a
// rotamer looks the same wherever the residue points. Averaging instead would throw the side chains away.
type RegressionPool struct {
	Size   int `json:"size" min:"1" max:"256" doc:"numbers for each residue's pose; its torsions come on top"`
	Frames int `json:"frames" min:"10" doc:"most training frames that the regression is fitted to"`
}

// Kind implements Part.
func (*RegressionPool) Kind() string { return "regression-pool" }

// regression is one residue's, from its embeddings to its atoms' displacements and its torsions' directions.
type regression struct {
	md.Residue
	latent  int
	turns   []int         // positions among the free torsions
	sums    *mat.SymDense // over rows of [embeddings, displacements, directions, 1]
	project linalg.Matrix // from embeddings to [pose, directions]
	bias    []float32
}

// Fit solves the regression in closed form. Poses have unit variance, and torsions are in radians from
// an origin. The weights also hold the poses' linear decoder, and the ångström that each number stands for.
func (p *RegressionPool) Fit(ctx context.Context, e *Embedder, d *md.Dataset) (*Pooling, error) {
	torsions := d.Tree().Free()
	if len(torsions) == 0 {
		return nil, errors.New("the protein has no torsion that turns; it needs residues with the atoms N, CA, C and O")
	}
	residues, layout := newRegressions(d.Protein, torsions, e.Latent, p.Size)
	angles := make([]angleCounts, len(torsions))
	err := e.Embed(ctx, train.Spread(d.Frames.Train, min(p.Frames, len(d.Frames.Train))), func(rows []int, z []float32) error {
		x, err := d.Frames.Gather(rows)
		if err != nil {
			return err
		}
		return parallel.Each(ctx, len(residues), func(i int) {
			residues[i].add(torsions, d.Mean, linalg.Of(z, len(z)/len(rows)), linalg.Of(x, len(d.Mean)), angles)
		})
	})
	if err != nil {
		return nil, err
	}
	linear, spread := linalg.New(len(d.Mean), p.Size), linalg.New(len(residues), p.Size)
	if err := parallel.For(ctx, len(residues), func(i int) error {
		return residues[i].solve(linear.Slice(3*residues[i].First, 3*residues[i].End), spread.Row(i))
	}); err != nil {
		return nil, err
	}
	cuts, origins := make([]float64, len(angles)), make([]float32, len(angles))
	for i := range angles {
		cuts[i], origins[i] = angles[i].unroll()
	}
	weights, err := newWeights(p)
	weights.Set("linear", linear.Data, len(d.Atoms), 3, p.Size)
	weights.Set("spread", spread.Data, len(residues), p.Size)
	weights.Set("origins", origins, len(origins))
	return &Pooling{layout, weights, func(ctx context.Context, values []float32) ([]float32, error) {
		z := linalg.Of(values, len(d.Atoms)*e.Latent)
		out := linalg.New(z.Rows, layout.Size())
		return out.Data, parallel.Each(ctx, len(residues), func(i int) {
			y := residues[i].apply(z)
			for f := range y.Rows {
				copy(out.Row(f)[i*layout.Width:], y.Row(f)[:p.Size])
				for slot, t := range residues[i].turns {
					angle := math.Atan2(float64(y.Row(f)[p.Size+2*slot+1]), float64(y.Row(f)[p.Size+2*slot]))
					out.Row(f)[layout.Torsions[t]] = float32(after(cuts[t], angle)) - origins[t]
				}
			}
		})
	}}, err
}

// newRegressions also returns the layout: every residue has room for as many torsions as any has.
func newRegressions(p *md.Protein, torsions [][4]int, latent, pose int) ([]regression, Layout) {
	residues := make([]regression, len(p.Residues))
	l := Layout{Block: Block{Height: len(residues)}, PerResidue: true, Pose: pose, Torsions: make([]int, len(torsions))}
	for i, t := range torsions {
		r := &residues[p.Atoms[t[3]].Residue] // the encoder sees a torsion at its last atom
		r.turns = append(r.turns, i)
		l.Width = max(l.Width, pose+len(r.turns))
	}
	for i := range residues {
		r := &residues[i]
		r.Residue, r.latent = p.Residues[i], latent
		r.sums = mat.NewSymDense(r.atoms()*(latent+3)+2*len(r.turns)+1, nil)
		for slot, t := range r.turns {
			l.Torsions[t] = i*l.Width + pose + slot
		}
	}
	return residues, l
}

func (r *regression) atoms() int { return r.End - r.First }

func (r *regression) add(torsions [][4]int, mean []float32, z, x linalg.Matrix, angles []angleCounts) {
	rows := linalg.New(z.Rows, r.sums.SymmetricDim())
	for f := range z.Rows {
		row := rows.Row(f)[copy(rows.Row(f), z.Row(f)[r.First*r.latent:r.End*r.latent]):]
		for i, v := range x.Row(f)[3*r.First : 3*r.End] {
			row[i] = v - mean[3*r.First+i]
		}
		row = row[3*r.atoms():]
		for slot, t := range r.turns {
			putDirection(row[2*slot:], x.Row(f), torsions[t])
			angles[t].add(math.Atan2(float64(row[2*slot+1]), float64(row[2*slot])))
		}
		row[len(row)-1] = 1
	}
	r.sums.SymRankK(r.sums, 1, rows.Dense().T())
}

// solve sets the projection, and writes the linear decoder [coordinates, pose] and each pose number's spread.
func (r *regression) solve(linear linalg.Matrix, spread []float32) error {
	const leastVariance = 1e-4 // Å²
	in, moves, last, size := r.atoms()*r.latent, 3*r.atoms(), r.sums.SymmetricDim()-1, len(spread)
	frames := r.sums.At(last, last)
	r.sums.ScaleSym(1/frames, r.sums)
	mean := mat.Col(nil, last, r.sums)
	r.sums.SymRankOne(r.sums, -1, mat.NewVecDense(len(mean), mean))

	gram, ridged := r.sums.SliceSym(0, in), mat.NewSymDense(in, nil)
	ridged.CopySym(gram)
	for i := range in { // fewer frames need more damping
		ridged.SetSym(i, i, gram.At(i, i)+mat.Trace(gram)/float64(in)*0.05/frames+1e-12)
	}
	var cholesky mat.Cholesky
	if !cholesky.Factorize(ridged) {
		return errors.New("the embeddings are not finite")
	}
	var fit, explained, pose mat.Dense
	if err := cholesky.SolveTo(&fit, mat.DenseCopyOf(r.sums).Slice(0, in, in, last)); err != nil {
		return err
	}
	displacement := fit.Slice(0, in, 0, moves)
	explained.Product(displacement.T(), gram, displacement)
	variances, axes, err := linalg.Eigen(&explained)
	if err != nil {
		return err
	}
	pose.Mul(displacement, axes.T())
	r.project, r.bias = linalg.New(in, size+2*len(r.turns)), slices.Concat(make([]float32, size), linalg.Convert[float32](mean[in+moves:last]))
	for k := range spread {
		spread[k] = float32(math.Sqrt(leastVariance))
		if k >= moves { // a small residue has fewer directions than a pose has numbers
			continue
		}
		spread[k] = float32(math.Sqrt(max(variances[k], leastVariance)))
		for i := range in {
			r.project.Row(i)[k] = float32(pose.At(i, k)) / spread[k]
		}
		for i := range moves {
			linear.Row(i)[k] = float32(axes.At(k, i)) * spread[k]
		}
	}
	for i := range in {
		copy(r.project.Row(i)[size:], linalg.Convert[float32](fit.RawRowView(i)[moves:]))
		for k, weight := range r.project.Row(i) {
			r.bias[k] -= float32(mean[i]) * weight
		}
	}
	r.sums = nil
	return nil
}

func (r *regression) apply(z linalg.Matrix) linalg.Matrix {
	in, size := r.project.Rows, r.project.Cols
	out := linalg.Of(slices.Repeat(r.bias, z.Rows), size)
	blas32.Gemm(blas.NoTrans, blas.NoTrans, 1,
		blas32.General{Rows: z.Rows, Cols: in, Stride: z.Cols, Data: z.Data[r.First*r.latent:]},
		blas32.General{Rows: in, Cols: size, Stride: size, Data: r.project.Data}, 1,
		blas32.General{Rows: z.Rows, Cols: size, Stride: size, Data: out.Data})
	return out
}
