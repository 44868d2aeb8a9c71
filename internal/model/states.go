package model

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// States splits the latents into clusters, and fits one Gaussian to the offsets from their centres.
// Diffusion then only has to model those offsets; without states, collective motions lose a quarter
// of their variance.
type States struct {
	FramesPerState int `json:"frames_per_state" min:"4" doc:"training frames for each state"`
	MaxStates      int `json:"max_states" min:"1" max:"4096" doc:"most states"`
	Rank           int `json:"rank" min:"1" max:"2048" doc:"directions in which the Gaussian has a variance of its own"`
}

// Kind implements Part.
func (*States) Kind() string { return "states" }

const (
	clusterDirections = 128    // k-means sees only the leading ones
	clusterFrames     = 20_000 // and at most this many frames
	blockRows         = 512
	leastVariance     = 1e-6
)

// offsets reads latents, scaled and less the centre of each frame's state.
type offsets struct {
	latents *md.Series
	scale   []float32
	centres linalg.Matrix
	state   []float32 // of each frame
}

func (o *offsets) centre(row int) []float32 { return o.centres.Row(int(o.state[row])) }

func (o *offsets) read(rows []int) (linalg.Matrix, error) {
	values, err := o.latents.Gather(rows)
	if err != nil {
		return linalg.Matrix{}, err
	}
	y := linalg.Of(values, len(o.scale))
	for i, row := range rows {
		out, centre := y.Row(i), o.centre(row)
		for j, v := range out {
			out[j] = v*o.scale[j] - centre[j]
		}
	}
	return y, nil
}

func (o *offsets) each(ctx context.Context, rows []int, visit func(rows []int, y linalg.Matrix) error) error {
	for block := range slices.Chunk(rows, blockRows) {
		y, err := o.read(block)
		if err == nil {
			err = visit(block, y)
		}
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *offsets) principal(ctx context.Context, rows []int, rank, passes int) ([]float64, linalg.Matrix, error) {
	return linalg.Principal(func(visit func(linalg.Matrix) error) error {
		return o.each(ctx, rows, func(_ []int, y linalg.Matrix) error { return visit(y) })
	}, len(o.scale), min(rank, len(o.scale)), passes)
}

// meanSquares returns the mean square of each column over the training frames.
func (o *offsets) meanSquares(ctx context.Context) ([]float64, error) {
	sums := make([]float64, len(o.scale))
	return sums, o.each(ctx, o.latents.Train, func(rows []int, y linalg.Matrix) error {
		for i := range rows {
			for j, v := range y.Row(i) {
				sums[j] += float64(v*v) / float64(len(o.latents.Train))
			}
		}
		return nil
	})
}

// Fit works from the training frames alone, a block at a time. Held-out frames only get a state.
func (s *States) Fit(ctx context.Context, latents *md.Series, pool *train.Weights, rng *rand.Rand) (*train.Weights, error) {
	spread, err := pool.Floats("spread")
	if err != nil {
		return nil, err
	}
	size := len(spread)
	o := &offsets{latents, spread, linalg.New(1, size), make([]float32, latents.Len())}
	// Halfway between unit variance and ångström, large motions come first and small ones are not lost in the noise.
	for j, v := range spread {
		o.scale[j] = float32(math.Sqrt(float64(v)))
	}
	total, err := o.meanSquares(ctx)
	if err != nil {
		return nil, err
	}
	mean := max(floats.Sum(total)/float64(size), leastVariance)
	for j := range o.scale {
		o.scale[j] /= float32(math.Sqrt(mean))
		total[j] = total[j]/mean + leastVariance
	}
	population, err := s.cluster(ctx, o, rng)
	if err != nil {
		return nil, err
	}
	w, err := newWeights(s)
	if err != nil {
		return nil, err
	}
	w.Set("scale", o.scale, size)
	w.Set("total", linalg.Convert[float32](total), size)
	w.Set("centres", o.centres.Data, o.centres.Rows, size)
	w.Set("population", population, len(population))
	w.Set("state", o.state, len(o.state))
	return w, s.fitGaussian(ctx, o, w)
}

// cluster fills in the states and their centres, and returns the training frames in each.
func (s *States) cluster(ctx context.Context, o *offsets, rng *rand.Rand) ([]float32, error) {
	rows := o.latents.Train
	some := train.Spread(rows, min(len(rows), clusterFrames))
	_, leading, err := o.principal(ctx, some, clusterDirections, 3)
	if err != nil {
		return nil, err
	}
	var projected []float32
	if err := o.each(ctx, some, func(_ []int, y linalg.Matrix) error {
		part, err := linalg.MulT(y, leading)
		projected = append(projected, part.Data...)
		return err
	}); err != nil {
		return nil, err
	}
	count := max(1, min(s.MaxStates, len(some)/s.FramesPerState))
	centres, err := linalg.KMeans(ctx, linalg.Of(projected, leading.Rows), count, rng)
	if err != nil {
		return nil, err
	}

	state, sums, population := make([]float32, len(o.state)), linalg.New(count, len(o.scale)), make([]float32, count)
	err = o.each(ctx, slices.Concat(rows, o.latents.HeldOut), func(block []int, y linalg.Matrix) error {
		part, err := linalg.MulT(y, leading)
		if err != nil {
			return err
		}
		labels, err := linalg.Assign(part, centres)
		for i, label := range labels {
			state[block[i]] = float32(label)
			if _, trains := slices.BinarySearch(rows, block[i]); trains {
				sums.Slice(label, label+1).Add(y.Slice(i, i+1))
				population[label]++
			}
		}
		return err
	})
	for at := range sums.Data {
		sums.Data[at] /= max(1, population[at/sums.Cols])
	}
	o.state, o.centres = state, sums
	return population, err
}

func (s *States) fitGaussian(ctx context.Context, o *offsets, w *train.Weights) error {
	size := len(o.scale)
	variances, axes, err := o.principal(ctx, o.latents.Train, max(1, min(s.Rank, size-1)), 4)
	if err != nil {
		return err
	}
	within, err := o.meanSquares(ctx)
	if err != nil {
		return err
	}
	rest := max((floats.Sum(within)-floats.Sum(variances))/float64(max(1, size-axes.Rows)), leastVariance)
	outside := slices.Clone(within)
	for k, variance := range variances {
		variances[k] = max(variance, leastVariance)
		for j, v := range axes.Row(k) {
			outside[j] -= variance * float64(v*v)
		}
	}
	// local is how far the network may have to move a latent from the Gaussian's answer.
	local := make([]float32, size)
	for j := range local {
		local[j] = float32(2*max(0, outside[j]) + 0.25*within[j] + leastVariance)
	}
	w.Set("axes", axes.Data, axes.Rows, size)
	w.Set("variance", linalg.Convert[float32](variances), axes.Rows)
	w.Set("rest", []float32{float32(rest)})
	w.Set("local", local, size)
	return nil
}
