package model

import (
	"context"
	"errors"
	"math"
	"slices"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/train"
)

// ddpmSampler is ancestral sampling. Nothing is clipped.
type ddpmSampler struct {
	size           int
	beta, alphaBar []float64
	steps          []*train.Program // one for each snapshot
	finish         *train.Program
}

// Sampler implements Denoiser.
func (d *DDPM) Sampler(m *train.Model, w *train.Weights) (Sampler, error) {
	s := &ddpmSampler{size: d.Shape.Size()}
	s.beta, s.alphaBar = d.steps()
	for part := ""; len(s.steps) == 0 || len(w.Part(part+"/").Tensors) > 0; part = snapshotName(len(s.steps)) {
		s.steps = append(s.steps, m.Compile(func(n train.Net, in []*Node) []*Node {
			time := BroadcastToDims(scalarAt(in[2], 0), dim(in[0], 0), 1)
			return []*Node{reversed(in[0], d.predict(n.In(part), in[0], time, nil), in[1], in[2])}
		}))
	}
	s.finish = m.Compile(func(n train.Net, in []*Node) []*Node {
		return []*Node{Add(Mul(in[0], n.Fixed("deviation")), n.Fixed("mean"))}
	})
	return s, nil
}

// backward returns what undoing step t needs: t/T, and the weights of x, the predicted noise and fresh noise.
func backward(beta, alphaBar []float64, t int) []float64 {
	gain, fresh := 1/math.Sqrt(1-beta[t]), math.Sqrt(beta[t])
	if t == 0 {
		fresh = 0
	}
	return []float64{float64(t) / float64(len(beta)), gain, -gain * beta[t] / math.Sqrt(1-alphaBar[t]), fresh}
}

func reversed(x, predicted, fresh, factors *Node) *Node {
	return Add(Add(Mul(x, scalarAt(factors, 1)), Mul(predicted, scalarAt(factors, 2))), Mul(fresh, scalarAt(factors, 3)))
}

// Sizes implements Sampler. A batch must be large for the time to go into products, not into reading weights.
func (s *ddpmSampler) Sizes() (latent, batch int) { return s.size, 256 * len(s.steps) }

// Sample implements Sampler. The snapshots have equal shares.
func (s *ddpmSampler) Sample(ctx context.Context, draw Draw) ([]float32, error) {
	out := linalg.New(len(draw.Streams), s.size)
	for snapshot, step := range s.steps {
		var own []int
		var streams Streams
		for i, rng := range draw.Streams {
			if int(draw.Spots[i]*float64(len(s.steps))) == snapshot {
				own, streams = append(own, i), append(streams, rng)
			}
		}
		if len(own) == 0 {
			continue
		}
		x := streams.noise(s.size)
		for t := range slices.Backward(s.beta) {
			fresh := streams.noise(s.size)
			next, err := step.Call(x, fresh, tensors.FromValue(linalg.Convert[float32](backward(s.beta, s.alphaBar, t))))
			if err := errors.Join(err, ctx.Err(), train.Free(x, fresh)); err != nil {
				return nil, err
			}
			x = next[0]
			draw.Advance(float64(len(own)) / float64(out.Rows*len(s.beta)))
		}
		latents, err := s.finish.Floats(x)
		if err != nil {
			return nil, err
		}
		for k, i := range own {
			copy(out.Row(i), latents[k*s.size:])
		}
	}
	return out.Data, nil
}
