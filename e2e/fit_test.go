package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestDemo(t *testing.T) {
	d := NewDesk(t)
	demo := Args{"demo", "--out", "out"}.With(Short...)
	first := d.Run(demo...)
	first.Says("encoder    done", "loss")
	first.Prints("jsd_sc_each", "held out", "out/report.html")
	Mentions(t, d.Read("out/report.html"), "jsd_sc_each", `"name":"diffusion"`)
	figures := d.Figures("out")
	for _, size := range []string{"frames", "md.frames", "held_out.frames", "md.held_out.frames"} {
		Equal(t, size, figures[size], 100)
	}
	stored := d.Digests(".ldfpg/store")
	results := d.Digests("out")

	t.Run("the same command trains nothing and restores the files", func(t *testing.T) {
		d := d.In(t)
		d.Remove("out/ensemble.xtc")
		d.Run(demo...).Says("nothing to compute")
		d.Run("plan", "out/pipeline.yaml").Prints("0 to run")
		Equal(t, "store", d.Digests(".ldfpg/store"), stored)
		Equal(t, "results", d.Digests("out"), results)
	})
	t.Run("the model alone gives the ensemble", func(t *testing.T) {
		checkTheModelAlone(d.In(t))
	})
	t.Run("a change computes only what depends on it", func(t *testing.T) {
		changed := demo.With("--json").Set("decoder.width=16")
		var computed []string
		for _, stage := range d.In(t).Run(changed...).Trial().Stages {
			if stage.State != "cached" {
				computed = append(computed, stage.Label)
			}
		}
		slices.Sort(computed)
		Equal(t, "computed", computed, []string{"decoder", "report", "sample", "score"})
	})
	t.Run("divergence fails its stage", func(t *testing.T) {
		diverging := demo.With("--json").Set("decoder.learning_rate=1e20")
		p := d.In(t).Exits(Failure, diverging...)
		p.Says("decoder failed", "diverged", "learning_rate")
		trial := p.Trial()
		Equal(t, "the trial", trial.State, "failed")
		Equal(t, "the decoder", trial.States()["decoder"], "failed")
		Equal(t, "the sampling", trial.States()["sample"], "skipped")
	})
}

// checkTheModelAlone takes the model file of a demo to an empty folder, and samples there.
func checkTheModelAlone(demo *Desk) {
	d := NewDesk(demo.TB)
	d.Write("model.safetensors", demo.Read("out/model.safetensors"))
	d.Run("sample", "model.safetensors", "-n", "100", "--out", "a.xtc", "--device", Device())
	d.Run("sample", "model.safetensors", "-n", "7", "--seed", "2", "--out", "b.pdb")
	Equal(d, "files", len(d.Digests(".")), 3)
	d.SameFiles("a.xtc", demo.Path("out/ensemble.xtc"))

	score := d.Run("score", "--json",
		"--top", demo.Path("out/example/topology.pdb"),
		"--ref", demo.Path("out/example/run01.xtc"),
		"--gen", "a.xtc", "b.pdb")
	Equal(d, "structures", score.Figures()["frames"], 107)

	d.Exits(BadInput, "sample", "a.xtc", "--out", "c.xtc").Says("a.xtc", "model.safetensors")
	d.Exits(BadInput, "sample", "model.safetensors", "--out", "model.safetensors").Says(".xtc")
}

// resumedFrom returns what the program says when the encoder goes on from the highest of some
// checkpoints. The name of a checkpoint starts with its training step, in twelve digits.
func resumedFrom(t testing.TB, checkpoints []string) string {
	highest := filepath.Base(slices.Max(checkpoints))
	update := Must(strconv.Atoi(highest[:12]))(t)
	return fmt.Sprint("encoder    resumed from the checkpoint at step ", update)
}

func TestAKilledFitGoesOnAndEndsTheSame(t *testing.T) {
	fit := Args{"demo", "--out", "out", "--samples", "20", "--device", "cpu"}.
		Set("*.train_steps=400", "*.checkpoint_seconds=0.1")
	unbroken := NewDesk(t)
	unbroken.Env = []string{"GOMAXPROCS=5"} // The number of cores must not change a bit either.
	unbroken.Run(fit...)

	d := NewDesk(t)
	p := d.Start(fit...)
	p.Until("a checkpoint", func() bool { return len(d.Checkpoints()) > 0 })
	p.Kill()
	resumed := resumedFrom(t, d.Checkpoints())

	p = d.Start(fit...)
	p.UntilItSays(resumed)
	p.Until("the decoder and the denoiser have checkpoints, besides the encoder", func() bool {
		return len(d.Glob(".ldfpg/store/checkpoints/*")) == 3
	})
	p.Signal(syscall.SIGINT)
	p.Wait(Interrupted)

	OK(t, os.RemoveAll(d.Path(".ldfpg/server"))) // The store alone is enough to go on.
	d.Run(fit...).Says("encoder    cached", "diffusion  resumed")
	Equal(t, "scores", d.Figures("out"), unbroken.Figures("out"))
	for _, name := range []string{"out/model.safetensors", "out/ensemble.xtc"} {
		d.SameFiles(name, unbroken.Path(name))
	}
}

func TestLookingWritesNothing(t *testing.T) {
	d := NewDesk(t)
	topology, trajectory := Example(t)
	var summary struct {
		Frames, Atoms int
		Residues      int                  `json:"protein_residues"`
		HeavyAtoms    int                  `json:"protein_heavy_atoms"`
		FirstFrame    struct{ RG float64 } `json:"first_frame"`
	}
	d.Run("inspect", "--json", topology, trajectory, trajectory).Decode(&summary)
	Equal(t, "frames", summary.Frames, 4000)
	Equal(t, "atoms", summary.Atoms, 154)
	Equal(t, "residues", summary.Residues, 20)
	Equal(t, "heavy atoms", summary.HeavyAtoms, 154)
	Tolerance{Abs: 0.5}.Check(t, "radius of gyration", summary.FirstFrame.RG, 7.2)

	d.Run("plan", "tuned", "--set", "frames.topology="+topology).Prints("diffusion", "0 cached")
	d.Run("version").Prints("v1.32.4")
	Equal(t, "files", d.Glob("*"), nil)
}
