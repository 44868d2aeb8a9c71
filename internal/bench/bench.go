// Package bench times the training steps of the paper's models, through the code that training uses.
package bench

import (
	"context"
	"os"
	"time"

	"github.com/ldfpg/ldfpg/internal/paper"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/train"
)

// Timing is the result of one case.
type Timing struct {
	Name         string
	Milliseconds float64 // the median
}

// work goes on until its context ends, and ticks the clock after each piece.
type work func(ctx context.Context, c *clock) error

type benchCase struct {
	name string
	work work
}

// Run times each case for about the given time, and tells starting of it first. A training step
// includes making its batch, and for the encoder its graphs.
func Run(ctx context.Context, device string, each time.Duration, starting func(name string)) ([]Timing, error) {
	dir, err := os.MkdirTemp("", "ldfpg-bench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	in, err := makeInputs(dir)
	if err != nil {
		return nil, err
	}
	var timings []Timing
	for _, c := range cases(in) {
		starting(c.name)
		median, err := measure(ctx, device, each, c.work)
		if err != nil {
			return nil, err
		}
		timings = append(timings, Timing{Name: c.name, Milliseconds: float64(median.Microseconds()) / 1000})
	}
	return timings, nil
}

func cases(in inputs) []benchCase {
	encoder := &model.Encoder{Form: "paper", Latent: 16, Terms: 4, Neighbours: 4}
	network := paper.AtomNetwork{
		MLP:         paper.MLP{Layers: 12, Width: 128},
		Conditioned: paper.Conditioned{Conditioner: "z_ref", Output: "absolute"},
		Attention:   "none",
	}
	return []benchCase{
		{"encoder_d16", training(encoder, in.blind, 16)},
		{"blind_decoder", training(&paper.BlindDecoder{AtomNetwork: network}, in.blind, 16)},
		{"residue_decoder", training(&paper.ResidueDecoder{AtomNetwork: network}, in.residue, 16)},
		{"ddpm_1024", training(denoiser(1024), in.blind, 64)},
		{"ddpm_4096", training(denoiser(4096), in.residue, 64)},
		{"reverse_step_1000", sampling(denoiser(1024), in.blind, 1000)},
	}
}

// denoiser has more timesteps than a timing will use up.
func denoiser(width int) *paper.DDPM {
	return &paper.DDPM{
		Network:       "mlp_v2",
		Width:         width,
		NoiseSchedule: paper.NoiseSchedule{Schedule: "linear", Timesteps: 100_000, BetaStart: 1e-7, BetaEnd: 1e-5},
		Normalise:     "dimension",
		Section:       model.WholeLatent,
		Snapshots:     1,
	}
}

type trainable interface {
	Task(model.Inputs) (train.Task, error)
}

const learningRate = 1e-4

// training ticks after each training step.
func training(part trainable, in model.Inputs, batch int) work {
	const endless = 1 << 30
	return func(ctx context.Context, c *clock) error {
		task, err := part.Task(in)
		if err != nil {
			return err
		}
		timed := host{device: c.device, tick: c.tick}
		_, err = train.Run(ctx, timed, train.Defaults(endless, batch, learningRate), task)
		return err
	}
}

// sampling ticks after each timestep of the reverse diffusion of some latents.
func sampling(ddpm *paper.DDPM, in model.Inputs, latents int) work {
	return func(ctx context.Context, c *clock) error {
		task, err := ddpm.Task(in)
		if err != nil {
			return err
		}
		// One training step is enough to have weights.
		untimed := host{device: c.device, tick: func() {}}
		result, err := train.Run(ctx, untimed, train.Defaults(1, 64, learningRate), task)
		if err != nil {
			return err
		}
		m, err := train.Open(c.device, result.Weights)
		if err != nil {
			return err
		}
		defer m.Close()
		sampler, err := ddpm.Sampler(m, result.Weights)
		if err != nil {
			return err
		}
		_, err = sampler.Sample(ctx, model.NewDraw(1, 0, latents, func(float64) { c.tick() }))
		return err
	}
}
