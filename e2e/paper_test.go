package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func sets(settings ...string) (args []string) {
	for _, s := range settings {
		args = append(args, "--set", s)
	}
	return args
}

func (d *desk) figures(out string) (figures map[string]float64) {
	OK(d, json.Unmarshal(Read(d, d.path(out, "metrics.json")), &figures))
	return figures
}

func (d *desk) checkReport(out string) {
	d.Helper()
	figures := d.figures(out)
	for _, name := range []string{
		"lddt_all", "md.lddt_all", "tm_paper_all", "kl_sc_sum", "clashes_2.1", "encoder.mse_bb", "encoder.tm",
		"decoder.mse_sc", "decoder.dihedral_mse", "decoder.jsd_bb_sum", "original.lddt_all",
	} {
		if _, ok := figures[name]; !ok {
			d.Errorf("%s is missing", name)
		}
	}
	Mentions(d, string(Read(d, d.path(out, "report.html"))), "lddt_paper_all", `"latent_pca":[{`, "CO₂e")
}

var tiny = with(sets("*.train_steps=3", "*.layers=3", "*.timesteps=10", "diffusion.width=16"), "--samples", "8", "--device", Device())

func TestEveryVariantRunsToItsReport(t *testing.T) {
	d := newDesk(t)
	// Forty generated structures stand in for MD: small, and with sound bonds.
	d.run(0, with([]string{"demo", "--out", "tiny"}, with(short, "--samples", "40")...)...)
	for recipe, variants := range map[string][]string{
		"paper-blind": {
			"relax.rounds=2 encoder.terms=1 encoder.neighbours=7 encoder.latent=3 decoder.conditioner=x_ref diffusion.network=mlp",
			"decoder.attention=global diffusion.network=conv2d diffusion.schedule=cosine",
			"decoder.attention=residue decoder.output=displacement diffusion.network=mlp_v3 diffusion.snapshots=3 diffusion.normalise=scalar",
		},
		"paper-blind-dihedral":   {"tuning.fraction=1", "tuning.divergence=js tuning.mse_weight=1", "tuning.divergence=wasserstein tuning.weight_decay=0.01"},
		"paper-sequential":       {"side_diffusion.width=16 decoder.arch=0", "side_diffusion.width=16 decoder.arch=2 backbone.form=per_atom *.network=conv2d"},
		"paper-sequential-joint": {"decoder.arch=1"},
		"paper-residue":          {"diffusion.network=conv2d decoder.attention=residue", "pool.height2=5 pool.width2=3 decoder.attention=global"},
	} {
		for _, variant := range variants {
			t.Log(recipe, variant)
			d.run(0, slices.Concat([]string{"fit", "tiny/topology.pdb", "tiny/ensemble.xtc", "--out", "out", "--recipe", recipe}, tiny, sets(strings.Fields(variant)...))...)
			d.checkReport("out")
			d.run(0, "sample", "out/model.safetensors", "-n", "8", "--out", "again.xtc", "--device", Device())
			Equal(t, "the model file gives the ensemble", slices.Equal(Read(t, d.path("again.xtc")), Read(t, d.path("out/ensemble.xtc"))), true)
		}
	}
	d.write("tuned-stages.yaml", `extends: paper-sequential-joint
steps:
  phi_psi: {uses: dihedral-tuning, needs: {frames: frames, latents: pool, decoder: backbone}}
  decoder: {needs: {backbone: phi_psi}}
  chi: {uses: dihedral-tuning, needs: {frames: frames, latents: pool, decoder: decoder}}
  sample: {needs: {decoder: chi}}
`)
	d.run(0, with([]string{"fit", "tiny/topology.pdb", "tiny/ensemble.xtc", "--out", "out", "--recipe", "tuned-stages.yaml"}, tiny...)...)
}

func TestAFineTuningThatHarmsIsDroppedWithAWarning(t *testing.T) {
	settings := sets("decoder.train_steps=300", "decoder.width=16", "decoder.learning_rate=0.01")
	settings = append(settings, sets("tuning.learning_rate=0.5")...)
	p := newDesk(t).run(0, slices.Concat([]string{"demo", "--json", "--recipe", "paper-blind-dihedral"}, tiny, settings)...)
	figures := p.trials()[0].Metrics
	Equal(t, "the decoder has an error", figures["decoder.held_out.mse"] > 0, true)
	Equal(t, "the error after the tuning", figures["tuning.held_out.mse"], figures["decoder.held_out.mse"])
	share, reported := figures["tuning.tuned_share"]
	Equal(t, "a share of 0 is reported", reported && share == 0, true)
	Mentions(t, p.stderr.String(), "the decoder is kept as it was")
}

