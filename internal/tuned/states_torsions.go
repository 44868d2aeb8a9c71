package tuned

import (
	"context"
	"math"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/model"
)

// torsionMixtures gives each torsion one set of Gaussians, and each state its own weights for them.
type torsionMixtures struct {
	Means     model.Tensor `tensor:"means"`     // [M, T, 1]
	Variances model.Tensor `tensor:"variances"` // [M, T, 1]
	// OverallLogWeights are those of all states together.
	OverallLogWeights model.Tensor `tensor:"overall_log_weights"` // [M, T, 1]
	LogWeights        model.Tensor `tensor:"log_weights"`         // [S, M·T]
}

// overallMixtures holds each torsion's mixture over all states.
type overallMixtures struct {
	means, variances, weights linalg.Matrix // [M, T]
	// memberships says how much of each bin of each torsion each component accounts for.
	memberships linalg.Matrix // [T·bins, M]
}

func (s *States) fitMixtures(ctx context.Context, radians scaledLatents, clusters clustering) (torsionMixtures, error) {
	// Every state is lent this many frames from the whole, so that it rules out no well.
	const lentFrames = 0.5
	overall, err := s.fitOverall(ctx, radians)
	if err != nil {
		return torsionMixtures{}, err
	}
	weights, err := overall.framesInEachState(ctx, radians, clusters)
	if err != nil {
		return torsionMixtures{}, err
	}
	for state, population := range clusters.population {
		row := weights.Row(state)
		for i, frames := range row {
			row[i] = (frames + lentFrames*overall.weights.Data[i]) / (population + lentFrames)
		}
	}
	byComponent := func(values []float32) model.Tensor {
		return model.NewTensor(values, s.Components, radians.size(), 1)
	}
	return torsionMixtures{
		Means:             byComponent(overall.means.Data),
		Variances:         byComponent(overall.variances.Data),
		OverallLogWeights: byComponent(logarithms(overall.weights.Data)),
		LogWeights:        model.NewTensor(logarithms(weights.Data), weights.Rows, weights.Cols),
	}, nil
}

func (s *States) fitOverall(ctx context.Context, radians scaledLatents) (overallMixtures, error) {
	torsions := radians.size()
	counts := make([][torsionBins]float64, torsions)
	err := radians.each(ctx, radians.latents.Train, func(_ []int, y linalg.Matrix) error {
		for i, angle := range y.Data {
			counts[i%torsions][torsionBin(angle)]++
		}
		return nil
	})
	if err != nil {
		return overallMixtures{}, err
	}
	overall := overallMixtures{
		means:       linalg.New(s.Components, torsions),
		variances:   linalg.New(s.Components, torsions),
		weights:     linalg.New(s.Components, torsions),
		memberships: linalg.New(torsions*torsionBins, s.Components),
	}
	err = parallel.Each(ctx, torsions, func(torsion int) { overall.fit(torsion, counts[torsion][:]) })
	return overall, err
}

// fit fills in one torsion, from its histogram.
func (o overallMixtures) fit(torsion int, counts []float64) {
	m := fitMixture(counts, o.means.Rows)
	for k := range m.means {
		o.means.Row(k)[torsion] = float32(m.means[k] * torsionScale)
		o.variances.Row(k)[torsion] = float32(m.variances[k] * torsionScale * torsionScale)
		o.weights.Row(k)[torsion] = float32(m.weights[k])
	}
	memberships := make([]float64, len(m.means))
	for bin, count := range counts {
		if count > 0 {
			m.memberships(memberships, binMiddle(bin))
			copy(o.memberships.Row(torsion*torsionBins+bin), linalg.Convert[float32](memberships))
		}
	}
}

// framesInEachState returns how many of a state's training frames each component accounts for, [S, M·T].
func (o overallMixtures) framesInEachState(
	ctx context.Context, radians scaledLatents, clusters clustering,
) (linalg.Matrix, error) {
	torsions := radians.size()
	frames := linalg.New(len(clusters.population), len(o.means.Data))
	err := radians.each(ctx, radians.latents.Train, func(rows []int, y linalg.Matrix) error {
		for torsion := range torsions {
			for i, row := range rows {
				sums := frames.Row(clusters.state[row])
				bin := torsionBin(y.Row(i)[torsion])
				for k, membership := range o.memberships.Row(torsion*torsionBins + bin) {
					sums[k*torsions+torsion] += membership
				}
			}
		}
		return nil
	})
	return frames, err
}

// logarithms replaces weights by their logarithms, which are finite even at zero, and returns them.
func logarithms(weights []float32) []float32 {
	for i, weight := range weights {
		weights[i] = float32(math.Log(float64(weight) + 1e-12))
	}
	return weights
}
