package tuned

import (
	"cmp"
	"context"
	"math"
	"slices"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"gonum.org/v1/gonum/floats"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/nn"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/train"
)

// The sampler goes down between these noise levels.
const highestLevel, lowestLevel = 6.0, 0.025

// stateSampler solves the reverse diffusion with DPM-Solver++(2M) in its stochastic form (Lu et al., 2022).
type stateSampler struct {
	denoiser   *StateDenoiser
	shape      model.LatentShape
	size       int // P + T
	rank       int // of the poses' Gaussian
	batch      int
	levels     []float64 // of the noise, before each timestep and after the last
	cumulative []float64 // of the states' populations
	churn      float64   // multiplies the fresh noise at the levels that decide large motions

	start, descend, finish *train.Program
}

// Sampler implements model.Denoiser.
func (s *StateDenoiser) Sampler(m *train.Model, w *train.Weights) (model.Sampler, error) {
	form, err := model.Read[closedForm](w)
	if err != nil {
		return nil, err
	}
	calibrated, err := model.Read[calibration](w)
	if err != nil {
		return nil, err
	}
	sampler := s.newSampler(m, form)
	sampler.churn = cmp.Or(calibrated.Churn, 1)
	return sampler, nil
}

func (s *StateDenoiser) newSampler(m *train.Model, form closedForm) *stateSampler {
	population := linalg.Convert[float64](form.Population.Values)
	// A batch is large enough to be worth reading each residue's weights for.
	tiles := max(2, 16384/form.Latent.Height/nn.Tile)
	sampler := &stateSampler{
		denoiser:   s,
		shape:      form.Latent,
		size:       len(form.Scale.Values),
		rank:       len(form.Variance.Values),
		batch:      min(tiles*nn.Tile, 128),
		levels:     noiseLevels(s.Timesteps),
		cumulative: floats.CumSum(population, population),
		churn:      1,
	}
	sampler.start = m.Compile(sampler.startGraph)
	sampler.descend = m.Compile(sampler.descendGraph)
	sampler.finish = m.Compile(sampler.finishGraph)
	return sampler
}

// noiseLevels are evenly spaced in their fifth root, so that most timesteps go to the low ones.
func noiseLevels(timesteps int) []float64 {
	const power = 5
	first, last := math.Pow(highestLevel, 1.0/power), math.Pow(lowestLevel, 1.0/power)
	levels := floats.Span(make([]float64, timesteps+1), first, last)
	for i, root := range levels {
		levels[i] = math.Pow(root, power)
	}
	return levels
}

// startGraph maps noise [P + T, B], noise along the axes [rank, B] and states [B, 1] to the first x, a
// stand-in for the last denoised x, and the states' condition.
func (s *stateSampler) startGraph(n train.Net, in []*Node) []*Node {
	noise, axisNoise, states := in[0], in[1], in[2]
	form := model.Fixed[closedForm](n)
	state := conditionOf(form, states)
	forPoses, forTorsions := splitRows(noise, state.poses())
	poses := form.noisiestPoses(state.centre, forPoses, axisNoise)
	torsions := form.noisiestTorsions(state.logWeights, forTorsions)
	x := nn.Stacked(poses, torsions)
	return []*Node{x, ZerosLike(x), state.centre, state.logWeights}
}

// noisiestPoses draws from the Gaussian at the highest noise level.
func (g poseGaussian) noisiestPoses(centre, noise, axisNoise *Node) *Node {
	rest := g.Rest.Node()
	extraVariance := MaxScalar(Sub(g.Variance.Node(), rest), 0)
	along := Mul(axisNoise, Sqrt(extraVariance))
	offset := Mul(noise, Sqrt(AddScalar(rest, highestLevel*highestLevel)))
	offset = Add(offset, Einsum("kd,kb->db", g.Axes.Node(), along))
	return Add(offset, centre)
}

// noisiestTorsions draws from the Gaussians that have the mixtures' means and variances at that level.
func (m torsionMixtures) noisiestTorsions(logWeights, noise *Node) *Node {
	weights := Exp(logWeights)
	means := m.Means.Node()
	mean := ReduceSum(Mul(weights, means), 0)
	squares := Add(Square(means), m.Variances.Node())
	meanSquare := ReduceSum(Mul(weights, squares), 0)
	variance := Sub(meanSquare, Square(mean))
	deviation := Sqrt(AddScalar(variance, highestLevel*highestLevel))
	return Add(mean, Mul(noise, deviation))
}

// clean denoises latents that all have one noise level.
func (s *stateSampler) clean(n train.Net, x, level *Node, state condition) *Node {
	return s.denoiser.denoise(n, s.shape, x, Reshape(level, 1, 1), state).clean()
}

