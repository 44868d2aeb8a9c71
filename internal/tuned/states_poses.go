package tuned

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/model"
)

// poseGaussian gives each state's poses a centre, and all states one Gaussian around theirs.
type poseGaussian struct {
	Centres model.Tensor `tensor:"centres"` // [S, P]
	// The Gaussian has a Variance of its own along each of its Axes, and Rest in all other directions.
	Axes     model.Tensor `tensor:"axes"`     // [rank, P]
	Variance model.Tensor `tensor:"variance"` // [rank, 1]
	Rest     model.Tensor `tensor:"rest"`
	// Leeway is the variance of what the network may have to add to the Gaussian's answer.
	Leeway model.Tensor `tensor:"local"` // [P, 1]
}

func (s *States) fitGaussian(ctx context.Context, poses scaledLatents, clusters clustering) (poseGaussian, error) {
	const passes = 3
	size := poses.size()
	training := poses.latents.Train
	centres, err := stateCentres(ctx, poses, clusters)
	if err != nil {
		return poseGaussian{}, err
	}
	offsets := func(visit func(linalg.Matrix) error) error {
		return poses.each(ctx, training, func(rows []int, y linalg.Matrix) error {
			for i, row := range rows {
				y.Slice(i, i+1).SubRow(centres.Row(clusters.state[row]))
			}
			return visit(y)
		})
	}
	// With as many axes as frames, no variance would be left for the directions that they do not span.
	rank := max(1, min(s.Rank, size-1, len(training)/2))
	variances, axes, err := linalg.Principal(offsets, size, rank, passes)
	if err != nil {
		return poseGaussian{}, err
	}
	withinStates, err := meanSquares(offsets, size)
	if err != nil {
		return poseGaussian{}, err
	}
	leftOver := floats.Sum(withinStates) - floats.Sum(variances)
	rest := max(leftOver/float64(max(1, size-axes.Rows)), leastVariance)
	leeway := leewayOf(withinStates, axes, variances)
	for k, variance := range variances {
		variances[k] = max(variance, leastVariance)
	}
	return poseGaussian{
		Centres:  matrix(centres),
		Axes:     matrix(axes),
		Variance: column(linalg.Convert[float32](variances)),
		Rest:     model.NewTensor([]float32{float32(rest)}),
		Leeway:   column(leeway),
	}, nil
}

// stateCentres returns the mean poses of each state's training frames.
func stateCentres(ctx context.Context, poses scaledLatents, clusters clustering) (linalg.Matrix, error) {
	centres := linalg.New(len(clusters.population), poses.size())
	err := poses.each(ctx, poses.latents.Train, func(rows []int, y linalg.Matrix) error {
		for i, row := range rows {
			state := clusters.state[row]
			centre := centres.Row(state)
			for j, value := range y.Row(i) {
				centre[j] += value / clusters.population[state]
			}
		}
		return nil
	})
	return centres, err
}

// leewayOf allows each number twice the variance that the axes do not explain, and a quarter of all
// that it has within a state.
func leewayOf(withinStates []float64, axes linalg.Matrix, variances []float64) []float32 {
	unexplained := slices.Clone(withinStates)
	for k, variance := range variances {
		for j, component := range axes.Row(k) {
			unexplained[j] -= variance * float64(component*component)
		}
	}
	leeway := make([]float32, len(withinStates))
	for j := range leeway {
		leeway[j] = float32(2*max(0, unexplained[j]) + 0.25*withinStates[j] + leastVariance)
	}
	return leeway
}
