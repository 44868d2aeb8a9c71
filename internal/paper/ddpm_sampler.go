package paper

import (
	"context"
	"slices"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/nn"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/train"
)

// ddpmSampler is ancestral sampling. Nothing is clipped.
type ddpmSampler struct {
	size     int
	schedule variances
	// reverse has a program for each snapshot. It undoes one timestep, given x, noise and the factors.
	reverse     []*train.Program
	denormalise *train.Program
}

// Sampler implements model.Denoiser.
func (d *DDPM) Sampler(m *train.Model, w *train.Weights) (model.Sampler, error) {
	s := &ddpmSampler{size: d.Shape.Size(), schedule: d.variances()}
	for _, snapshot := range model.Snapshots(w) {
		reverse := m.Compile(func(n train.Net, in []*Node) []*Node {
			x, fresh, factors := in[0], in[1], in[2]
			time := BroadcastToDims(nn.ScalarAt(factors, 0), nn.Dim(x, 0), 1)
			predicted := d.predict(n.In(snapshot), x, time, nil)
			return []*Node{reversed(x, predicted, fresh, factors)}
		})
		s.reverse = append(s.reverse, reverse)
	}
	s.denormalise = m.Compile(func(n train.Net, in []*Node) []*Node {
		fixed := model.Fixed[normalisation](n)
		centred := Mul(in[0], fixed.Deviation.Node())
		return []*Node{Add(centred, fixed.Mean.Node())}
	})
	return s, nil
}

// Sizes implements model.Sampler. A batch must be large for the time to go into products, and not into
// reading weights.
func (s *ddpmSampler) Sizes() (latent, batch int) { return s.size, 256 * len(s.reverse) }

// Sample implements model.Sampler. The snapshots draw equal numbers of the samples.
func (s *ddpmSampler) Sample(ctx context.Context, draw model.Draw) ([]float32, error) {
	latents := linalg.New(len(draw.Streams), s.size)
	for snapshot, reverse := range s.reverse {
		var samples []int
		var streams model.Streams
		for i, spot := range draw.Spots {
			if int(spot*float64(len(s.reverse))) == snapshot {
				samples = append(samples, i)
				streams = append(streams, draw.Streams[i])
			}
		}
		if len(samples) == 0 {
			continue
		}
		fractionPerTimestep := float64(len(samples)) / float64(latents.Rows*len(s.schedule.beta))
		drawn, err := s.denoise(ctx, reverse, streams, func() { draw.Advance(fractionPerTimestep) })
		if err != nil {
			return nil, err
		}
		for k, sample := range samples {
			copy(latents.Row(sample), drawn[k*s.size:])
		}
	}
	return latents.Data, nil
}

// denoise goes from pure noise to latents with one snapshot, and calls advance after each timestep.
func (s *ddpmSampler) denoise(
	ctx context.Context, reverse *train.Program, streams model.Streams, advance func(),
) ([]float32, error) {
	x := streams.Noise(s.size)
	for t := range slices.Backward(s.schedule.beta) {
		fresh := streams.Noise(s.size)
		factors := tensors.FromValue(linalg.Convert[float32](s.schedule.backward(t)))
		outputs, err := reverse.Consume(x, fresh, factors)
		if err != nil {
			return nil, err
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		x = outputs[0]
		advance()
	}
	return s.denormalise.Floats(x)
}