// The positions in the vector of a timestep's factors.
const (
	levelFactor = iota
	noisyFactor
	cleanFactor
	lastCleanFactor
	freshFactor
	factorCount
)

// factors returns a timestep's noise level, and the weights of the four terms that make up the next x.
func (s *stateSampler) factors(timestep int) []float32 {
	const largeMotions = 0.4 // They are decided above this level.
	high, low := s.levels[timestep], s.levels[timestep+1]
	removed := 1 - low*low/(high*high) // the fraction of the noise's variance
	// The second-order term extrapolates from the last denoised x, which the first timestep lacks.
	slope := 0.0
	if timestep > 0 {
		slope = 0.5 * math.Log(high/low) / math.Log(s.levels[timestep-1]/high)
	}
	fresh := low * math.Sqrt(removed)
	if low > largeMotions {
		fresh *= s.churn
	}
	factors := [factorCount]float64{
		levelFactor:     high,
		noisyFactor:     1 - removed,
		cleanFactor:     removed * (1 + slope),
		lastCleanFactor: -removed * slope,
		freshFactor:     fresh,
	}
	return linalg.Convert[float32](factors[:])
}

// descendGraph is one timestep. It returns the next x, and this one denoised.
func (s *stateSampler) descendGraph(n train.Net, in []*Node) []*Node {
	x, lastClean := in[0], in[1]
	state := condition{centre: in[2], logWeights: in[3]}
	fresh := in[4]
	factors := in[5]
	weighted := func(term *Node, factor int) *Node { return Mul(term, nn.ScalarAt(factors, factor)) }
	clean := s.clean(n, x, nn.ScalarAt(factors, levelFactor), state)
	present := Add(weighted(x, noisyFactor), weighted(clean, cleanFactor))
	pastAndFresh := Add(weighted(lastClean, lastCleanFactor), weighted(fresh, freshFactor))
	return []*Node{Add(present, pastAndFresh), clean}
}

// finishGraph denoises the last x, and returns it as latents [B, D] in their own order and units.
func (s *stateSampler) finishGraph(n train.Net, in []*Node) []*Node {
	x := in[0]
	state := condition{centre: in[1], logWeights: in[2]}
	clean := s.clean(n, x, ConstAs(x, lowestLevel), state)
	unscaled := Div(clean, model.Fixed[closedForm](n).Scale.Node())
	// The places of torsions that a residue lacks take a row of zeros.
	zeroRow := s.size
	rows := slices.Repeat([]int{zeroRow}, s.shape.Size())
	for row, position := range diffusedPositions(s.shape) {
		rows[position] = row
	}
	latents := nn.RowsAt(nn.WithZeroRow(unscaled), rows)
	return []*Node{Transpose(latents, 0, 1)}
}

// Sizes implements model.Sampler.
func (s *stateSampler) Sizes() (latent, batch int) { return s.shape.Size(), s.batch }

// statesAt returns a state [B, 1] for each spot, so that each state is drawn as often as it was seen.
func (s *stateSampler) statesAt(spots []float64) *tensors.Tensor {
	frames := s.cumulative[len(s.cumulative)-1]
	states := make([]int32, len(spots))
	for i, spot := range spots {
		state, _ := slices.BinarySearch(s.cumulative, (1-spot)*frames)
		states[i] = int32(state)
	}
	return nn.Tensor(states, len(states), 1)
}

// Sample implements model.Sampler.
func (s *stateSampler) Sample(ctx context.Context, draw model.Draw) ([]float32, error) {
	noise := draw.Streams.NoiseColumns(s.size)
	axisNoise := draw.Streams.NoiseColumns(s.rank)
	started, err := s.start.Consume(noise, axisNoise, s.statesAt(draw.Spots))
	if err != nil {
		return nil, err
	}
	x, lastClean := started[0], started[1]
	centre, logWeights := started[2], started[3]
	timesteps := len(s.levels) - 1
	for timestep := range timesteps {
		fresh := draw.Streams.NoiseColumns(s.size)
		factors := tensors.FromValue(s.factors(timestep))
		next, err := s.descend.Call(x, lastClean, centre, logWeights, fresh, factors)
		if err != nil {
			return nil, err
		}
		if err := train.Free(x, lastClean, fresh); err != nil {
			return nil, err
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		x, lastClean = next[0], next[1]
		draw.Advance(1 / float64(timesteps))
	}
	if err := train.Free(lastClean); err != nil {
		return nil, err
	}
	return s.finish.Floats(x, centre, logWeights)
}
