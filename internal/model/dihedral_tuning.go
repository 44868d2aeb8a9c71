package model

import (
	"errors"
	"math"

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

// Task returns the training. Its result is a decoder of the same kind.
func (t *DihedralTuning) Task(in Inputs) (train.Task, error) {
	decoder, err := Describe[Decoder](in.Prior, "decoder")
	if err != nil {
		return train.Task{}, err
	}
	p, first, last := in.Frames.Protein, md.Phi, md.Chi5
	if some, ok := decoder.(partial); ok {
		_, first, last = some.moves(p)
	}
	var kinds [md.Omega + 1][][4]int
	for _, torsion := range p.Torsions() {
		kinds[torsion.Kind] = append(kinds[torsion.Kind], torsion.Atoms)
	}
	return decoderTask(decoder, in.Prior, in, func(got, want, chance *Node) *Node {
		a, b, angular := pointsOf(got), pointsOf(want), ZerosLike(chance)
		for _, torsions := range kinds[first : last+1] {
			if len(torsions) > 0 {
				angular = Add(angular, t.angleLoss(angles(a, torsions), angles(b, torsions)))
			}
		}
		drawn := ConvertDType(LessThan(chance, ConstAs(chance, t.Fraction)), got.DType())
		return Add(MulScalar(coordinateLoss(decoder, p)(got, want, chance), t.BaseWeight), Mul(drawn, angular))
	}), nil
}

func (t *DihedralTuning) angleLoss(got, want *Node) *Node {
	loss := MulScalar(wrappedMSE(got, want), t.MSEWeight)
	if t.DivergenceWeight == 0 {
		return loss
	}
	return Add(loss, MulScalar(divergences[t.Divergence](softHistogram(want), softHistogram(got)), t.DivergenceWeight))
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
