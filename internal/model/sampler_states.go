package model

import (
	"context"
	"errors"
	"math"
	"slices"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"gonum.org/v1/gonum/floats"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/train"
)

// stateSampler solves the reverse diffusion with DPM-Solver++(2M) in its stochastic form (Lu et al., 2022).
type stateSampler struct {
	layout              Layout
	levels              []float64
	cumulative          []float64 // of the states' populations
	size, rank, batch   int
	churn               float64 // times the fresh noise, at the levels that decide large motions
	start, step, finish *train.Program
}

// Sampler implements Denoiser.
func (s *StateDenoiser) Sampler(m *train.Model, w *train.Weights) (Sampler, error) {
	d, err := s.newSampler(m, w)
	if err == nil && w.Notes[churnNote] != "" {
		err = w.Note(churnNote, &d.churn)
	}
	return d, err
}

func (s *StateDenoiser) newSampler(m *train.Model, w *train.Weights) (*stateSampler, error) {
	const highest, lowest, bend = 6.0, 0.025, 5
	population, err1 := w.Floats("population")
	variance, err2 := w.Floats("variance")
	l, err3 := LayoutOf(w)
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	at := l.diffused()
	d := &stateSampler{layout: l, size: len(at), rank: len(variance), churn: 1}
	d.batch = min(max(16384/l.Height/tile*tile, 2*tile), 128) // enough to be worth reading each residue's weights for
	d.cumulative = floats.CumSum(make([]float64, len(population)), linalg.Convert[float64](population))
	d.levels = floats.Span(make([]float64, s.SamplerSteps+1), math.Pow(highest, 1.0/bend), math.Pow(lowest, 1.0/bend))
	for i, root := range d.levels {
		d.levels[i] = math.Pow(root, bend)
	}
	clean := func(n train.Net, x, sigma *Node, c condition) *Node {
		got := s.denoise(n, l, x, Reshape(sigma, 1, 1), c)
		return Add(got.clean(got.odds), Mul(got.correction, got.scale))
	}
	d.start = m.Compile(func(n train.Net, in []*Node) []*Node {
		c := conditionOf(n, in[2])
		x := noisiest(n, c, in[0], in[1], highest)
		return []*Node{x, ZerosLike(x), c.centre, c.logWeights}
	})
	d.step = m.Compile(func(n train.Net, in []*Node) []*Node {
		x, before, noise := in[0], in[1], in[4]
		factor := func(i int) *Node { return scalarAt(in[5], i) }
		now := clean(n, x, factor(0), condition{in[2], in[3]})
		return []*Node{Add(Add(Mul(x, factor(1)), Mul(now, factor(2))), Add(Mul(before, factor(3)), Mul(noise, factor(4)))), now}
	})
	d.finish = m.Compile(func(n train.Net, in []*Node) []*Node {
		y := Div(clean(n, in[0], ConstAs(in[0], lowest), condition{in[1], in[2]}), n.Fixed("scale"))
		rows := slices.Repeat([]int{len(at)}, l.Size())
		for i, position := range at {
			rows[position] = i
		}
		return []*Node{Transpose(rowsAt(Concatenate([]*Node{y, ZerosLike(Slice(y, AxisElem(0)))}, 0), rows), 0, 1)}
	})
	return d, nil
}

// noisiest draws from the Gaussian with the closed form's mean and covariance at a high noise level.
func noisiest(n train.Net, c condition, noise, leading *Node, sigma float64) *Node {
	forPoses, forTorsions := splitRows(noise, dim(c.centre, 0))
	rest := n.Fixed("rest")
	along := Mul(leading, Sqrt(MaxScalar(Sub(n.Fixed("variance"), rest), 0)))
	poses := Add(Add(Mul(forPoses, Sqrt(AddScalar(rest, sigma*sigma))), Einsum("kd,kb->db", n.Fixed("axes"), along)), c.centre)
	weights, means := Exp(c.logWeights), n.Fixed("means")
	mean := ReduceSum(Mul(weights, means), 0)
	variance := Sub(ReduceSum(Mul(weights, Add(Square(means), n.Fixed("variances"))), 0), Square(mean))
	return Concatenate([]*Node{poses, Add(mean, Mul(forTorsions, Sqrt(AddScalar(variance, sigma*sigma))))}, 0)
}

// factors returns step i's noise level, then the weights of x, the denoised x, the one before, and fresh noise.
func (d *stateSampler) factors(i int) []float32 {
	high, low := d.levels[i], d.levels[i+1]
	share, slope, churn := 1-low*low/(high*high), 0.0, 1.0
	if i > 0 {
		slope = 0.5 * math.Log(high/low) / math.Log(d.levels[i-1]/high)
	}
	if low > 0.4 {
		churn = d.churn
	}
	return linalg.Convert[float32]([]float64{high, 1 - share, share * (1 + slope), -share * slope, low * math.Sqrt(share) * churn})
}

// Sizes implements Sampler.
func (d *stateSampler) Sizes() (latent, batch int) { return d.layout.Size(), d.batch }

// Sample implements Sampler.
func (d *stateSampler) Sample(ctx context.Context, draw Draw) ([]float32, error) {
	streams := draw.Streams
	drawn := make([]int32, len(streams))
	for i, spot := range draw.Spots {
		state, _ := slices.BinarySearch(d.cumulative, (1-spot)*d.cumulative[len(d.cumulative)-1])
		drawn[i] = int32(state)
	}
	inputs := []*tensors.Tensor{streams.columns(d.size), streams.columns(d.rank), tensor(drawn, len(drawn), 1)}
	now, err := d.start.Call(inputs...)
	if err := errors.Join(err, train.Free(inputs...)); err != nil {
		return nil, err
	}
	centre, logWeights := now[2], now[3]
	for i := 0; i < len(d.levels)-1 && err == nil; i++ {
		before, noise := now, streams.columns(d.size)
		now, err = d.step.Call(before[0], before[1], centre, logWeights, noise, tensors.FromValue(d.factors(i)))
		err = errors.Join(err, ctx.Err(), train.Free(before[0], before[1], noise))
		draw.Advance(1 / float64(len(d.levels)-1))
	}
	if err != nil {
		return nil, err
	}
	latents, err := d.finish.Floats(now[0], centre, logWeights)
	return latents, errors.Join(err, train.Free(now[1]))
}
