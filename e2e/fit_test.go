package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

var short = []string{"--set", "*.train_steps=60", "--samples", "100", "--device", Device()}

func TestDemo(t *testing.T) {
	d := newDesk(t)
	demo := with([]string{"demo", "--out", "out"}, short...)
	first := d.run(0, demo...)
	Mentions(t, first.stderr.String(), "encoder    done", "loss")
	Mentions(t, first.stdout.String(), "jsd_sc_each", "held out", "out/report.html")
	Mentions(t, string(Read(t, d.path("out/report.html"))), "jsd_sc_each", `"name":"diffusion"`)
	var figures map[string]float64
	OK(t, json.Unmarshal(Read(t, d.path("out/metrics.json")), &figures))
	Equal(t, "sample sizes", []float64{figures["frames"], figures["md.frames"], figures["held_out.frames"], figures["md.held_out.frames"]}, []float64{100, 100, 100, 100})
	stored, results := d.digests(".ldfpg/store"), d.digests("out")
	files := []string{d.path("out/example/topology.pdb"), d.path("out/example/run01.xtc")}

	t.Run("the same command trains nothing and restores the files", func(t *testing.T) {
		OK(t, os.Remove(d.path("out/ensemble.xtc")))
		Mentions(t, d.run(0, demo...).stderr.String(), "nothing to compute")
		Mentions(t, d.run(0, "plan", "out/pipeline.yaml").stdout.String(), "0 to run")
		Equal(t, "store", d.digests(".ldfpg/store"), stored)
		Equal(t, "results", d.digests("out"), results)
	})
	t.Run("the model alone gives the ensemble", func(t *testing.T) {
		empty := newDesk(t)
		Write(t, empty.dir, "model.safetensors", Read(t, d.path("out/model.safetensors")))
		empty.run(0, "sample", "model.safetensors", "-n", "100", "--out", "a.xtc", "--device", Device())
		empty.run(0, "sample", "model.safetensors", "-n", "7", "--seed", "2", "--out", "b.pdb")
		Equal(t, "files", len(empty.digests(".")), 3)
		Equal(t, "ensemble", Read(t, empty.path("a.xtc")), Read(t, d.path("out/ensemble.xtc")))
		var scores map[string]float64
		empty.run(0, "score", "--json", "--top", files[0], "--ref", files[1], "--gen", "a.xtc", "b.pdb").decode(&scores)
		Equal(t, "structures", scores["frames"], 107)
		Mentions(t, empty.run(2, "sample", "a.xtc", "--out", "c.xtc").stderr.String(), "a.xtc", "model.safetensors")
		Mentions(t, empty.run(2, "sample", "model.safetensors", "--out", "model.safetensors").stderr.String(), ".xtc")
	})
	t.Run("a change computes only what depends on it", func(t *testing.T) {
		states := d.run(0, with(demo, "--json", "--set", "decoder.width=16")...).trials()[0].states()
		maps.DeleteFunc(states, func(_, state string) bool { return state == "cached" })
		Equal(t, "computed", slices.Sorted(maps.Keys(states)), []string{"decoder", "report", "sample", "score"})
	})
	t.Run("divergence fails its stage", func(t *testing.T) {
		failed := d.run(1, with(demo, "--json", "--set", "decoder.learning_rate=1e20")...)
		Mentions(t, failed.stderr.String(), "decoder failed", "diverged", "learning_rate")
		trial := failed.trials()[0]
		Equal(t, "states", []string{trial.State, trial.states()["decoder"], trial.states()["sample"]}, []string{"failed", "failed", "skipped"})
	})
}

func TestInteropWithPythonAndTheJudge(t *testing.T) {
	Env(t, "LDFPG_PYTHON")
	d := newDesk(t)
	trial := d.run(0, with([]string{"demo", "--json", "--out", "out"}, short...)...).trials()[0]
	got := Python(t, "testdata/open_outputs.py", d.path("out"), trial.folder("frames"), trial.folder("pool"))
	Equal(t, "shapes", string(got), "ensemble (100, 154, 3)\nframes (2000, 154, 3)\nlatents (2000, 20, 20)\nmodel decoder diffusion relax\n")
	var figures map[string]float64
	OK(t, json.Unmarshal(Read(t, d.path("out/metrics.json")), &figures))
	checkAgainstJudge(t, figures, judge(t, []string{d.path("out/example/topology.pdb"), d.path("out/example/run01.xtc")}, d.path("out")))
}

func TestAKilledFitGoesOnAndEndsTheSame(t *testing.T) {
	fit := []string{"demo", "--out", "out", "--samples", "20", "--device", "cpu", "--set", "*.train_steps=400", "--set", "*.checkpoint_seconds=0.1"}
	unbroken, d := newDesk(t), newDesk(t)
	unbroken.env = []string{"GOMAXPROCS=5"} // nor may the number of cores change a bit
	unbroken.run(0, fit...)

	checkpoints := func() []string { return d.glob(".ldfpg/store/checkpoints/*/*") }
	p := d.start(fit...)
	p.until("a checkpoint", func() bool { return len(checkpoints()) > 0 })
	p.kill()
	saved := Must(strconv.Atoi(filepath.Base(slices.Max(checkpoints()))[:12]))(t)

	p = d.start(fit...)
	p.untilItSays("encoder    resumed from the checkpoint at step " + strconv.Itoa(saved))
	p.until("two trainings side by side", func() bool { return len(d.glob(".ldfpg/store/checkpoints/*")) == 3 })
	p.signal(syscall.SIGINT)
	p.wait(130)

	OK(t, os.RemoveAll(d.path(".ldfpg/server"))) // the store alone is enough
	Mentions(t, d.run(0, fit...).stderr.String(), "encoder    cached", "diffusion  resumed")
	scores := func(d *desk) (all map[string]float64) {
		OK(t, json.Unmarshal(Read(t, d.path("out/metrics.json")), &all))
		return all
	}
	Equal(t, "scores", scores(d), scores(unbroken))
	for _, name := range []string{"model.safetensors", "ensemble.xtc"} {
		Equal(t, name+" is the same", slices.Equal(Read(t, d.path("out", name)), Read(t, unbroken.path("out", name))), true)
	}
}