func TestWhatCannotWorkIsRefusedWhilePlanning(t *testing.T) {
	d := newDesk(t)
	topology, _ := Example(t)
	for spec, want := range map[string]string{
		"paper-blind\nsteps: {pool: {uses: residue-pool}}":                                                                                                       "must be one latent for the whole protein",
		"paper-blind\nsteps: {diffusion: {with: {part: backbone}}}":                                                                                              "only a sequential-pool",
		"paper-blind\nsteps: {diffusion: {with: {beta_start: 0.5}}}":                                                                                             "above beta_end",
		"paper-blind\nsteps: {encoder: {with: {neighbours: 200}}}":                                                                                               "154 atoms cannot have 200",
		"paper-blind\nsteps: {decoder: {with: {epochs: 0}}}":                                                                                                     "no length",
		"paper-blind\nsteps: {score: {with: {variables: {x: {distance: [1, 99]}}}}}":                                                                             "no residue \"99\"",
		"paper-blind\nsteps: {score: {with: {variables: {x: {a100: {preset: d2r}}}}}}":                                                                           "needs VAL 24",
		"paper-blind-dihedral\nsteps: {tuning: {with: {divergence_weight: 0}}}":                                                                                  "both 0",
		"paper-residue\nsteps: {pool: {with: {height2: 4}}}":                                                                                                     "height2 and width2",
		"paper-sequential\nsteps: {decoder: {with: {attention: global}}}":                                                                                        `no parameter "attention"`,
		"paper-sequential\nsteps: {sample: {needs: {side_diffusion: null}}}":                                                                                     "parts [backbone]",
		"paper-sequential-joint\nsteps: {diffusion: {with: {network: conv2d}}}":                                                                                  "needs an image",
		"paper-blind\nsteps: {diffusion: {needs: {latents: b}}, b: {uses: blind-pool, needs: {frames: frames, encoder: encoder}, with: {height: 25, width: 4}}}": "different latents",
	} {
		message := d.run(2, "plan", d.write("spec.yaml", "extends: "+spec), "--set", "frames.topology="+topology).stderr.String()
		Mentions(t, message, want)
		Equal(t, "a place in "+message, regexp.MustCompile(`^ldfpg: (\S*spec.yaml:2|recipe paper-\S+:\d+):\d+: `).MatchString(message), true)
	}
}

func TestCollectiveVariablesAreScoredAndSampled(t *testing.T) {
	d := newDesk(t)
	d.run(0, with([]string{"demo", "--out", "out", "--set", "score.variables={ends: {distance: [1, 20]}, chi: {torsion: [6:N, 6, 6:CB, 6:CG]}}"}, short...)...)
	figures := d.figures("out")
	Tolerance{Abs: figures["md.cv.ends.sd"]}.Check(t, "mean", figures["cv.ends.mean"], figures["md.cv.ends.mean"])
	Mentions(t, string(Read(t, d.path("out/report.html"))), "<h3>chi ", "distance(CA of ASN A 1, CA of SER A 20)", `"pmf":[`)

	sample := []string{"sample", "out/model.safetensors", "-n", "30", "--json", "--out", "kept.pdb", "--variable"}
	var yield struct {
		Kept  int
		Share float64 `json:"share_kept"`
	}
	d.run(0, with(sample, d.write("ends.yaml", "distance: [1, 20]\n"), "--min", fmt.Sprint(figures["cv.ends.mean"]))...).decode(&yield)
	Tolerance{Abs: 0.25}.Check(t, "kept and its share", yield, []float64{30, 0.5})
	kept := Read(t, d.path("kept.pdb"))
	Equal(t, "structures", strings.Count(string(kept), "ENDMDL"), 30)
	Mentions(t, d.run(1, with(sample, "{distance: [1, 20]}", "--min", "500", "--max-draws", "200")...).stderr.String(), "gave up", "200 drawn, 0 kept", "200 rejected below")
	Equal(t, "the earlier file", Read(t, d.path("kept.pdb")), kept)
	Mentions(t, d.run(2, with(sample, "distance: [1, 20]")...).stderr.String(), "--min")
}

// BenchmarkPaperRecipes runs each at the paper's sizes, with short trainings, on the example and on a receptor.
func BenchmarkPaperRecipes(b *testing.B) {
	topology, trajectory := Example(b)
	for protein, files := range map[string][]string{"trpcage": {topology, trajectory}, "rhodopsin": dataset(b, "rhodopsin")} {
		for _, recipe := range []string{"paper-blind", "paper-sequential", "paper-residue"} {
			b.Run(protein+"/"+recipe, func(b *testing.B) {
				for b.Loop() {
					d := newDesk(b)
					p := d.run(0, slices.Concat([]string{"fit", "--recipe", recipe, "--out", "out", "--samples", "16", "--device", Device()}, sets("*.train_steps=10", "*.timesteps=50"), files)...)
					d.checkReport("out")
					b.ReportMetric(p.peakMiB(), "peak-MiB")
				}
			})
		}
	}
}

// BenchmarkSteps times the paper's models beside PyTorch and PyTorch Geometric.
func BenchmarkSteps(b *testing.B) {
	for b.Loop() {
		var ours, theirs map[string]float64
		newDesk(b).run(0, "bench", "--json", "--device", Device()).decode(&ours)
		OK(b, json.Unmarshal(Python(b, Shared(b, "peer/steps.py"), "--device", Device()), &theirs))
		for name, milliseconds := range theirs {
			fmt.Printf("| `%s` | %.2f | %.2f | %.2f |\n", name, ours[name], milliseconds, milliseconds/ours[name])
		}
	}
}

func TestBenchTimesEveryCase(t *testing.T) {
	var timings map[string]float64
	newDesk(t).run(0, "bench", "--json", "--seconds", "0", "--device", Device()).decode(&timings)
	for _, name := range []string{"encoder_d16", "blind_decoder", "residue_decoder", "ddpm_1024", "ddpm_4096", "reverse_step_1000"} {
		Equal(t, name+" is timed", timings[name] > 0, true)
	}
}
