package tuned

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/mat"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/nn"
	"github.com/ldfpg/ldfpg/md"
)

// turn is one of a residue's free torsions.
type turn struct {
	number int // among all free torsions
	atoms  [4]int
	counts geom.Histogram // of its angles in the observed frames
}

// regression is one residue's. It goes from its atoms' embeddings to their displacements, and to the
// cosine and sine of each of its torsions.
type regression struct {
	md.Residue
	turns     []turn
	embedding int // numbers for each atom
	// These count the embeddings, the displacements, and the cosines and sines.
	inputs, moves, directions int

	// sums holds the products of all pairs of columns, in rows of those three groups and a 1.
	sums *mat.SymDense
	// Once solved, embeddings × weights + bias is the pose and then the directions.
	weights linalg.Matrix
	bias    []float32
}

func newRegression(residue md.Residue, embedding int, turns []turn) regression {
	atoms := residue.End - residue.First
	r := regression{
		Residue:    residue,
		turns:      turns,
		embedding:  embedding,
		inputs:     atoms * embedding,
		moves:      3 * atoms,
		directions: 2 * len(turns),
	}
	r.sums = mat.NewSymDense(r.inputs+r.moves+r.directions+1, nil)
	return r
}

// add takes the embeddings and the coordinates of whole frames, one in each row.
func (r *regression) add(embeddings, frames linalg.Matrix, mean []float32) {
	rows := linalg.New(frames.Rows, r.sums.SymmetricDim())
	for f := range frames.Rows {
		row := rows.Row(f)
		x := frames.Row(f)
		copy(row[:r.inputs], embeddings.Row(f)[r.First*r.embedding:])

		displacements := row[r.inputs:]
		for i := range r.moves {
			displacements[i] = x[3*r.First+i] - mean[3*r.First+i]
		}
		directions := row[r.inputs+r.moves:]
		for slot, t := range r.turns {
			cos, sin := nn.Direction(x, t.atoms)
			directions[2*slot], directions[2*slot+1] = cos, sin
			t.counts.AddWrapped(math.Atan2(float64(sin), float64(cos)))
		}
		row[len(row)-1] = 1
	}
	r.sums.SymRankK(r.sums, 1, rows.Dense().T())
}

// columnMoments describes the columns of the rows that a regression has seen.
type columnMoments struct {
	frames     float64
	mean       []float64
	covariance *mat.SymDense
}

// takeMoments uses up the sums, which are too large to keep for every residue.
func (r *regression) takeMoments() columnMoments {
	m := r.sums
	r.sums = nil
	ones := m.SymmetricDim() - 1
	frames := m.At(ones, ones)
	m.ScaleSym(1/frames, m)
	mean := mat.Col(nil, ones, m)
	m.SymRankOne(m, -1, mat.NewVecDense(len(mean), mean))
	return columnMoments{frames: frames, mean: mean, covariance: m}
}

// ridge returns the damped least-squares map from the first columns to the outputs that follow them.
func (m columnMoments) ridge(inputs, outputs int) (*mat.Dense, error) {
	gram := m.covariance.SliceSym(0, inputs)
	// Fewer frames need more damping.
	damping := mat.Trace(gram) / float64(inputs) * 0.05 / m.frames
	damped := mat.NewSymDense(inputs, nil)
	damped.CopySym(gram)
	for i := range inputs {
		damped.SetSym(i, i, gram.At(i, i)+damping+1e-12)
	}
	var cholesky mat.Cholesky
	if !cholesky.Factorize(damped) {
		return nil, errors.New("the embeddings are not finite")
	}
	withOutputs := mat.DenseCopyOf(m.covariance).Slice(0, inputs, inputs, inputs+outputs)
	var fit mat.Dense
	if err := cholesky.SolveTo(&fit, withOutputs); err != nil {
		return nil, err
	}
	return &fit, nil
}

// solve sets the weights and the bias. It also writes the linear map from the pose to the displacements
// [moves, pose], and the spread of each number of the pose.
func (r *regression) solve(linear linalg.Matrix, spread []float32) error {
	moments := r.takeMoments()
	fit, err := moments.ridge(r.inputs, r.moves+r.directions)
	if err != nil {
		return err
	}
	pose := len(spread)
	r.weights = linalg.New(r.inputs, pose+r.directions)
	toMoves := fit.Slice(0, r.inputs, 0, r.moves)
	if err := r.solvePose(toMoves, moments.covariance.SliceSym(0, r.inputs), linear, spread); err != nil {
		return err
	}
	for i := range r.inputs {
		toDirections := fit.RawRowView(i)[r.moves:]
		copy(r.weights.Row(i)[pose:], linalg.Convert[float32](toDirections))
	}

	// The mean embeddings must give a pose of zeros, and the mean directions.
	meanDirections := moments.mean[r.inputs+r.moves:][:r.directions]
	r.bias = slices.Concat(make([]float32, pose), linalg.Convert[float32](meanDirections))
	for i := range r.inputs {
		for k, weight := range r.weights.Row(i) {
			r.bias[k] -= float32(moments.mean[i]) * weight
		}
	}
	return nil
}

// solvePose takes as the pose the principal axes of the displacements that the embeddings explain, each
// at unit variance.
func (r *regression) solvePose(toMoves, gram mat.Matrix, linear linalg.Matrix, spread []float32) error {
	const leastVariance = 1e-4 // Å²
	var explained, toAxes mat.Dense
	explained.Product(toMoves.T(), gram, toMoves)
	variances, axes, err := linalg.Eigen(&explained)
	if err != nil {
		return err
	}
	toAxes.Mul(toMoves, axes.T())
	for k := range spread {
		if k >= r.moves { // A small residue has fewer axes than a pose has numbers.
			spread[k] = float32(math.Sqrt(leastVariance))
			continue
		}
		spread[k] = float32(math.Sqrt(max(variances[k], leastVariance)))
		for i := range r.inputs {
			r.weights.Row(i)[k] = float32(toAxes.At(i, k)) / spread[k]
		}
		for i := range r.moves {
			linear.Row(i)[k] = float32(axes.At(k, i)) * spread[k]
		}
	}
	return nil
}

// predict returns the residue's pose and directions for the embeddings of whole frames.
func (r *regression) predict(embeddings linalg.Matrix) linalg.Matrix {
	frames := embeddings.Rows
	outputs := r.weights.Cols
	predicted := linalg.Of(slices.Repeat(r.bias, frames), outputs)
	// The stride picks the residue's own columns, with no copy.
	own := blas32.General{
		Rows: frames, Cols: r.inputs, Stride: embeddings.Cols, Data: embeddings.Data[r.First*r.embedding:],
	}
	weights := blas32.General{Rows: r.inputs, Cols: outputs, Stride: outputs, Data: r.weights.Data}
	sum := blas32.General{Rows: frames, Cols: outputs, Stride: outputs, Data: predicted.Data}
	blas32.Gemm(blas.NoTrans, blas.NoTrans, 1, own, weights, 1, sum)
	return predicted
}
