// Package bench times steps of the paper's models through the code that training uses.
package bench

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/ldfpg/ldfpg/internal/model"
	"github.com/ldfpg/ldfpg/train"
)

// Cases names the timings, in the order that they are made.
var Cases = []string{"encoder_d16", "blind_decoder", "residue_decoder", "ddpm_1024", "ddpm_4096", "reverse_step_1000"}

// Run returns the median milliseconds of each case, spending about the given time on each.
// A training step includes making its batch, and for the encoder its graphs.
func Run(ctx context.Context, device string, each time.Duration, starting func(name string)) (map[string]float64, error) {
	dir, err := os.MkdirTemp("", "ldfpg-bench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	blind, residue, err := makeInputs(dir)
	if err != nil {
		return nil, err
	}
	network := model.AtomNetwork{
		MLP: model.MLP{Layers: 12, Width: 128}, Conditioned: model.Conditioned{Conditioner: "z_ref", Output: "absolute"}, Attention: "none",
	}
	training := func(task func(model.Inputs) (train.Task, error), in model.Inputs, batch int) func(context.Context, *clock) error {
		return func(ctx context.Context, c *clock) error {
			t, err := task(in)
			if err == nil {
				_, err = train.Run(ctx, c, train.Defaults(1<<30, batch, 1e-4), t)
			}
			return err
		}
	}
	results := map[string]float64{}
	for i, work := range []func(context.Context, *clock) error{
		training((&model.Encoder{Form: "paper", Latent: 16, Terms: 4, Neighbours: 4}).Task, blind, 16),
		training((&model.BlindDecoder{AtomNetwork: network}).Task, blind, 16),
		training((&model.ResidueDecoder{AtomNetwork: network}).Task, residue, 16),
		training(denoiser(1024).Task, blind, 64),
		training(denoiser(4096).Task, residue, 64),
		func(ctx context.Context, c *clock) error { return sample(ctx, c, blind) },
	} {
		starting(Cases[i])
		timed, stop := context.WithCancelCause(ctx)
		c := &clock{device: device, each: each, stop: stop}
		err := work(timed, c)
		if stop(nil); !errors.Is(context.Cause(timed), errTimed) {
			return nil, err
		}
		slices.Sort(c.laps)
		results[Cases[i]] = float64(c.laps[len(c.laps)/2].Microseconds()) / 1000
	}
	return results, nil
}

func denoiser(width int) *model.DDPM {
	return &model.DDPM{
		Network: "mlp_v2", Width: width, Normalise: "dimension", Part: model.WholeLatent, Snapshots: 1,
		NoiseSchedule: model.NoiseSchedule{Schedule: "linear", Timesteps: 100_000, BetaStart: 1e-7, BetaEnd: 1e-5},
	}
}

// sample times reverse steps for 1,000 latents at once.
func sample(ctx context.Context, c *clock, in model.Inputs) error {
	d := denoiser(1024)
	task, err := d.Task(in)
	if err != nil {
		return err
	}
	result, err := train.Run(ctx, &clock{device: c.device}, train.Defaults(1, 64, 1e-4), task)
	if err != nil {
		return err
	}
	m, err := train.Open(c.device, result.Weights)
	if err != nil {
		return err
	}
	defer m.Close()
	sampler, err := d.Sampler(m, result.Weights)
	if err != nil {
		return err
	}
	_, err = sampler.Sample(ctx, model.NewDraw(1, 0, 1000, func(float64) { c.tick() }))
	return err
}

var errTimed = errors.New("timed for long enough")

// clock is a training's host that times its steps, and stores nothing.
type clock struct {
	device      string
	each        time.Duration
	stop        context.CancelCauseFunc
	ticks       int
	first, last time.Time
	laps        []time.Duration
}

func (c *clock) tick() {
	const warmUp, leastLaps = 3, 5
	now := time.Now()
	if c.ticks++; c.ticks <= warmUp {
		c.first = now
	} else if c.laps = append(c.laps, now.Sub(c.last)); len(c.laps) >= leastLaps && now.Sub(c.first) > c.each {
		c.stop(errTimed)
	}
	c.last = now
}

func (c *clock) Device() string                                  { return c.device }
func (*clock) Share() float64                                    { return 1 }
func (c *clock) Training(int, int, float64)                      { c.tick() }
func (*clock) LoadCheckpoint(context.Context) ([]byte, error)    { return nil, nil }
func (*clock) SaveCheckpoint(context.Context, int, []byte) error { return nil }
func (*clock) Keep(context.Context, int, []byte) error           { return nil }
func (*clock) Recall(context.Context, int) ([]byte, error)       { return nil, nil }
