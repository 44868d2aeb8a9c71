package paper

import (
	"errors"
	"slices"

	. "github.com/gomlx/gomlx/core/graph"

	"github.com/ldfpg/ldfpg/internal/nn"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/model"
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
func (t *DihedralTuning) Task(in model.Inputs) (train.Task, error) {
	decoder, err := model.Load[model.Decoder](in.Parts, in.Prior, "decoder")
	if err != nil {
		return train.Task{}, err
	}
	loss := t.loss(decoder, in.Frames.Protein, t.limitPull)
	return model.DecoderTask(decoder, in.Prior, in, loss), nil
}

// loss returns the tuning's loss. The decoded coordinates pass through limit on their way to the angles.
func (t *DihedralTuning) loss(decoder model.Decoder, p *md.Protein, limit func(got, mse *Node) *Node) model.Comparison {
	return func(got, want, chance *Node) *Node {
		mse := coordinateError(decoder, p, got, want)
		decoded := pointsOf(limit(got, mse))
		truth := pointsOf(want)
		angular := ZerosLike(chance)
		for _, torsions := range tunedTorsions(decoder, p) {
			summary := summariseAngles(angles(decoded, torsions), angles(truth, torsions))
			angular = Add(angular, t.angleLoss(summary))
		}
		// Only some batches get the angle terms. Drawn is 1 for those, and 0 for the others.
		drawn := ConvertDType(LessThan(chance, ConstAs(chance, t.Fraction)), got.DType())
		return Add(MulScalar(mse, t.BaseWeight), Mul(drawn, angular))
	}
}

func (t *DihedralTuning) angleLoss(s angleSummary) *Node {
	loss := MulScalar(s.mse, t.MSEWeight)
	if t.DivergenceWeight == 0 {
		return loss
	}
	divergence := divergences[t.Divergence](s.want, s.got)
	return Add(loss, MulScalar(divergence, t.DivergenceWeight))
}

// strongestPull is how much harder than the coordinates' error an angle term of weight 1 may pull on an atom.
const strongestPull = 5

// limitPull returns coordinates [3·A, B] as they are, and shortens the gradient of each atom that is
// pulled too hard.
//
// An angle's gradient has no bound where its atoms come near a line, as they do in a decoder's averaged
// side chains. A kind with few angles also rests its whole term on them. Unlimited, the angle terms'
// gradient is hundreds of times the coordinates', and so noisy that Adam undoes the decoder's training.
func (t *DihedralTuning) limitPull(got, mse *Node) *Node {
	// The floor keeps a perfect decoder from dividing by zero.
	rmsError := Sqrt(MaxScalar(StopGradient(mse), 1e-12))
	// This is the RMS of the gradient of a mean squared error.
	usualPull := MulScalar(rmsError, 2/float64(got.Shape().Size()))
	limit := MulScalar(usualPull, strongestPull*(t.MSEWeight+t.DivergenceWeight))
	return IdentityWithCustomGradient(got, func(_, gradient *Node) *Node {
		pulls := Reshape(gradient, -1, 3, nn.Dim(gradient, 1))
		strength := Sqrt(ReduceAndKeep(Square(pulls), ReduceMean, 1))
		shortening := Div(limit, Max(strength, limit))
		return Reshape(Mul(pulls, shortening), gradient.Shape().Dimensions...)
	})
}

// tunedTorsions returns the atoms of the torsions that a decoder decides, in a list for each kind that
// the protein has.
func tunedTorsions(decoder model.Decoder, p *md.Protein) [][][4]int {
	first, last := md.Phi, md.Chi5
	if some, ok := decoder.(partial); ok {
		first, last = some.decidedTorsions()
	}
	var byKind [md.Omega + 1][][4]int
	for _, torsion := range p.Torsions() {
		byKind[torsion.Kind] = append(byKind[torsion.Kind], torsion.Atoms)
	}
	isEmpty := func(torsions [][4]int) bool { return len(torsions) == 0 }
	return slices.DeleteFunc(byKind[first:last+1], isEmpty)
}
