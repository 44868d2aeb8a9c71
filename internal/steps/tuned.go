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

var decoderKinds = []string{kindDecoder, kindTunable}

func init() {
	registerTraining("chebnet", "Trains the Chebyshev graph encoder on each frame's nearest-neighbour graph.",
		encoderParams{model.Encoder{Form: "tuned", Latent: 8, Terms: 4, Neighbours: 4}, train.Defaults(2000, 0, 1e-2)},
		[]string{kindEncoder}, framesInput)

	registerTraining("local-decoder", "Trains a decoder that places each residue from its own latents and its neighbours'.",
		localDecoderParams{
			LocalDecoder: model.LocalDecoder{Width: 64, Noise: 0.03, DistanceWeight: 2, TorsionWeight: 0.6},
			Options:      train.Defaults(2000, 16, 3e-3),
		}, decoderKinds, framesInput, latentsInput(kindRegression))

	register(step.Define(step.Info{
		Name: "states", Version: 1, Inputs: []step.Input{latentsInput(kindRegression)}, Makes: []string{kindStates},
		Doc: "Clusters the latents into states, and fits a Gaussian to the offsets from their centres.",
	}, statesParams{model.States{FramesPerState: 32, MaxStates: 256, Rank: 256}, 1}, runStates))

	registerTraining("state-denoiser", "Trains a diffusion model of the latents' offsets from their states.",
		stateDenoiserParams{
			StateDenoiser: model.StateDenoiser{NoiseMean: -1, NoiseSpread: 1.1, SamplerSteps: 32},
			Options:       train.Defaults(0, 0, 1e-2),
		}, []string{kindDenoiser}, latentsInput(kindRegression), step.Input{Name: "states", Kind: kindStates})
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
