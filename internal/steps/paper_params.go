package steps

import (
	"errors"
	"fmt"

	"github.com/ldfpg/ldfpg/internal/paper"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/train"
)

type blindParams struct {
	paper.BlindDecoder
	train.Options
	oneLineage
}

type residueParams struct {
	paper.ResidueDecoder
	train.Options
	oneLineage
}

type backboneParams struct {
	paper.BackboneDecoder
	train.Options
}

func (backboneParams) CheckInputs(inputs map[string]*step.Planned) error {
	if protein := plannedProtein(inputs["frames"]); protein != nil {
		if _, side := protein.Partition(); len(side) == 0 {
			return errors.New("the protein has no side-chain atoms for a second stage; " +
				"use a blind or a residue decoder")
		}
	}
	return checkLineage(inputs)
}

type sideChainParams struct {
	paper.SideChainDecoder
	train.Options
}

func (sideChainParams) CheckInputs(inputs map[string]*step.Planned) error {
	if first := untuned(inputs["backbone"]); first.Step != backboneName {
		return fmt.Errorf("its backbone must come from a %s, not from %s (%s)", backboneName, first.Label, first.Step)
	}
	return checkLineage(inputs)
}

type tuningParams struct {
	paper.DihedralTuning
	train.Options
	oneLineage
}

func (p tuningParams) Check() error { return errors.Join(p.Options.Check(), p.CheckWeights()) }

type ddpmParams struct {
	paper.DDPM
	train.Options
}

func (p ddpmParams) Check() error { return errors.Join(p.Options.Check(), p.CheckSchedule()) }

func (p ddpmParams) CheckInputs(inputs map[string]*step.Planned) error {
	sequential := inputs["latents"].Step == sequentialPoolName
	whole := p.Section == model.WholeLatent
	if !sequential && !whole {
		return fmt.Errorf("only a sequential-pool's latent has the part %s; set part to all", p.Section)
	}
	joined := sequential && whole
	if joined && p.Network == "conv2d" {
		return errors.New("conv2d needs an image, and the joined sequential latent is none; " +
			"model the parts apart, or choose an mlp")
	}
	return nil
}
