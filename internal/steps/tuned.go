package steps

import (
	"context"
	"fmt"

	"github.com/ldfpg/ldfpg/internal/model"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/train"
)

type encoderParams struct {
	model.Encoder
	train.Options
}

func (p encoderParams) CheckInputs(inputs map[string]*step.Planned) error {
	if protein := plannedProtein(inputs["frames"]); protein != nil && len(protein.Atoms) <= p.Neighbours {
		return fmt.Errorf("%d atoms cannot have %d neighbours each; lower neighbours", len(protein.Atoms), p.Neighbours)
	}
	return nil
}

type localDecoderParams struct {
	model.LocalDecoder
	train.Options
	oneLineage
}

type statesParams struct {
	model.States
	Seed int64 `json:"seed" doc:"seed of the clustering"`
}

type stateDenoiserParams struct {
	model.StateDenoiser
	train.Options
	oneLineage
}

// Check lets the length stay open: it is then sized to the protein.
func (stateDenoiserParams) Check() error { return nil }

func init() {
	registerTraining(step.Info{
		Name: "chebnet", Version: 2, Inputs: []step.Input{framesInput}, Makes: []string{kindEncoder},
		Doc: "Trains the Chebyshev graph encoder on each frame's nearest-neighbour graph.",
	}, encoderParams{model.Encoder{Form: "tuned", Latent: 8, Terms: 4, Neighbours: 4}, train.Defaults(1500, 0, 1e-2)})

	registerTraining(step.Info{
		Name: "local-decoder", Version: 2, Makes: []string{kindDecoder},
		Inputs: []step.Input{framesInput, latentsInput(kindRegression)},
		Doc:    "Trains a decoder that builds a structure from the latents' torsions, along a learned guide.",
	}, localDecoderParams{
		LocalDecoder: model.LocalDecoder{Width: 32, SpreadWeight: 5, Window: 1.2},
		Options:      train.Defaults(600, 32, 3e-3),
	})

	register(step.Define(step.Info{
		Name: "states", Version: 2, Inputs: []step.Input{latentsInput(kindRegression)}, Makes: []string{kindStates},
		Doc: "Clusters the latents into states, and fits a Gaussian to their poses and mixtures to their torsions.",
	}, statesParams{model.States{FramesPerState: 16, MaxStates: 512, Rank: 256, Components: 6}, 1}, runStates))

	registerTraining(step.Info{
		Name: "state-denoiser", Version: 2, Makes: []string{kindDenoiser},
		Inputs: []step.Input{latentsInput(kindRegression), {Name: "states", Kind: kindStates}},
		Doc:    "Trains a diffusion model of the latents within their states.",
	}, stateDenoiserParams{
		StateDenoiser: model.StateDenoiser{NoiseMean: -0.55, NoiseSpread: 1, SamplerSteps: 20},
		Options:       train.Defaults(0, 0, 1.5e-2),
	})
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
