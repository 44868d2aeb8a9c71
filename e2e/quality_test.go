package e2e

import (
	"slices"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/md"
)

// targets are the ranges that each recipe's fit of a protein must reach, as the independent judge scores it.
var targets = map[string]map[string][2]float64{
	"tuned trypsin": {
		"jsd_bb_each": {0, 0.0045}, "jsd_sc_each": {0, 0.010}, "jsd_bb_sum": {0, 0.0007}, "jsd_sc_sum": {0, 0.02},
		"rmwd": {0, 0.11}, "rmsf_ratio": {0.98, 1.02}, "pca_w2": {0, 0.12}, "angle_rms": {2.7, 3.6},
		"clashes_2.1": {0, 0}, "inverted_centres": {0, 0}, "novelty": {0.9, 100},
	},
	"tuned pentapeptide": {"jsd_bb_each": {0, 0.006}, "jsd_sc_each": {0, 0.010}, "rmwd": {0, 0.15}, "novelty": {0.9, 100}},
	"quick trypsin": {
		"jsd_bb_each": {0, 0.009}, "jsd_sc_each": {0, 0.030}, "jsd_bb_sum": {0, 0.002}, "jsd_sc_sum": {0, 0.10},
		"rmwd": {0, 0.16}, "rmsf_ratio": {0.95, 1.05}, "pca_w2": {0, 0.13}, "angle_rms": {0, 4.2},
		"clashes_2.1": {0, 0.01}, "inverted_centres": {0, 0.01}, "novelty": {0.9, 100},
	},
	"quick pentapeptide": {"jsd_bb_each": {0, 0.018}, "jsd_sc_each": {0, 0.050}, "rmwd": {0, 0.20}, "novelty": {0.9, 100}},
}

func checkTargets(t testing.TB, fit string, figures map[string]float64) {
	t.Helper()
	for name, limits := range targets[fit] {
		if value, ok := figures[name]; !ok || value < limits[0] || value > limits[1] {
			t.Errorf("%s: %s is %v, outside %v", fit, name, value, limits)
		}
	}
}

// checkAgainstJudge allows for the judge's four decimals and float32, and for its other random frames.
func checkAgainstJudge(t testing.TB, got, want map[string]float64) {
	t.Helper()
	random := map[string]Tolerance{
		"pca_w2": {Abs: 0.04, Rel: 0.35}, "bond_rms": {Abs: 5e-4}, "angle_rms": {Rel: 0.01},
		"novelty": {Rel: 0.04}, "diversity": {Rel: 0.04},
	}
	for name, value := range want {
		tolerance, ok := random[name]
		if !ok {
			tolerance = Tolerance{Abs: 1.5e-4}
		}
		if _, ok := got[name]; !ok {
			t.Errorf("%s is missing", name)
		}
		tolerance.Check(t, name, got[name], value)
	}
}

func scoreArgs(files []string, out string) []string {
	return slices.Concat([]string{"score", "--json", "--top", files[0], "--ref"}, files[1:],
		[]string{"--gen", out + "/ensemble.xtc", "--gen-top", out + "/topology.pdb"})
}

func TestInteropJudgePassesThePentapeptide(t *testing.T) {
	Env(t, "LDFPG_PYTHON")
	d, files := newDesk(t), dataset(t, "pentapeptide")
	d.run(0, slices.Concat([]string{"fit", "--out", "out"}, files)...)
	judged := judge(t, files, d.path("out"))
	checkTargets(t, "tuned pentapeptide", judged)
	Equal(t, "atoms, OT1 and OT2 among them", Must(md.ReadTopology(d.path("out/topology.pdb")))(t).Atoms, Must(md.OpenSystem(files[0]))(t).Heavy.Atoms)
	Mentions(t, d.run(0, "inspect", files[0], "out/ensemble.xtc").stdout.String(), "44 heavy atoms")
	var own map[string]float64
	d.run(0, scoreArgs(files, "out")...).decode(&own)
	checkAgainstJudge(t, own, judged)
}
