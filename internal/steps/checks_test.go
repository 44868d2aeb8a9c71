package steps

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

type plannedInputs = map[string]*step.Planned

// planned returns a stage whose key is its label.
func planned(label, stepName string, inputs plannedInputs) *step.Planned {
	return &step.Planned{Label: label, Step: stepName, Key: label, Params: []byte("{}"), Inputs: inputs}
}

// plannedFrames returns a frames stage on a topology.
func plannedFrames(t *testing.T, topology string) *step.Planned {
	frames := planned("frames", framesName, nil)
	frames.Key = topology // Proteins are remembered by this key.
	frames.Params = Must(json.Marshal(framesParams{Topology: step.File{Path: topology}}))(t)
	return frames
}

func plannedDDPM(latents *step.Planned, section string) *step.Planned {
	ddpm := planned("ddpm of "+section, "ddpm", plannedInputs{"latents": latents})
	ddpm.Params = fmt.Appendf(nil, `{"part": %q}`, section)
	return ddpm
}

// diglycine has no side-chain atoms.
const diglycine = `ATOM      1  N   GLY A   1       0.000   0.000   0.000  1.00  0.00           N
ATOM      2  CA  GLY A   1       1.460   0.000   0.000  1.00  0.00           C
ATOM      3  C   GLY A   1       2.010   1.420   0.000  1.00  0.00           C
ATOM      4  O   GLY A   1       1.250   2.390   0.000  1.00  0.00           O
ATOM      5  N   GLY A   2       3.330   1.540   0.000  1.00  0.00           N
ATOM      6  CA  GLY A   2       3.990   2.840   0.000  1.00  0.00           C
ATOM      7  C   GLY A   2       5.500   2.690   0.000  1.00  0.00           C
ATOM      8  O   GLY A   2       6.030   1.580   0.000  1.00  0.00           O
`

// verdict is what a step's check should say of some parameters and inputs.
type verdict struct {
	step, params string
	inputs       plannedInputs
	// refusal is a part of the error, and is empty if there should be none.
	refusal string
}

func checkVerdicts(t *testing.T, verdicts map[string]verdict) {
	registry := Must(step.NewRegistry(All()...))(t)
	for name, v := range verdicts {
		t.Run(name, func(t *testing.T) {
			err := registry[v.step].Check([]byte("{"+v.params+"}"), v.inputs)
			if v.refusal == "" {
				OK(t, err)
			} else {
				Refused(t, err, v.refusal)
			}
		})
	}
}

func TestParametersThatDoNotGoTogetherAreRefused(t *testing.T) {
	latents := plannedInputs{"latents": planned("pool", "blind-pool", nil)}
	const noLength = `"epochs": 0, "train_steps": 0`
	verdicts := map[string]verdict{
		"an open length for the state denoiser": {step: "state-denoiser", params: noLength},
		"half a second level":                   {step: "residue-pool", params: `"height2": 3`, refusal: "both"},
		"a whole second level":                  {step: "residue-pool", params: `"height2": 3, "width2": 4`},
		"a tuning without angles": {
			step: tuningName, params: `"divergence_weight": 0`, refusal: "no angle would be tuned",
		},
		"a tuning on the angles' error alone": {step: tuningName, params: `"divergence_weight": 0, "mse_weight": 1`},
		"noise that falls":                    {step: "ddpm", params: `"beta_start": 0.5`, refusal: "swap them"},
		"betas that a cosine schedule ignores": {
			step: "ddpm", params: `"beta_start": 0.5, "schedule": "cosine"`, inputs: latents,
		},
	}
	for _, s := range All() {
		if s.Resumable && s.Name != "state-denoiser" {
			verdicts["no length for "+s.Name] = verdict{step: s.Name, params: noLength, refusal: "has no length"}
		}
	}
	checkVerdicts(t, verdicts)
}

func TestWhatTheProteinCannotHaveIsRefusedWhilePlanning(t *testing.T) {
	topology, _ := Example(t)
	example := plannedInputs{"frames": plannedFrames(t, topology)}
	glycines := plannedInputs{"frames": plannedFrames(t, Write(t, t.TempDir(), "gg.pdb", diglycine))}
	unreadable := plannedInputs{"frames": plannedFrames(t, filepath.Join(t.TempDir(), "missing.pdb"))}
	const beyondTheChain = `"variables": {"far": {"distance": ["1", "99"]}, "further": {"distance": ["1", "98"]}}`
	checkVerdicts(t, map[string]verdict{
		"all other atoms as neighbours": {step: "chebnet", params: `"neighbours": 7`, inputs: glycines},
		"more neighbours than that": {
			step: "chebnet", params: `"neighbours": 8`, inputs: glycines, refusal: "8 atoms cannot have 8",
		},
		"a topology that the frames step will refuse": {step: "chebnet", inputs: unreadable},
		"two stages with side chains":                 {step: backboneName, inputs: example},
		"two stages without":                          {step: backboneName, inputs: glycines, refusal: "no side-chain"},
		"a variable within the chain": {
			step: "score", params: `"variables": {"ends": {"distance": ["1", "20"]}}`, inputs: example,
		},
		"a variable beyond it": {step: "score", params: beyondTheChain, inputs: example, refusal: "variable far:"},
		"and a second one":     {step: "score", params: beyondTheChain, inputs: example, refusal: "variable further:"},
	})
}

