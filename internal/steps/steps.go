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
	curveFile    = "curve.json"
	latentsArray = "latents.zarr"
	modelFile    = "model.safetensors"
	ensembleFile = "ensemble.xtc"
	reportFile   = "report.html"
)

var framesInput = step.Input{Name: "frames", Kind: kindFrames}

var all []*step.Step

func register(s *step.Step) { all = append(all, s) }

// All returns the built-in steps.
func All() []*step.Step { return append([]*step.Step(nil), all...) }
