// Package steps holds the built-in steps. It is where the science meets the plugin API, and it has no
// way in that other plugins lack.
package steps

import (
	"slices"

	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/step"
)

// The kinds of artifact that the built-in steps make and need.
const (
	kindFrames     = "frames"
	kindEncoder    = "an encoder"
	kindLatents    = "latents"
	kindRegression = "regression latents"
	kindShared     = "one latent for the whole protein"
	kindResidue    = "residue latents"
	kindSequential = "sequential latents"
	kindBackbone   = "a backbone decoder"
	kindTunable    = "one of the paper's decoders"
	kindStates     = "states"
	kindDecoder    = "a decoder"
	kindDenoiser   = "a denoiser"
	kindLimits     = "relax limits"
	kindEnsemble   = "an ensemble"
	kindScores     = "scores"
	kindReport     = "a report"
)

// The files of their artifacts, besides those that the packages md and model name.
const (
	analysisFile = "analysis.json"
	ensembleFile = "ensemble.xtc"
	reportFile   = "report.html"
)

// program is what the built-in steps know of the program that they are in.
type program struct {
	builtIn []*step.Step
	parts   model.Registry // of the built-in steps and the plugins
}

// All returns the built-in steps. They can sample from and score the parts of models that the given
// plugins provide, as well as their own.
func All(plugins ...*step.Step) []*step.Step {
	p := &program{}
	p.builtIn = slices.Concat(
		[]*step.Step{framesStep(), p.encoderStep()},
		p.tunedSteps(),
		p.paperSteps(),
		[]*step.Step{p.sampleStep(), p.scoreStep(), p.reportStep()},
	)
	for _, s := range p.builtIn {
		s.ReadsInPlace = true // None of them writes to its inputs.
	}
	p.parts = partsOf(slices.Concat(p.builtIn, plugins))
	return slices.Clone(p.builtIn)
}

// Parts returns the parts of models that a program's steps provide.
func Parts(registry step.Registry) model.Registry {
	var all []*step.Step
	for _, name := range registry.Names() {
		all = append(all, registry[name])
	}
	return partsOf(all)
}

func partsOf(all []*step.Step) model.Registry {
	var parts model.Registry
	for _, s := range all {
		for _, provided := range s.Provides {
			if part, ok := provided.(model.Part); ok {
				parts = append(parts, part)
			}
		}
	}
	return parts
}
