package model

import (
	"errors"
	"math"
	"slices"

	. "github.com/gomlx/gomlx/core/graph"

	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// DihedralTuning continues a trained decoder with losses on its torsion angles. Both are sums over the
// kinds of angle, each with all residues and all frames of the batch pooled.
type DihedralTuning struct {
	BaseWeight       float64 `json:"base_weight" min:"0" doc:"weight of the coordinates' MSE (w_base)"`
	MSEWeight        float64 `json:"mse_weight" min:"0" doc:"weight of the angles' wrapped MSE (lambda_mse)"`
	DivergenceWeight float64 `json:"divergence_weight" min:"0" doc:"weight of the divergence between soft histograms (lambda_div)"`
	Divergence       string  `json:"divergence" oneof:"kl js wasserstein" doc:"which divergence"`
	Fraction         float64 `json:"fraction" above:"0" max:"1" doc:"share of the batches that get the angle terms (f_dih)"`
}

// CheckWeights refuses a loss without angles.
func (t *DihedralTuning) CheckWeights() error {
	if t.MSEWeight == 0 && t.DivergenceWeight == 0 {
		return errors.New("mse_weight and divergence_weight are both 0, so no angle would be tuned; raise one")
	}
	return nil
}

// Task returns the training. Its result is a decoder of the same kind, which must still go through Choose.
func (t *DihedralTuning) Task(in Inputs) (train.Task, error) {
	decoder, err := Describe[Decoder](in.Prior, "decoder")
	if err != nil {
		return train.Task{}, err
	}
	return decoderTask(decoder, in.Prior, in, t.loss(decoder, in.Frames.Protein, t.limitPull)), nil
}

// loss returns the tuning's loss. The decoded coordinates pass through limit on their way to the angle terms.
func (t *DihedralTuning) loss(decoder Decoder, p *md.Protein, limit func(got, mse *Node) *Node) comparison {
	return func(got, want, chance *Node) *Node {
		mse := coordinateLoss(decoder, p)(got, want, chance)
		decoded, truth := pointsOf(limit(got, mse)), pointsOf(want)
		angular := ZerosLike(chance)
		for _, torsions := range tunedTorsions(decoder, p) {
			angular = Add(angular, t.angleLoss(summariseAngles(angles(decoded, torsions), angles(truth, torsions))))
		}
		drawn := ConvertDType(LessThan(chance, ConstAs(chance, t.Fraction)), got.DType())
		return Add(MulScalar(mse, t.BaseWeight), Mul(drawn, angular))
	}
}

// strongestPull is how much harder than the coordinates' error an angle term of weight 1 may pull on an atom.
const strongestPull = 5

// limitPull returns coordinates [3·A, B] as they are, and shortens the gradient of each atom that is pulled too hard.
//
// An angle's gradient has no bound where its atoms come near a line, as they do in a decoder's averaged side chains.
// A kind with few angles also rests its whole term on them. Unlimited, the angle terms' gradient is hundreds of times
// the coordinates', and so noisy that Adam's steps undo the decoder's training.
func (t *DihedralTuning) limitPull(got, mse *Node) *Node {
	// This is the RMS of the gradient of a mean squared error. The floor keeps a perfect decoder from dividing by zero.
	usual := MulScalar(Sqrt(MaxScalar(StopGradient(mse), 1e-12)), 2/float64(got.Shape().Size()))
	limit := MulScalar(usual, strongestPull*(t.MSEWeight+t.DivergenceWeight))
	return IdentityWithCustomGradient(got, func(_, gradient *Node) *Node {
		pulls := Reshape(gradient, -1, 3, dim(gradient, 1))
		strength := Sqrt(ReduceAndKeep(Square(pulls), ReduceMean, 1))
		limited := Mul(pulls, Div(limit, Max(strength, limit)))
		return Reshape(limited, gradient.Shape().Dimensions...)
	})
}

// tunedTorsions returns the atoms of the torsions that a decoder decides, in a list for each kind that the protein has.
func tunedTorsions(decoder Decoder, p *md.Protein) [][][4]int {
	first, last := md.Phi, md.Chi5
	if some, ok := decoder.(partial); ok {
		_, first, last = some.moves(p)
	}
	var kinds [md.Omega + 1][][4]int
	for _, torsion := range p.Torsions() {
		kinds[torsion.Kind] = append(kinds[torsion.Kind], torsion.Atoms)
	}
	return slices.DeleteFunc(kinds[first:last+1], func(torsions [][4]int) bool { return len(torsions) == 0 })
}

// angleSummary is all that the loss needs to know of one kind of torsion.
type angleSummary struct {
	mse       *Node // wrapped
	want, got *Node // histograms
}

const angleSummarySize = 1 + 2*histogramBins

func summariseAngles(got, want *Node) angleSummary {
	return angleSummary{mse: wrappedMSE(got, want), want: softHistogram(want), got: softHistogram(got)}
}

// flat returns the summary as one vector.
func (s angleSummary) flat() *Node { return join(Reshape(s.mse, 1), s.want, s.got) }

func unflattenAngleSummary(flat *Node) angleSummary {
	return angleSummary{
		mse:  scalarAt(flat, 0),
		want: Slice(flat, AxisRange(1, 1+histogramBins)),
		got:  Slice(flat, AxisRange(1+histogramBins, angleSummarySize)),
	}
}

func (t *DihedralTuning) angleLoss(s angleSummary) *Node {
	loss := MulScalar(s.mse, t.MSEWeight)
	if t.DivergenceWeight == 0 {
		return loss
	}
	return Add(loss, MulScalar(divergences[t.Divergence](s.want, s.got), t.DivergenceWeight))
}

// angles returns the torsions [n, B] in radians. GoMLX's Atan2 has no gradient, so a term that is zero supplies it.
func angles(points vectors, torsions [][4]int) *Node {
	cos, sin := dihedrals(points, torsions)
	c, s := StopGradient(cos), StopGradient(sin)
	return Add(StopGradient(Atan2(s, c)), Div(Sub(Mul(c, sin), Mul(s, cos)), AddScalar(Add(Square(c), Square(s)), 1e-12)))
}

func wrappedMSE(got, want *Node) *Node {
	d := Sub(got, want)
	return meanSquare(Sub(d, StopGradient(MulScalar(Round(DivScalar(d, 2*math.Pi)), 2*math.Pi))))
}

const (
	histogramBins = 36
	binWidth      = 2 * math.Pi / histogramBins
)

// softHistogram spreads each angle over the bins near it. Hard bins would have no gradient.
func softHistogram(angles *Node) *Node {
	centres := [][]float64{make([]float64, histogramBins), make([]float64, histogramBins)}
	for b := range histogramBins {
		sin, cos := math.Sincos(-math.Pi + (float64(b)+0.5)*binWidth)
		centres[0][b], centres[1][b] = cos/(binWidth*binWidth), sin/(binWidth*binWidth)
	}
	column := Reshape(angles, -1, 1)
	return ReduceMean(Softmax(project(join(Cos(column), Sin(column)), ConstAs(angles, centres)), 1), 0)
}

func klDivergence(p, q *Node) *Node {
	return ReduceAllSum(Mul(p, Sub(Log(AddScalar(p, 1e-10)), Log(AddScalar(q, 1e-10)))))
}

// divergences compare a true histogram p with a predicted one q.
var divergences = map[string]func(p, q *Node) *Node{
	"kl": klDivergence,
	"js": func(p, q *Node) *Node {
		middle := DivScalar(Add(p, q), 2)
		return DivScalar(Add(klDivergence(p, middle), klDivergence(q, middle)), 2)
	},
	"wasserstein": func(p, q *Node) *Node { // on the circle
		gaps := CumSum(Sub(p, q), 0)
		sorted := Sort(StopGradient(gaps), 0, true)
		median := DivScalar(Add(scalarAt(sorted, histogramBins/2-1), scalarAt(sorted, histogramBins/2)), 2)
		return MulScalar(ReduceAllSum(Abs(Sub(gaps, StopGradient(median)))), binWidth)
	},
}
