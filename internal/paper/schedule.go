package paper

import (
	"errors"
	"math"

	. "github.com/gomlx/gomlx/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/ldfpg/ldfpg/internal/nn"
)

// NoiseSchedule says how fast noise is added.
type NoiseSchedule struct {
	Schedule  string  `json:"schedule" oneof:"linear cosine" doc:"cosine (Nichol and Dhariwal, 2021) ignores beta_start and beta_end"`
	Timesteps int     `json:"timesteps" min:"2" max:"100000" doc:"diffusion steps (T)"`
	BetaStart float64 `json:"beta_start" above:"0" below:"1" doc:"variance of the first step's noise"`
	BetaEnd   float64 `json:"beta_end" above:"0" below:"1" doc:"variance of the last step's noise"`
}

// CheckSchedule refuses noise that falls.
func (s NoiseSchedule) CheckSchedule() error {
	if s.Schedule == "linear" && s.BetaStart > s.BetaEnd {
		return errors.New("beta_start is above beta_end; swap them")
	}
	return nil
}

// variances describes each timestep of a diffusion.
type variances struct {
	beta     []float64 // of the noise that the timestep adds
	alphaBar []float64 // the fraction of the signal's variance that is left after it
}

func (s NoiseSchedule) variances() variances {
	beta := floats.Span(make([]float64, s.Timesteps), s.BetaStart, s.BetaEnd)
	if s.Schedule == "cosine" {
		for t := range beta {
			beta[t] = min(0.999, 1-s.cosineSignal(t+1)/s.cosineSignal(t))
		}
	}
	alpha := make([]float64, len(beta))
	for t := range alpha {
		alpha[t] = 1 - beta[t]
	}
	return variances{beta: beta, alphaBar: floats.CumProd(alpha, alpha)}
}

// cosineSignal is proportional to the signal's variance after t timesteps of the cosine schedule.
func (s NoiseSchedule) cosineSignal(t int) float64 {
	time := float64(t) / float64(s.Timesteps)
	return math.Pow(math.Cos((time+0.008)/1.008*math.Pi/2), 2)
}

func (v variances) time(t int) float64 { return float64(t) / float64(len(v.beta)) }

// forward returns the factors that noise a latent to timestep t: t/T, and the weights of the latent
// and of the noise.
func (v variances) forward(t int) []float64 {
	return []float64{v.time(t), math.Sqrt(v.alphaBar[t]), math.Sqrt(1 - v.alphaBar[t])}
}

// noised mixes latents and noise [B, D] by forward's factors [B, 3]. It returns the times [B, 1] too.
func noised(latents, noise, factors *Node) (x, time *Node) {
	column := func(i int) *Node { return Slice(factors, AxisRange(), AxisElem(i)) }
	signal := Mul(latents, column(1))
	x = Add(signal, Mul(noise, column(2)))
	return x, column(0)
}

// backward returns the factors that undo timestep t: t/T, and the weights of x, of the predicted noise
// and of fresh noise.
func (v variances) backward(t int) []float64 {
	gain := 1 / math.Sqrt(1-v.beta[t])
	predicted := -gain * v.beta[t] / math.Sqrt(1-v.alphaBar[t])
	fresh := math.Sqrt(v.beta[t])
	if t == 0 {
		fresh = 0
	}
	return []float64{v.time(t), gain, predicted, fresh}
}

// reversed undoes one timestep, by backward's factors.
func reversed(x, predicted, fresh, factors *Node) *Node {
	weighted := func(term *Node, factor int) *Node { return Mul(term, nn.ScalarAt(factors, factor)) }
	mean := Add(weighted(x, 1), weighted(predicted, 2))
	return Add(mean, weighted(fresh, 3))
}
