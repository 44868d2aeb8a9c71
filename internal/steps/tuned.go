package steps

import (
	"context"

	"github.com/ldfpg/ldfpg/internal/structure"
	"github.com/ldfpg/ldfpg/internal/tuned"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/train"
)

type localDecoderParams struct {
	tuned.LocalDecoder
	train.Options
	oneLineage
}

type statesParams struct {
	tuned.States
	Seed int64 `json:"seed" doc:"seed of the clustering"`
}

type stateDenoiserParams struct {
	tuned.StateDenoiser
	train.Options
	oneLineage
}

// Check lets the length stay open, because the denoiser then sizes it to the protein.
func (stateDenoiserParams) Check() error { return nil }

// tunedSteps returns the steps of the default recipe's model.
func (p *program) tunedSteps() []*step.Step {
	pool := poolingStep(step.Info{
		Name:    "regression-pool",
		Version: 2,
		Doc:     "Pools each residue's embeddings to a pose and its torsions, by regression.",
		Makes:   []string{kindRegression, kindLatents},
	}, tuned.RegressionPool{Size: 12, Frames: 2000})

	decoder := trainingStep(p, step.Info{
		Name:     "local-decoder",
		Version:  2,
		Doc:      "Trains a decoder that builds a structure from the latents' torsions, along a learned guide.",
		Inputs:   []step.Input{framesInput, latentsInput(kindRegression)},
		Makes:    []string{kindDecoder},
		Provides: []any{&tuned.LocalDecoder{}},
	}, localDecoderParams{
		LocalDecoder: tuned.LocalDecoder{Width: 32, SpreadWeight: 5, Window: 1.2},
		Options:      train.Defaults(600, 32, 3e-3),
	})

	states := step.Define(step.Info{
		Name:    "states",
		Version: 2,
		Doc: "Clusters the latents into states, " +
			"and fits a Gaussian to their poses and mixtures to their torsions.",
		Inputs: []step.Input{latentsInput(kindRegression)},
		Makes:  []string{kindStates},
	}, statesParams{
		States: tuned.States{FramesPerState: 16, MaxStates: 512, Rank: 256, Components: 6},
		Seed:   1,
	}, runStates)

	denoiser := trainingStep(p, step.Info{
		Name:     "state-denoiser",
		Version:  2,
		Doc:      "Trains a diffusion model of the latents within their states.",
		Inputs:   []step.Input{latentsInput(kindRegression), {Name: "states", Kind: kindStates}},
		Makes:    []string{kindDenoiser},
		Provides: []any{&tuned.StateDenoiser{}},
	}, stateDenoiserParams{
		StateDenoiser: tuned.StateDenoiser{NoiseMean: -0.55, NoiseSpread: 1, Timesteps: 20},
		Options:       train.Defaults(0, 0, 1.5e-2),
	})

	relax := step.Define(step.Info{
		Name:     "relax",
		Version:  2,
		Doc:      "Measures the limits of local geometry that generated structures are relaxed into.",
		Inputs:   []step.Input{framesInput},
		Makes:    []string{kindLimits},
		Provides: []any{&tuned.Relax{}},
	}, tuned.Relax{
		RelaxSettings: structure.RelaxSettings{Rounds: 2, Passes: 10, Torsions: 0.3, Vibration: 0.03},
	}, runRelax)

	return []*step.Step{pool, decoder, states, denoiser, relax}
}

func runStates(ctx context.Context, job *step.Job, params statesParams) error {
	latents, pool, err := openPooled(job)
	if err != nil {
		return err
	}
	weights, err := params.Fit(ctx, latents, pool, train.Random(params.Seed, "states", 0))
	if err != nil {
		return err
	}
	return weights.Save(job.Path(model.WeightsFile))
}

func runRelax(_ context.Context, job *step.Job, relax tuned.Relax) error {
	d, err := openFrames(job)
	if err != nil {
		return err
	}
	weights, err := relax.Fit(d)
	if err != nil {
		return err
	}
	return weights.Save(job.Path(model.WeightsFile))
}