func TestBadInputIsRefusedBeforeAnythingTrains(t *testing.T) {
	d := newDesk(t)
	topology, trajectory := Example(t)
	pdb, xtc := string(Read(t, topology)), Read(t, trajectory)
	d.write("topology.pdb", pdb)
	d.write("cut.xtc", string(xtc[:len(xtc)/2+3]))
	d.write("fewer.pdb", regexp.MustCompile(`(?m)^ATOM .* SER A  20.*\n`).ReplaceAllString(pdb, ""))
	d.write("water.pdb", "ATOM      1  O   HOH A   1       0.000   0.000   0.000\n")
	d.write("good.yaml", "steps: {a: {uses: probe}}")
	d.write("key.yaml", "steps: {a: {uses: probe, wiht: {}}}")
	d.write("step.yaml", "steps: {a: {uses: prob}}")
	d.write("cycle.yaml", "steps: {a: {uses: probe, needs: {x: b}}, b: {uses: probe, needs: {x: a}}}")
	d.run(0, "run", "good.yaml")
	stored := d.digests(".ldfpg/store/artifacts")

	for command, want := range map[string][]string{
		"fit topology.pdb none.xtc --out out":                {"none.xtc", "no such file"},
		"fit fewer.pdb RUN --out out":                        {"fewer.pdb", "run01.xtc", "154", "147"},
		"fit topology.pdb RUN cut.xtc --out out":             {"cut.xtc", "cut short in frame"},
		"fit water.pdb RUN --out out":                        {"water.pdb", "no protein"},
		"fit topology.pdb --out out":                         {"at least 20 frames"},
		"fit RUN topology.pdb --out out":                     {"topology", "comes first"},
		"fit topology.pdb RUN --out .":                       {"is an input", "--out"},
		"fit topology.pdb RUN --out cut.xtc/out":             {"cannot be written", "--out"},
		"fit topology.pdb RUN --out out --samples 0":         {"--samples", "at least 1"},
		"fit topology.pdb RUN --out out --device tpu":        {"tpu", "cpu"},
		"fit topology.pdb RUN --out out --recipe tune":       {`did you mean "tuned"?`},
		"fit topology.pdb RUN --out out --set *.epochs=-1x":  {"epochs"},
		"fit topology.pdb RUN":                               {"out", "--help"},
		"run key.yaml":                                       {"key.yaml:1:26", `"with"?`},
		"run step.yaml":                                      {"step.yaml:1:19", `"probe"?`},
		"plan cycle.yaml":                                    {"cycle.yaml", "cycle"},
		"inspect topology.pdb cut.xtc":                       {"cut.xtc", "cut short"},
		"score --top topology.pdb --ref RUN --gen fewer.pdb": {"fewer.pdb", "19 protein residues"},
		"results good --csv --html":                          {"csv", "--help"},
		"fti":                                                {"unknown command"},
	} {
		args := strings.Fields(command)
		if i := slices.Index(args, "RUN"); i >= 0 {
			args[i] = trajectory
		}
		p := d.run(2, args...)
		Mentions(t, p.stderr.String(), want...)
		Equal(t, command+": messages", strings.Count("\n"+p.stderr.String(), "\nldfpg: "), 1)
		Equal(t, command+": results", p.stdout.String(), "")
	}
	Equal(t, "artifacts", d.digests(".ldfpg/store/artifacts"), stored)
	Equal(t, "the topology", string(Read(t, d.path("topology.pdb"))), pdb)
	Equal(t, "trained or written", exists(d.path(".ldfpg/store/checkpoints")) || exists(d.path("out")), false)
}

func TestLookingWritesNothing(t *testing.T) {
	d := newDesk(t)
	topology, trajectory := Example(t)
	var summary struct {
		Frames, Atoms int
		Residues      int                  `json:"protein_residues"`
		Heavy         int                  `json:"protein_heavy_atoms"`
		First         struct{ RG float64 } `json:"first_frame"`
	}
	d.run(0, "inspect", "--json", topology, trajectory, trajectory).decode(&summary)
	Equal(t, "counts", []int{summary.Frames, summary.Atoms, summary.Residues, summary.Heavy}, []int{4000, 154, 20, 154})
	Tolerance{Abs: 0.5}.Check(t, "radius of gyration", summary.First.RG, 7.2)
	Mentions(t, d.run(0, "plan", "tuned", "--set", "frames.topology="+topology).stdout.String(), "diffusion", "0 cached")
	Mentions(t, d.run(0, "version").stdout.String(), "v1.32.4")
	Equal(t, "files", len(Must(os.ReadDir(d.dir))(t)), 0)
}
