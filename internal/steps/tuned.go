package steps

import (
	"context"

	"github.com/ldfpg/ldfpg/internal/model"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/train"
)

var regressionInput = step.Input{Name: "latents", Kind: kindRegression}

type localDecoderParams struct {
	model.LocalDecoder
	train.Options
}

type statesParams struct {
	model.States
	Seed int64 `json:"seed" doc:"seed of the clustering"`
}

type stateDenoiserParams struct {
	model.StateDenoiser
	train.Options
}

// Check lets the length stay open: it is then sized to the protein.
func (stateDenoiserParams) Check() error { return nil }

func init() {
	register(step.Define(step.Info{
		Name: "local-decoder", Version: 1, Inputs: []step.Input{framesInput, regressionInput}, Makes: []string{kindDecoder}, Accelerated: true,
		Doc: "Trains a decoder that places each residue from its own latents and its neighbours'.",
	}, localDecoderParams{
		model.LocalDecoder{Width: 64, Noise: 0.03, DistanceWeight: 2, TorsionWeight: 0.6}, train.Defaults(2000, 16, 3e-3),
	}, runLocalDecoder))

	register(step.Define(step.Info{
		Name: "states", Version: 1, Inputs: []step.Input{regressionInput}, Makes: []string{kindStates},
		Doc: "Clusters the latents into states, and fits a Gaussian to the offsets from their centres.",
	}, statesParams{model.States{FramesPerState: 32, MaxStates: 256, Rank: 256}, 1}, runStates))

	register(step.Define(step.Info{
		Name: "state-denoiser", Version: 1, Makes: []string{kindDenoiser}, Accelerated: true,
		Inputs: []step.Input{regressionInput, {Name: "states", Kind: kindStates}},
		Doc:    "Trains a diffusion model of the latents' offsets from their states.",
	}, stateDenoiserParams{
		model.StateDenoiser{NoiseMean: -1.0, NoiseSpread: 1.1, SamplerSteps: 32}, train.Defaults(0, 0, 1e-2),
	}, runStateDenoiser))
}

func runLocalDecoder(ctx context.Context, job *step.Job, p localDecoderParams) error {
	in := inputs{job: job}
	d, latents, pool := in.frames(), in.latents(), in.weights("latents")
	if in.err != nil {
		return in.err
	}
	task, err := p.Task(d, latents, pool)
	if err != nil {
		return err
	}
	return runTraining(ctx, job, p.Options, task)
}

func runStates(ctx context.Context, job *step.Job, p statesParams) error {
	in := inputs{job: job}
	latents, pool := in.latents(), in.weights("latents")
	if in.err != nil {
		return in.err
	}
	weights, err := p.Fit(ctx, latents, pool, train.Random(p.Seed, "states", 0))
	if err != nil {
		return err
	}
	return weights.Save(job.Path(weightsFile))
}

func runStateDenoiser(ctx context.Context, job *step.Job, p stateDenoiserParams) error {
	in := inputs{job: job}
	latents, states := in.latents(), in.weights("states")
	if in.err != nil {
		return in.err
	}
	task, err := p.Task(latents, states)
	if err != nil {
		return err
	}
	return runTraining(ctx, job, p.Options, task)
}
