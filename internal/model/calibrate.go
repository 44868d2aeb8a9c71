package model

import (
	"context"
	"errors"
	"math"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

const churnNote = "churn"

// Calibrate finds how much fresh noise the sampler needs for poses to vary as much as the training frames' do,
// and notes that one number in the weights. Finite steps and a local network each miss by a few percent, in a
// direction that depends on the protein and on the length of the training. The pilot runs draw no more samples
// than there were training steps, so that they stay a small part of a short training.
func (s *StateDenoiser) Calibrate(ctx context.Context, device string, w *train.Weights, trained int) error {
	const (
		numbers     = 600_000 // drawn in each of two pilot runs
		probe       = 1.08
		least, most = 0.9, 1.2
	)
	scale, err1 := w.Floats("scale")
	total, err2 := w.Floats("total")
	m, err3 := train.Open(device, w)
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	defer m.Close()
	d, err := s.newSampler(m, w)
	if err != nil {
		return err
	}
	samples, poses := roundUp(max(128, min(4096, numbers/d.size, trained)), d.batch), d.layout.poses()
	variance := func(churn float64) (share float64, err error) {
		d.churn = churn
		latents, err := inBatches(ctx, md.Sequence(samples), d.batch, func(rows []int) ([]float32, error) {
			return d.Sample(ctx, pilotDraw(rows[0], len(rows)))
		})
		for drawn, i := linalg.Of(latents, d.layout.Size()), 0; i < drawn.Rows; i++ {
			for j, at := range poses {
				value := drawn.Row(i)[at] * scale[j]
				share += float64(value * value / max(total[j], 0.01)) // a pose that never moves says nothing
			}
		}
		return share / float64(samples), err
	}
	wanted := 0.0
	for _, v := range total[:len(poses)] {
		wanted += float64(v / max(v, 0.01))
	}
	plain, err1 := variance(1)
	more, err2 := variance(probe)
	churn := 1.0
	if more > plain {
		churn = min(most, max(least, 1+(probe-1)*(wanted-plain)/(more-plain)))
	}
	return errors.Join(err1, err2, w.SetNote(churnNote, churn))
}

// pilotDraw asks for a batch of a pilot run. Its spots advance by the golden ratio, which shares out the states evenly
// in a run of any length. A stride of those would be biased, but a pilot run is only ever used whole.
func pilotDraw(first, n int) Draw {
	draw := NewDraw(0, first, n, func(float64) {})
	phase := train.Random(0, "phase", 0).Float64()
	for i := range draw.Spots {
		_, draw.Spots[i] = math.Modf(phase + float64(first+i)*(math.Phi-1))
	}
	return draw
}
