package model

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/train"
)

// fitGaussian gives each state's poses a centre, and all states one Gaussian around theirs.
func (s *States) fitGaussian(ctx context.Context, poses *scaled, c clustering, w *train.Weights) error {
	size, rows := len(poses.scale), poses.latents.Train
	centres := linalg.New(len(c.population), size)
	if err := poses.each(ctx, rows, func(rows []int, y linalg.Matrix) error {
		for i, row := range rows {
			state := int(c.state[row])
			for j, v := range y.Row(i) {
				centres.Row(state)[j] += v / c.population[state]
			}
		}
		return nil
	}); err != nil {
		return err
	}
	offsets := func(visit func(linalg.Matrix) error) error {
		return poses.each(ctx, rows, func(rows []int, y linalg.Matrix) error {
			for i, row := range rows {
				y.Slice(i, i+1).SubRow(centres.Row(int(c.state[row])))
			}
			return visit(y)
		})
	}
	// With as many directions as frames, nothing would be left over for the directions that they do not span.
	variances, axes, err1 := linalg.Principal(offsets, size, max(1, min(s.Rank, size-1, len(rows)/2)), 3)
	outside, err2 := meanSquares(offsets, size)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	within := slices.Clone(outside)
	rest := max((floats.Sum(within)-floats.Sum(variances))/float64(max(1, size-axes.Rows)), leastVariance)
	for k, variance := range variances {
		variances[k] = max(variance, leastVariance)
		for j, v := range axes.Row(k) {
			outside[j] -= variance * float64(v*v)
		}
	}
	// local is how far the network may have to move a pose from the Gaussian's answer.
	local := make([]float32, size)
	for j := range local {
		local[j] = float32(2*max(0, outside[j]) + 0.25*within[j] + leastVariance)
	}
	w.Set("centres", centres.Data, centres.Rows, size)
	w.Set("axes", axes.Data, axes.Rows, size)
	w.Set("variance", linalg.Convert[float32](variances), axes.Rows, 1)
	w.Set("rest", []float32{float32(rest)})
	w.Set("local", local, size, 1)
	return nil
}

// fitMixtures gives each torsion one set of components, and each state its own weights for them.
func (s *States) fitMixtures(ctx context.Context, torsions *scaled, c clustering, w *train.Weights) error {
	const priorFrames = 0.5 // that every state is lent from the whole, so that no well is ruled out
	count, rows := len(torsions.scale), torsions.latents.Train
	counts := make([][torsionBins]float64, count)
	if err := torsions.each(ctx, rows, func(_ []int, y linalg.Matrix) error {
		for at, angle := range y.Data {
			counts[at%count][torsionBin(angle)]++
		}
		return nil
	}); err != nil {
		return err
	}
	means, variances, overall := linalg.New(s.Components, count), linalg.New(s.Components, count), linalg.New(s.Components, count)
	shares := linalg.New(count*torsionBins, s.Components)
	if err := parallel.Each(ctx, count, func(t int) {
		m, share := fitMixture(counts[t][:], s.Components), make([]float64, s.Components)
		for k := range m.means {
			means.Row(k)[t], variances.Row(k)[t] = float32(m.means[k]*torsionScale), float32(m.variances[k]*torsionScale*torsionScale)
			overall.Row(k)[t] = float32(m.weights[k])
		}
		for bin, n := range counts[t] {
			if n > 0 {
				m.shares(share, binMiddle(bin))
				copy(shares.Row(t*torsionBins+bin), linalg.Convert[float32](share))
			}
		}
	}); err != nil {
		return err
	}
	weights := linalg.New(len(c.population), s.Components*count)
	err := torsions.each(ctx, rows, func(rows []int, y linalg.Matrix) error {
		for t := range count {
			for i, row := range rows {
				out := weights.Row(int(c.state[row]))
				for k, share := range shares.Row(t*torsionBins + torsionBin(y.Row(i)[t])) {
					out[k*count+t] += share
				}
			}
		}
		return nil
	})
	for at, sum := range weights.Data {
		weights.Data[at] = logarithm((sum + priorFrames*overall.Data[at%weights.Cols]) / (c.population[at/weights.Cols] + priorFrames))
	}
	for at, weight := range overall.Data {
		overall.Data[at] = logarithm(weight)
	}
	w.Set("means", means.Data, s.Components, count, 1)
	w.Set("variances", variances.Data, s.Components, count, 1)
	w.Set("overall_log_weights", overall.Data, s.Components, count, 1)
	w.Set("log_weights", weights.Data, weights.Rows, weights.Cols)
	return err
}

func logarithm(weight float32) float32 { return float32(math.Log(float64(weight) + 1e-12)) }
