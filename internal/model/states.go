package model

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/md"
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

// Kind implements Part.
func (*States) Kind() string { return "states" }

const (
	clusterDirections = 64     // k-means sees only the leading ones
	clusterFrames     = 20_000 // and at most this many frames
	blockRows         = 512
	leastVariance     = 1e-6
)

// torsionScale is the units for a radian in which torsions diffuse. Wells then part at the noise levels
// where the poses' local motions show.
const torsionScale = 1.2

// clustering holds the state of every frame, and the training frames in each.
type clustering struct{ state, population []float32 }

// Fit works from the training frames alone, a block at a time. Held-out frames only get a state.
func (s *States) Fit(ctx context.Context, latents *md.Series, pool *train.Weights, rng *rand.Rand) (*train.Weights, error) {
	scale, err1 := pool.Floats("spread")
	layout, err2 := LayoutOf(pool)
	w, err3 := newWeights(s)
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	// Halfway between unit variance and ångström, large motions come first and small ones are not lost in the noise.
	poses, mean := len(scale), floats.Sum(linalg.Convert[float64](scale))/float64(len(scale))
	for j, spread := range scale {
		scale[j] = float32(math.Sqrt(float64(spread) / mean))
	}
	scale = append(scale, slices.Repeat([]float32{torsionScale}, len(layout.Torsions))...)
	all := newScaled(latents, layout, scale)
	c, err := s.cluster(ctx, all, rng)
	if err != nil {
		return nil, err
	}
	total, err := meanSquares(func(visit func(linalg.Matrix) error) error {
		return all.each(ctx, latents.Train, func(_ []int, y linalg.Matrix) error { return visit(y) })
	}, len(scale))
	floats.AddConst(leastVariance, total)
	w.Notes[layoutNote] = pool.Notes[layoutNote]
	w.Set("scale", scale, len(scale), 1)
	w.Set("total", linalg.Convert[float32](total), len(total), 1)
	w.Set("population", c.population, len(c.population))
	w.Set("state", c.state, len(c.state))
	return w, errors.Join(err,
		s.fitGaussian(ctx, newScaled(latents, layout, scale[:poses]), c, w),
		s.fitMixtures(ctx, &scaled{latents, layout.Torsions, slices.Repeat([]float32{1}, len(layout.Torsions))}, c, w))
}

func (s *States) cluster(ctx context.Context, y *scaled, rng *rand.Rand) (c clustering, err error) {
	rows := y.latents.Train
	some := train.Spread(rows, min(len(rows), clusterFrames))
	_, leading, err := linalg.Principal(func(visit func(linalg.Matrix) error) error {
		return y.each(ctx, some, func(_ []int, y linalg.Matrix) error { return visit(y) })
	}, len(y.scale), min(clusterDirections, len(y.scale)), 2)
	if err != nil {
		return c, err
	}
	var projected []float32
	if err := y.each(ctx, some, func(_ []int, y linalg.Matrix) error {
		part, err := linalg.MulT(y, leading)
		projected = append(projected, part.Data...)
		return err
	}); err != nil {
		return c, err
	}
	count := max(1, min(s.MaxStates, len(some)/s.FramesPerState))
	centres, err := linalg.KMeans(ctx, linalg.Of(projected, leading.Rows), count, rng)
	if err != nil {
		return c, err
	}
	c = clustering{make([]float32, y.latents.Len()), make([]float32, count)}
	err = y.each(ctx, md.Sequence(len(c.state)), func(block []int, y linalg.Matrix) error {
		part, err := linalg.MulT(y, leading)
		if err != nil {
			return err
		}
		labels, err := linalg.Assign(part, centres)
		for i, label := range labels {
			c.state[block[i]] = float32(label)
		}
		return err
	})
	for _, row := range rows {
		c.population[int(c.state[row])]++
	}
	return c, err
}
