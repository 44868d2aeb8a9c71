package e2e

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// tiny makes one of the paper's recipes take a second.
var tiny = Args{"--samples", "8", "--device", Device()}.
	Set("*.train_steps=3", "*.layers=3", "*.timesteps=10", "diffusion.width=16")

// variants lists settings of each recipe that together reach all of the paper's alternatives.
var variants = map[string][][]string{
	"paper-blind": {
		{
			"relax.rounds=2", "encoder.terms=1", "encoder.neighbours=7", "encoder.latent=3",
			"decoder.conditioner=x_ref", "diffusion.network=mlp",
		},
		{"decoder.attention=global", "diffusion.network=conv2d", "diffusion.schedule=cosine"},
		{
			"decoder.attention=residue", "decoder.output=displacement",
			"diffusion.network=mlp_v3", "diffusion.snapshots=3", "diffusion.normalise=scalar",
		},
	},
	"paper-blind-dihedral": {
		{"tuning.fraction=1"},
		{"tuning.divergence=js", "tuning.mse_weight=1"},
		{"tuning.divergence=wasserstein", "tuning.weight_decay=0.01"},
	},
	"paper-sequential": {
		{"side_diffusion.width=16", "decoder.arch=0"},
		{"side_diffusion.width=16", "decoder.arch=2", "backbone.form=per_atom", "*.network=conv2d"},
	},
	"paper-sequential-joint": {
		{"decoder.arch=1"},
	},
	"paper-residue": {
		{"diffusion.network=conv2d", "decoder.attention=residue"},
		{"pool.height2=5", "pool.width2=3", "decoder.attention=global"},
	},
}

func TestEveryVariantRunsToItsReport(t *testing.T) {
	d := NewDesk(t)
	// Forty generated structures stand in for MD: they are few, and have sound bonds.
	demo := Args{"demo", "--out", "tiny"}.With(Short...).With("--samples", "40")
	d.Run(demo...)

	fit := Args{"fit", "tiny/topology.pdb", "tiny/ensemble.xtc", "--out", "out"}.With(tiny...)
	for recipe, ofRecipe := range variants {
		for _, settings := range ofRecipe {
			t.Log(recipe, settings)
			variant := fit.With("--recipe", recipe).Set(settings...)
			d.Run(variant...)
			d.CheckPaperReport("out")
			d.Run("sample", "out/model.safetensors", "-n", "8", "--out", "again.xtc", "--device", Device())
			d.SameFiles("again.xtc", "out/ensemble.xtc")
		}
	}

	// Both stages of the sequential decoder can be fine-tuned.
	d.Write("tuned-stages.yaml", `extends: paper-sequential-joint
steps:
  phi_psi: {uses: dihedral-tuning, needs: {frames: frames, latents: pool, decoder: backbone}}
  decoder: {needs: {backbone: phi_psi}}
  chi: {uses: dihedral-tuning, needs: {frames: frames, latents: pool, decoder: decoder}}
  sample: {needs: {decoder: chi}}
`)
	d.Run(fit.With("--recipe", "tuned-stages.yaml")...)
}

func TestAFineTuningThatHarmsIsDroppedWithAWarning(t *testing.T) {
	demo := Args{"demo", "--json", "--recipe", "paper-blind-dihedral"}.With(tiny...).
		Set("decoder.train_steps=300", "decoder.width=16", "decoder.learning_rate=0.01").
		Set("tuning.learning_rate=0.5")
	p := NewDesk(t).Run(demo...)
	figures := p.Trial().Metrics
	errorBefore := figures["decoder.held_out.mse"]
	Expect(t, "the decoder has an error", errorBefore > 0)
	Equal(t, "the error after the tuning", figures["tuning.held_out.mse"], errorBefore)
	kept, reported := figures["tuning.tuned_share"]
	Expect(t, "tuned_share is reported", reported)
	Equal(t, "tuned_share", kept, 0)
	p.Says("the decoder is kept as it was")
}

func TestCollectiveVariablesAreScoredAndSampled(t *testing.T) {
	d := NewDesk(t)
	const variables = "{ends: {distance: [1, 20]}, chi: {torsion: [6:N, 6, 6:CB, 6:CG]}}"
	demo := Args{"demo", "--out", "out"}.Set("score.variables=" + variables).With(Short...)
	d.Run(demo...)
	figures := d.Figures("out")
	mean := figures["cv.ends.mean"]
	Tolerance{Abs: figures["md.cv.ends.sd"]}.Check(t, "mean", mean, figures["md.cv.ends.mean"])
	report := d.Read("out/report.html")
	Mentions(t, report, "<h3>chi ", "distance(CA of ASN A 1, CA of SER A 20)", `"pmf":[`)

	sample := Args{"sample", "out/model.safetensors", "-n", "30", "--json", "--out", "kept.pdb"}
	ends := d.Write("ends.yaml", "distance: [1, 20]\n")
	aboveTheMean := sample.With("--variable", ends, "--min", fmt.Sprint(mean))
	var yield struct {
		Kept         int
		FractionKept float64 `json:"share_kept"`
	}
	d.Run(aboveTheMean...).Decode(&yield)
	Equal(t, "kept", yield.Kept, 30)
	Tolerance{Abs: 0.25}.Check(t, "share_kept", yield.FractionKept, 0.5)
	kept := d.Read("kept.pdb")
	Equal(t, "structures", strings.Count(kept, "ENDMDL"), 30)

	outOfReach := sample.With("--variable", "{distance: [1, 20]}", "--min", "500", "--max-draws", "200")
	d.Exits(Failure, outOfReach...).Says("gave up", "200 drawn, 0 kept", "200 rejected below")
	Expect(t, "the earlier file is unchanged", d.Read("kept.pdb") == kept)

	noRange := sample.With("--variable", "distance: [1, 20]")
	d.Exits(BadInput, noRange...).Says("--min")
}

func TestBenchTimesEveryCase(t *testing.T) {
	timings := NewDesk(t).Run("bench", "--json", "--seconds", "0", "--device", Device()).Figures()
	cases := []string{
		"encoder_d16", "blind_decoder", "residue_decoder", "ddpm_1024", "ddpm_4096", "reverse_step_1000",
	}
	for _, name := range cases {
		Expect(t, name+" is timed", timings[name] > 0)
	}
}
