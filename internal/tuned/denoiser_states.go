package tuned

import (
	"cmp"
	"math"
	"math/rand/v2"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"github.com/ldfpg/ldfpg/internal/nn"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/train"
)

// StateDenoiser denoises a latent, given its state. It starts from the exact posterior of what States
// fitted, in which every torsion already has MD's distribution. A small network for each residue only
// has to learn how torsions and poses go together.
//
// Its graphs keep the batch last: a latent is [P + T, B], and mixtures are [M, T, B].
type StateDenoiser struct {
	Width       int     `json:"width" min:"0" max:"4096" doc:"width of the network; 0 sizes it to the protein"`
	NoiseMean   float64 `json:"noise_mean" doc:"mean logarithm of the noise level in training"`
	NoiseSpread float64 `json:"noise_spread" above:"0" doc:"deviation of that logarithm"`
	Timesteps   int     `json:"sampler_steps" min:"1" max:"1000" doc:"second-order stochastic steps for a sample"`
}

// Kind implements model.Part.
func (*StateDenoiser) Kind() string { return "state-denoiser" }

// Task returns the training. If the width is open, it settles it.
func (s *StateDenoiser) Task(in model.Inputs) (train.Task, error) {
	states, err := model.Read[statesFit](in.Prior)
	if err != nil {
		return train.Task{}, err
	}
	latents := in.Latents
	residues := latents.RowShape()[0]
	s.Width = cmp.Or(s.Width, usualWidth(residues))
	batch, updates := usualTraining(residues, len(latents.Train), s.Width)
	// The frames' states are left out, because a model holds nothing about single frames.
	given, err := model.NewWeights(s, states.closedForm)
	if err != nil {
		return train.Task{}, err
	}
	shape := states.Latent
	stateOf := states.State.Values
	scaled := scaledLatents{latents: latents, positions: diffusedPositions(shape), scale: states.Scale.Values}
	return train.Task{
		Train:      latents.Train,
		HeldOut:    latents.HeldOut,
		Given:      given,
		UsualBatch: batch,
		UsualSteps: updates,
		Batch: func(rows []int, rng *rand.Rand) ([]*tensors.Tensor, error) {
			return s.batch(scaled, stateOf, rows, rng)
		},
		Loss: func(n train.Net, batch []*Node) *Node { return s.loss(n, shape, batch) },
	}, nil
}

// usualWidth is greater for small proteins, whose residues turn further and which can afford it.
func usualWidth(residues int) int {
	affordable := int(500 / math.Sqrt(float64(residues)))
	return min(96, max(64, nn.RoundUp(affordable, nn.Tile)-nn.Tile))
}

// usualTraining returns a batch size and a length, both of which are greater for small proteins. Few
// frames get a short training, because a long one would learn them by heart.
func usualTraining(residues, frames, width int) (batch, updates int) {
	const (
		budget      = 6e11 // multiplications in all forward passes
		mostEpochs  = 80
		mostUpdates = 5000
	)
	batch = min(128, max(64, nn.RoundUp(1280/residues, nn.Tile)))
	costOfUpdate := float64(residues * batch * width * (width + 200))
	affordable := max(1500, int(budget/costOfUpdate))
	updates = min(affordable, mostUpdates, mostEpochs*frames/batch)
	wholeHundreds := max(1, updates/100)
	return batch, 100 * wholeHundreds
}

// batch returns what loss takes: latents [B, P + T], noise [P + T, B], its levels [1, B] and states [B, 1].
func (s *StateDenoiser) batch(
	scaled scaledLatents, stateOf []float32, rows []int, rng *rand.Rand,
) ([]*tensors.Tensor, error) {
	y, err := scaled.read(rows)
	if err != nil {
		return nil, err
	}
	sigma := make([]float32, len(rows))
	states := make([]int32, len(rows))
	for i, row := range rows {
		sigma[i] = float32(math.Exp(s.NoiseMean + s.NoiseSpread*rng.NormFloat64()))
		states[i] = int32(stateOf[row])
	}
	noise := nn.Normals(rng, len(y.Data))
	return []*tensors.Tensor{
		nn.Tensor(y.Data, y.Rows, y.Cols),
		nn.Tensor(noise, y.Cols, y.Rows),
		nn.Tensor(sigma, 1, y.Rows),
		nn.Tensor(states, y.Rows, 1),
	}, nil
}

// loss teaches the network's two outputs apart. The odds learn which components the clean torsions lie
// in, by cross-entropy, and the correction learns what is left once that is known. Their sum is still
// the posterior mean.
func (s *StateDenoiser) loss(n train.Net, shape model.LatentShape, batch []*Node) *Node {
	latents, noise, sigma, states := batch[0], batch[1], batch[2], batch[3]
	form := model.Fixed[closedForm](n)
	y := Transpose(latents, 0, 1)
	state := conditionOf(form, states)
	noisy := Add(y, Mul(noise, sigma))
	got := s.denoise(n, shape, noisy, sigma, state)

	_, torsions := splitRows(y, state.poses())
	overallLogWeights := form.OverallLogWeights.Node()
	away := Sub(nn.AsRow(torsions), form.Means.Node())
	truth := oddsOf(overallLogWeights, away, form.Variances.Node())

	exponent, value := got.odds.lowered()
	total := ReduceSum(value, 0)
	logNormaliser := Log(Div(total, truth.expect(got.odds.height)))
	crossEntropy := Sub(logNormaliser, truth.expect(exponent))

	wanted := Div(Sub(y, got.uncorrected(truth)), got.unit)
	correctionError := nn.MeanSquare(Sub(got.correction, wanted))
	return Add(correctionError, ReduceAllMean(ReduceMean(crossEntropy, 0)))
}
