package tuned

import (
	"context"
	"math"
	"slices"

	"github.com/ldfpg/ldfpg/internal/nn"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/train"
)

// calibration is what Calibrate adds to a StateDenoiser's weights.
type calibration struct {
	Churn float64 `note:"churn,optional"`
}

// Calibrate finds how much fresh noise the sampler needs for poses to vary as much as the training
// frames' do, and notes that one number in the weights. Finite timesteps and a local network each miss
// by a few percent, in a direction that depends on the protein and on the length of the training.
//
// It draws two pilot ensembles. Each has no more samples than the training had updates, so that they
// stay a small part of a short training.
func (s *StateDenoiser) Calibrate(ctx context.Context, device string, w *train.Weights, updates int) error {
	const (
		numbersInPilot        = 600_000
		probeChurn            = 1.08
		leastChurn, mostChurn = 0.9, 1.2
	)
	form, err := model.Read[closedForm](w)
	if err != nil {
		return err
	}
	m, err := train.Open(device, w)
	if err != nil {
		return err
	}
	defer m.Close()
	sampler := s.newSampler(m, form)
	samples := max(128, min(4096, numbersInPilot/sampler.size, updates))
	p := pilot{sampler: sampler, form: form, samples: nn.RoundUp(samples, sampler.batch)}

	plain, err := p.poseVariance(ctx, 1)
	if err != nil {
		return err
	}
	probed, err := p.poseVariance(ctx, probeChurn)
	if err != nil {
		return err
	}
	churn := 1.0
	if probed > plain {
		// The variance is taken to be linear in the churn.
		churn += (probeChurn - 1) * (p.wantedVariance() - plain) / (probed - plain)
		churn = min(mostChurn, max(leastChurn, churn))
	}
	return model.Write(w, calibration{Churn: churn})
}

// pilot draws ensembles for a calibration.
type pilot struct {
	sampler *stateSampler
	form    closedForm
	samples int
}

// relative returns a square of the poses' number j as a fraction of its mean in training. The floor
// keeps a number that never moves from counting.
func (p pilot) relative(j int, square float32) float64 {
	return float64(square / max(p.form.Total.Values[j], 0.01))
}

// wantedVariance is what poseVariance would give for the training frames.
func (p pilot) wantedVariance() float64 {
	sum := 0.0
	for j := range posePositions(p.form.Latent) {
		sum += p.relative(j, p.form.Total.Values[j])
	}
	return sum
}

// poseVariance draws an ensemble with some churn, and adds up the relative mean squares of its poses.
func (p pilot) poseVariance(ctx context.Context, churn float64) (float64, error) {
	p.sampler.churn = churn
	values, err := nn.InBatches(ctx, md.Sequence(p.samples), p.sampler.batch, func(rows []int) ([]float32, error) {
		return p.sampler.Sample(ctx, pilotDraw(rows[0], len(rows)))
	})
	if err != nil {
		return 0, err
	}
	positions := posePositions(p.form.Latent)
	sum := 0.0
	for latent := range slices.Chunk(values, p.form.Latent.Size()) {
		for j, position := range positions {
			scaled := latent[position] * p.form.Scale.Values[j]
			sum += p.relative(j, scaled*scaled)
		}
	}
	return sum / float64(p.samples), nil
}

// pilotDraw asks for a batch of a pilot ensemble. Its spots advance by the golden ratio, which covers the
// states evenly in an ensemble of any size. A stride of those would be biased, but a pilot is only ever
// used whole.
func pilotDraw(first, n int) model.Draw {
	draw := model.NewDraw(0, first, n, func(float64) {})
	phase := train.Random(0, "phase", 0).Float64()
	for i := range draw.Spots {
		_, draw.Spots[i] = math.Modf(phase + float64(first+i)*(math.Phi-1))
	}
	return draw
}