func TestInputsThatDoNotSuitEachOtherAreRefused(t *testing.T) {
	blind := planned("blind", "blind-pool", nil)
	sequential := planned("sequential", sequentialPoolName, nil)
	decoder := planned("decoder", "blind-decoder", nil)
	backbone := planned("backbone", backboneName, nil)
	tunedFrom := func(decoder *step.Planned) *step.Planned {
		return planned("tuned "+decoder.Label, tuningName, plannedInputs{"decoder": decoder})
	}
	whole := plannedDDPM(sequential, "all")
	first, second := plannedDDPM(sequential, "backbone"), plannedDDPM(sequential, "side_chain")
	sampling := func(decoder, denoiser *step.Planned) plannedInputs {
		return plannedInputs{"decoder": decoder, "diffusion": denoiser}
	}
	const sections = "model the parts"
	checkVerdicts(t, map[string]verdict{
		"a section of a blind latent": {
			step: "ddpm", params: `"part": "backbone"`, inputs: plannedInputs{"latents": blind}, refusal: "part to all",
		},
		"a joined latent as an image": {
			step:    "ddpm",
			params:  `"network": "conv2d"`,
			inputs:  plannedInputs{"latents": sequential},
			refusal: "needs an image",
		},
		"one section as an image": {
			step:   "ddpm",
			params: `"network": "conv2d", "part": "backbone"`,
			inputs: plannedInputs{"latents": sequential},
		},
		"side chains on a tuned backbone": {
			step: "side-chain-decoder", inputs: plannedInputs{"backbone": tunedFrom(tunedFrom(backbone))},
		},
		"side chains on another decoder": {
			step:    "side-chain-decoder",
			inputs:  plannedInputs{"backbone": tunedFrom(decoder)},
			refusal: "not from decoder (blind-decoder)",
		},
		"sampling a whole latent":      {step: "sample", inputs: sampling(decoder, whole)},
		"sampling a plugin's denoiser": {step: "sample", inputs: sampling(decoder, planned("theirs", "plugin", nil))},
		"sampling one section":         {step: "sample", inputs: sampling(decoder, first), refusal: sections},
		"sampling both sections": {
			step: "sample", inputs: plannedInputs{"decoder": decoder, "diffusion": first, "side_diffusion": second},
		},
		"sampling them in the wrong order": {
			step:    "sample",
			inputs:  plannedInputs{"decoder": decoder, "diffusion": second, "side_diffusion": first},
			refusal: sections,
		},
		"sampling a backbone alone": {
			step: "sample", inputs: sampling(tunedFrom(backbone), whole), refusal: "places only the backbone",
		},
		"scoring a decoder without its latents": {
			step: "score", inputs: plannedInputs{"decoder": decoder}, refusal: "add the input latents",
		},
	})
}

func TestEveryStepThatJoinsInputsRefusesTwoLineages(t *testing.T) {
	ours, theirs := planned("ours", "plugin", nil), planned("theirs", "plugin", nil)
	inputsOn := func(frames *step.Planned) plannedInputs {
		encoder := planned("encoder", "chebnet", plannedInputs{"frames": frames})
		return plannedInputs{
			"frames":    ours,
			"latents":   planned("pool", "plugin", plannedInputs{"encoder": encoder}),
			"backbone":  planned("backbone", backboneName, nil),
			"decoder":   planned("decoder", "plugin", nil),
			"diffusion": planned("diffusion", "plugin", nil),
		}
	}
	verdicts := map[string]verdict{}
	for _, name := range []string{
		"local-decoder", "state-denoiser", "blind-decoder", "residue-decoder", backboneName, "side-chain-decoder",
		tuningName, "sample", "score",
	} {
		verdicts[name+" on one"] = verdict{step: name, inputs: inputsOn(ours)}
		verdicts[name+" on two"] = verdict{
			step: name, inputs: inputsOn(theirs), refusal: "different frames, from ours and from theirs",
		}
	}
	checkVerdicts(t, verdicts)
}

// pluginPart is a part that no built-in step has.
type pluginPart struct{}

func (*pluginPart) Kind() string { return "plugin-part" }

func pluginProviding(provided ...any) *step.Step {
	info := step.Info{Name: "plugin", Provides: provided}
	return step.Define(info, struct{}{}, func(context.Context, *step.Job, struct{}) error { return nil })
}

func TestAProgramsPartsAreThoseThatItsStepsProvide(t *testing.T) {
	plugin := pluginProviding("no part", &pluginPart{})
	var kinds []string
	for _, part := range Parts(Must(step.NewRegistry(append(All(), plugin)...))(t)) {
		kinds = append(kinds, part.Kind())
	}
	want := []string{
		"backbone-decoder", "blind-decoder", "ddpm", "local-decoder", "plugin-part", "relax", "residue-decoder",
		"side-chain-decoder", "state-denoiser",
	}
	if diff := cmp.Diff(want, kinds); diff != "" {
		t.Errorf("kinds (-want +got):\n%s", diff)
	}
}
