package steps

import (
	"errors"
	"fmt"

	"github.com/ldfpg/ldfpg/internal/model"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/train"
)

const backboneStep, tuningStep = "backbone-decoder", "dihedral-tuning"

// paperTraining is plain Adam at a constant rate.
func paperTraining(epochs, batch int, rate float64) train.Options {
	o := train.Defaults(0, batch, rate)
	o.Epochs, o.RateSchedule, o.Beta2 = epochs, "constant", 0.999
	return o
}

type blindParams struct {
	model.BlindDecoder
	train.Options
	oneLineage
}

type residueParams struct {
	model.ResidueDecoder
	train.Options
	oneLineage
}

type backboneParams struct {
	model.BackboneDecoder
	train.Options
}

func (backboneParams) CheckInputs(inputs map[string]*step.Planned) error {
	if protein := plannedProtein(inputs["frames"]); protein != nil {
		if _, side := protein.Partition(); len(side) == 0 {
			return errors.New("the protein has no side-chain atoms for a second stage; use a blind or a residue decoder")
		}
	}
	return oneLineage{}.CheckInputs(inputs)
}

type sideChainParams struct {
	model.SideChainDecoder
	train.Options
}

func (sideChainParams) CheckInputs(inputs map[string]*step.Planned) error {
	if first := untuned(inputs["backbone"]); first.Step != backboneStep {
		return fmt.Errorf("its backbone must come from a %s, not from %s (%s)", backboneStep, first.Label, first.Step)
	}
	return oneLineage{}.CheckInputs(inputs)
}

type tuningParams struct {
	model.DihedralTuning
	train.Options
	oneLineage
}

func (p tuningParams) Check() error { return errors.Join(p.Options.Check(), p.CheckWeights()) }

type ddpmParams struct {
	model.DDPM
	train.Options
}

func (p ddpmParams) Check() error { return errors.Join(p.Options.Check(), p.CheckSchedule()) }

func (p ddpmParams) CheckInputs(inputs map[string]*step.Planned) error {
	switch sequential := inputs["latents"].Step == new(model.SequentialPool).Kind(); {
	case !sequential && p.Part != model.WholeLatent:
		return fmt.Errorf("only a sequential-pool's latent has the part %s; set part to all", p.Part)
	case sequential && p.Part == model.WholeLatent && p.Network == "conv2d":
		return errors.New("conv2d needs an image, and the joined sequential latent is none; model the parts apart, or choose an mlp")
	}
	return nil
}

var decoderKinds = []string{kindDecoder, kindTunable}

func init() {
	deep, conditioned := model.MLP{Layers: 12, Width: 128}, model.Conditioned{Conditioner: "z_ref", Output: "absolute"}
	network, training := model.AtomNetwork{MLP: deep, Conditioned: conditioned, Attention: "none"}, paperTraining(5000, 16, 3e-4)

	registerTraining(step.Info{
		Name: "blind-decoder", Version: 2, Makes: decoderKinds,
		Inputs: []step.Input{framesInput, latentsInput(kindShared)},
		Doc:    "Trains one MLP that places each atom from its conditioner and the whole latent.",
	}, blindParams{BlindDecoder: model.BlindDecoder{AtomNetwork: network}, Options: training})

	registerTraining(step.Info{
		Name: "residue-decoder", Version: 2, Makes: decoderKinds,
		Inputs: []step.Input{framesInput, latentsInput(kindResidue)},
		Doc:    "Trains one MLP that places each atom from its conditioner and its residue's latent.",
	}, residueParams{ResidueDecoder: model.ResidueDecoder{AtomNetwork: network}, Options: training})

	registerTraining(step.Info{
		Name: backboneStep, Version: 2, Makes: []string{kindBackbone, kindTunable},
		Inputs: []step.Input{framesInput, latentsInput(kindSequential)},
		Doc:    "Trains the first stage of the sequential decoder, which places the backbone.",
	}, backboneParams{
		model.BackboneDecoder{MLP: model.MLP{Layers: 3, Width: 128}, Conditioned: conditioned, Form: "flat"}, training,
	})

	registerTraining(step.Info{
		Name: "side-chain-decoder", Version: 2, Makes: decoderKinds,
		Inputs: []step.Input{framesInput, latentsInput(kindSequential), {Name: "backbone", Kind: kindBackbone}},
		Doc:    "Trains the second stage of the sequential decoder, on the frozen first stage's backbone.",
	}, sideChainParams{model.SideChainDecoder{MLP: deep, Conditioned: conditioned, Arch: 1}, training})

	// A rate that ends at zero lets the weights settle, and so leaves the torsions more room within the error's margin.
	settling := paperTraining(2000, 16, 3e-4)
	settling.RateSchedule = "cosine"
	registerTraining(step.Info{
		Name: tuningStep, Version: 3, Makes: []string{kindDecoder, kindBackbone, kindTunable},
		Inputs: []step.Input{framesInput, latentsInput(kindLatents), {Name: "decoder", Kind: kindTunable}},
		Doc:    "Trains a decoder further on its torsion angles, and keeps what helps on held-out frames.",
	}, tuningParams{
		DihedralTuning: model.DihedralTuning{BaseWeight: 1, DivergenceWeight: 2, Divergence: "kl", Fraction: 0.1},
		Options:        settling,
	})

	registerTraining(step.Info{
		Name: "ddpm", Version: 2, Makes: []string{kindDenoiser},
		Inputs: []step.Input{latentsInput(kindLatents)},
		Doc:    "Trains the paper's diffusion model on any latents.",
	}, ddpmParams{model.DDPM{
		Network: "mlp_v2", Normalise: "dimension", Part: model.WholeLatent, Snapshots: 1,
		NoiseSchedule: model.NoiseSchedule{Schedule: "linear", Timesteps: 1400, BetaStart: 5e-6, BetaEnd: 0.02},
	}, paperTraining(10_000, 64, 1e-5)})
}
