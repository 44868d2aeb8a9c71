package tuned

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/train"
)

// States splits the latents into clusters, and describes each in closed form: the poses as the state's
// centre plus one Gaussian that all states share, and each torsion as a mixture with the state's own
// weights. Without states, collective motions lose a quarter of their variance.
type States struct {
	FramesPerState int `json:"frames_per_state" min:"4" doc:"training frames for each state"`
	MaxStates      int `json:"max_states" min:"1" max:"4096" doc:"most states"`
	Rank           int `json:"rank" min:"1" max:"2048" doc:"directions in which the poses' Gaussian has a variance of its own"`
	Components     int `json:"components" min:"1" max:"32" doc:"Gaussians in each torsion's mixture"`
}

// Kind implements model.Part.
func (*States) Kind() string { return "states" }

// closedForm is what States fits, and what a StateDenoiser keeps of it. All of it is in the order and
// the units in which latents diffuse.
type closedForm struct {
	model.Shaped
	// Scale turns a latent's numbers into those units.
	Scale model.Tensor `tensor:"scale"` // [P + T, 1]
	// Total is each number's mean square over all states.
	Total model.Tensor `tensor:"total"` // [P + T, 1]
	// Population counts the training frames in each state.
	Population model.Tensor `tensor:"population"` // [S]
	poseGaussian
	torsionMixtures
}

// statesFit is what the weights of States hold.
type statesFit struct {
	closedForm
	// State is that of every frame.
	State model.Tensor `tensor:"state"`
}

// leastVariance keeps what never moves from being divided by zero.
const leastVariance = 1e-6

// torsionScale is the units for a radian in which torsions diffuse. Wells then part at the noise levels
// where the poses' local motions show.
const torsionScale = 1.2

// Fit works from the training frames alone, a block at a time. Held-out frames only get a state.
func (s *States) Fit(
	ctx context.Context, latents *md.Series, poolWeights *train.Weights, rng *rand.Rand,
) (*train.Weights, error) {
	pool, err := model.Read[regressionFit](poolWeights)
	if err != nil {
		return nil, err
	}
	shape := pool.Latent
	forEachTorsion := func(scale float32) []float32 { return slices.Repeat([]float32{scale}, len(shape.Torsions)) }
	poses := scaledLatents{latents: latents, positions: posePositions(shape), scale: poseScales(pool.Spread.Values)}
	radians := scaledLatents{latents: latents, positions: shape.Torsions, scale: forEachTorsion(1)}
	all := scaledLatents{
		latents:   latents,
		positions: diffusedPositions(shape),
		scale:     slices.Concat(poses.scale, forEachTorsion(torsionScale)),
	}

	clusters, err := s.cluster(ctx, all, rng)
	if err != nil {
		return nil, err
	}
	total, err := meanSquares(all.blocks(ctx, latents.Train), all.size())
	if err != nil {
		return nil, err
	}
	floats.AddConst(leastVariance, total)
	gaussian, err := s.fitGaussian(ctx, poses, clusters)
	if err != nil {
		return nil, err
	}
	mixtures, err := s.fitMixtures(ctx, radians, clusters)
	if err != nil {
		return nil, err
	}
	form := closedForm{
		Shaped:          pool.Shaped,
		Scale:           column(all.scale),
		Total:           column(linalg.Convert[float32](total)),
		Population:      vector(clusters.population),
		poseGaussian:    gaussian,
		torsionMixtures: mixtures,
	}
	return model.NewWeights(s, statesFit{closedForm: form, State: vector(linalg.Convert[float32](clusters.state))})
}

// poseScales returns units halfway between unit variance and ångström. In those, large motions come
// first, and small ones are not lost in the noise.
func poseScales(spreads []float32) []float32 {
	mean := floats.Sum(linalg.Convert[float64](spreads)) / float64(len(spreads))
	scales := make([]float32, len(spreads))
	for j, spread := range spreads {
		scales[j] = float32(math.Sqrt(float64(spread) / mean))
	}
	return scales
}

// clustering says which frames are in which state.
type clustering struct {
	state      []int     // of every frame
	population []float32 // the training frames in each state
}

// cluster runs k-means on the leading directions of some training frames, and then assigns every frame.
func (s *States) cluster(ctx context.Context, y scaledLatents, rng *rand.Rand) (clustering, error) {
	const mostDirections, mostFrames, passes = 64, 20_000, 2
	rows := atMost(mostFrames, y.latents.Train)
	_, leading, err := linalg.Principal(y.blocks(ctx, rows), y.size(), min(mostDirections, y.size()), passes)
	if err != nil {
		return clustering{}, err
	}
	var points []float32
	err = projected(y.blocks(ctx, rows), leading)(func(block linalg.Matrix) error {
		points = append(points, block.Data...)
		return nil
	})
	if err != nil {
		return clustering{}, err
	}
	states := max(1, min(s.MaxStates, len(rows)/s.FramesPerState))
	centres, err := linalg.KMeans(ctx, linalg.Of(points, leading.Rows), states, rng)
	if err != nil {
		return clustering{}, err
	}

	clusters := clustering{population: make([]float32, states)}
	everyFrame := y.blocks(ctx, md.Sequence(y.latents.Len()))
	err = projected(everyFrame, leading)(func(block linalg.Matrix) error {
		nearest, err := linalg.Assign(block, centres)
		clusters.state = append(clusters.state, nearest...)
		return err
	})
	if err != nil {
		return clustering{}, err
	}
	for _, row := range y.latents.Train {
		clusters.population[clusters.state[row]]++
	}
	return clusters, nil
}

// projected returns the blocks' coordinates along some axes.
func projected(blocks linalg.Blocks, axes linalg.Matrix) linalg.Blocks {
	return func(visit func(linalg.Matrix) error) error {
		return blocks(func(block linalg.Matrix) error {
			along, err := linalg.MulT(block, axes)
			if err != nil {
				return err
			}
			return visit(along)
		})
	}
}
