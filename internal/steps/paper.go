package steps

import (
	"slices"

	"github.com/ldfpg/ldfpg/internal/paper"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/train"
)

// The names of the steps that the checks of other steps look for.
const (
	sequentialPoolName = "sequential-pool"
	backboneName       = "backbone-decoder"
	tuningName         = "dihedral-tuning"
)

// paperSteps returns the steps of the paper's models.
func (p *program) paperSteps() []*step.Step {
	return slices.Concat(paperPoolings(), p.paperDecoders(), []*step.Step{p.tuningStep(), p.ddpmStep()})
}

// paperTraining is plain Adam at a constant rate.
func paperTraining(epochs, batch int, rate float64) train.Options {
	options := train.Defaults(0, batch, rate)
	options.Epochs = epochs
	options.RateSchedule = "constant"
	options.Beta2 = 0.999
	return options
}

func paperPoolings() []*step.Step {
	blind := poolingStep(step.Info{
		Name:    "blind-pool",
		Version: 2,
		Doc:     "Averages all atoms' embeddings down to one small matrix.",
		Makes:   []string{kindShared, kindLatents},
	}, paper.BlindPool{Block: model.Block{Height: 50, Width: 2}})

	sequential := poolingStep(step.Info{
		Name:    sequentialPoolName,
		Version: 2,
		Doc:     "Averages the backbone's embeddings and the side chains' apart.",
		Makes:   []string{kindSequential, kindLatents},
	}, paper.SequentialPool{
		Backbone:  model.Block{Height: 45, Width: 3},
		SideChain: model.Block{Height: 54, Width: 2},
	})

	residue := poolingStep(step.Info{
		Name:    "residue-pool",
		Version: 2,
		Doc:     "Averages each residue's embeddings and, with a second level, the result once more.",
		Makes:   []string{kindResidue, kindLatents},
	}, paper.ResiduePool{Block: model.Block{Height: 1, Width: 4}})

	return []*step.Step{blind, sequential, residue}
}

func (p *program) paperDecoders() []*step.Step {
	deep := paper.MLP{Layers: 12, Width: 128}
	shallow := paper.MLP{Layers: 3, Width: 128}
	conditioned := paper.Conditioned{Conditioner: "z_ref", Output: "absolute"}
	network := paper.AtomNetwork{MLP: deep, Conditioned: conditioned, Attention: "none"}
	training := paperTraining(5000, 16, 3e-4)

	blind := trainingStep(p, step.Info{
		Name:     "blind-decoder",
		Version:  2,
		Doc:      "Trains one MLP that places each atom from its conditioner and the whole latent.",
		Inputs:   []step.Input{framesInput, latentsInput(kindShared)},
		Makes:    []string{kindDecoder, kindTunable},
		Provides: []any{&paper.BlindDecoder{}},
	}, blindParams{BlindDecoder: paper.BlindDecoder{AtomNetwork: network}, Options: training})

	residue := trainingStep(p, step.Info{
		Name:     "residue-decoder",
		Version:  2,
		Doc:      "Trains one MLP that places each atom from its conditioner and its residue's latent.",
		Inputs:   []step.Input{framesInput, latentsInput(kindResidue)},
		Makes:    []string{kindDecoder, kindTunable},
		Provides: []any{&paper.ResidueDecoder{}},
	}, residueParams{ResidueDecoder: paper.ResidueDecoder{AtomNetwork: network}, Options: training})

	backbone := trainingStep(p, step.Info{
		Name:     backboneName,
		Version:  2,
		Doc:      "Trains the first stage of the sequential decoder, which places the backbone.",
		Inputs:   []step.Input{framesInput, latentsInput(kindSequential)},
		Makes:    []string{kindBackbone, kindTunable},
		Provides: []any{&paper.BackboneDecoder{}},
	}, backboneParams{
		BackboneDecoder: paper.BackboneDecoder{MLP: shallow, Conditioned: conditioned, Form: "flat"},
		Options:         training,
	})

	sideChains := trainingStep(p, step.Info{
		Name:     "side-chain-decoder",
		Version:  2,
		Doc:      "Trains the second stage of the sequential decoder, on the frozen first stage's backbone.",
		Inputs:   []step.Input{framesInput, latentsInput(kindSequential), {Name: "backbone", Kind: kindBackbone}},
		Makes:    []string{kindDecoder, kindTunable},
		Provides: []any{&paper.SideChainDecoder{}},
	}, sideChainParams{
		SideChainDecoder: paper.SideChainDecoder{MLP: deep, Conditioned: conditioned, Arch: 1},
		Options:          training,
	})

	return []*step.Step{blind, residue, backbone, sideChains}
}

func (p *program) tuningStep() *step.Step {
	// A rate that ends at zero lets the weights settle. That leaves the torsions more room within the
	// margin of the coordinates' error.
	settling := paperTraining(2000, 16, 3e-4)
	settling.RateSchedule = "cosine"
	return trainingStep(p, step.Info{
		Name:    tuningName,
		Version: 3,
		Doc:     "Trains a decoder further on its torsion angles, and keeps what helps on held-out frames.",
		Inputs:  []step.Input{framesInput, latentsInput(kindLatents), {Name: "decoder", Kind: kindTunable}},
		Makes:   []string{kindDecoder, kindBackbone, kindTunable},
	}, tuningParams{
		DihedralTuning: paper.DihedralTuning{BaseWeight: 1, DivergenceWeight: 2, Divergence: "kl", Fraction: 0.1},
		Options:        settling,
	})
}

func (p *program) ddpmStep() *step.Step {
	ddpm := paper.DDPM{
		Network:       "mlp_v2",
		NoiseSchedule: paper.NoiseSchedule{Schedule: "linear", Timesteps: 1400, BetaStart: 5e-6, BetaEnd: 0.02},
		Normalise:     "dimension",
		Section:       model.WholeLatent,
		Snapshots:     1,
	}
	return trainingStep(p, step.Info{
		Name:     "ddpm",
		Version:  2,
		Doc:      "Trains the paper's diffusion model on any latents.",
		Inputs:   []step.Input{latentsInput(kindLatents)},
		Makes:    []string{kindDenoiser},
		Provides: []any{&paper.DDPM{}},
	}, ddpmParams{DDPM: ddpm, Options: paperTraining(10_000, 64, 1e-5)})
}
