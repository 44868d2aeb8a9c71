// Package steps holds the built-in steps. It is where the science meets the plugin API, and it has no
// way in that other plugins lack.
package steps

import "github.com/ldfpg/ldfpg/step"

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
)

// The files of their artifacts, besides those that package md names.
const (
	weightsFile  = "weights.safetensors"
	analysisFile = "analysis.json"
	latentsArray = "latents.zarr"
	modelFile    = "model.safetensors"
	ensembleFile = "ensemble.xtc"
	reportFile   = "report.html"
)

// CurveFile is where a stage that trained leaves its losses.
const CurveFile = "curve.json"

var framesInput = step.Input{Name: "frames", Kind: kindFrames}

func latentsInput(kind string) step.Input { return step.Input{Name: "latents", Kind: kind} }

var all []*step.Step

// register adds a built-in step. None of them writes to its inputs.
func register(s *step.Step) {
	s.ReadsInPlace = true
	all = append(all, s)
}

// All returns the built-in steps.
func All() []*step.Step { return append([]*step.Step(nil), all...) }
