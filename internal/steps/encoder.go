package steps

import (
	"fmt"

	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/train"
)

type encoderParams struct {
	model.Encoder
	train.Options
}

func (p encoderParams) CheckInputs(inputs map[string]*step.Planned) error {
	protein := plannedProtein(inputs["frames"])
	if protein != nil && len(protein.Atoms) <= p.Neighbours {
		return fmt.Errorf("%d atoms cannot have %d neighbours each; lower neighbours", len(protein.Atoms), p.Neighbours)
	}
	return nil
}

func (p *program) encoderStep() *step.Step {
	return trainingStep(p, step.Info{
		Name:    "chebnet",
		Version: 2,
		Doc:     "Trains the Chebyshev graph encoder on each frame's nearest-neighbour graph.",
		Inputs:  []step.Input{framesInput},
		Makes:   []string{kindEncoder},
	}, encoderParams{
		Encoder: model.Encoder{Form: "tuned", Latent: 8, Terms: 4, Neighbours: 4},
		Options: train.Defaults(1500, 0, 1e-2),
	})
}
