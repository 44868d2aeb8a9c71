package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/md"
)

// targets are the ranges that the default fit must reach, as the independent judge scores it.
var targets = map[string]map[string][2]float64{
	"trypsin": {
		"jsd_bb_each": {0, 0.009}, "jsd_sc_each": {0, 0.030}, "jsd_bb_sum": {0, 0.002}, "jsd_sc_sum": {0, 0.10},
		"rmwd": {0, 0.16}, "rmsf_ratio": {0.95, 1.05}, "pca_w2": {0, 0.13}, "angle_rms": {0, 4.2},
		"clashes_2.1": {0, 0.01}, "inverted_centres": {0, 0.01}, "novelty": {0.9, 100},
	},
	"pentapeptide": {"jsd_bb_each": {0, 0.018}, "jsd_sc_each": {0, 0.050}, "rmwd": {0, 0.20}, "novelty": {0.9, 100}},
}

func checkTargets(t testing.TB, protein string, figures map[string]float64) {
	t.Helper()
	t.Log(protein, "as judged:", figures)
	for name, limits := range targets[protein] {
		if value, ok := figures[name]; !ok || value < limits[0] || value > limits[1] {
			t.Errorf("%s: %s is %v, outside %v", protein, name, value, limits)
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
	checkTargets(t, "pentapeptide", judged)
	Equal(t, "atoms, OT1 and OT2 among them", Must(md.ReadTopology(d.path("out/topology.pdb")))(t).Atoms, Must(md.OpenSystem(files[0]))(t).Heavy.Atoms)
	Mentions(t, d.run(0, "inspect", files[0], "out/ensemble.xtc").stdout.String(), "44 heavy atoms")
	var own map[string]float64
	d.run(0, scoreArgs(files, "out")...).decode(&own)
	checkAgainstJudge(t, own, judged)
}

func seconds(f func()) float64 {
	start := time.Now()
	f()
	return time.Since(start).Seconds()
}

// BenchmarkFit runs the default fit and the PyTorch baseline one after the other, and judges the fit.
func BenchmarkFit(b *testing.B) {
	for _, protein := range []string{"trypsin", "pentapeptide"} {
		b.Run(protein, func(b *testing.B) {
			files := dataset(b, protein)
			fit := slices.Concat([]string{"fit", "--device", "cpu", "--out", "out"}, files)
			for b.Loop() {
				d := newDesk(b)
				var first, score *process
				var judged, own map[string]float64
				ours := seconds(func() { first = d.run(0, fit...) })
				theirs := seconds(func() {
					Python(b, slices.Concat([]string{Shared(b, "peer/tuned.py"), "--out", d.path("peer.xtc")}, files)...)
				})
				b.ReportMetric(ours, "fit-s")
				b.ReportMetric(theirs, "pytorch-s")
				b.ReportMetric(ours/theirs, "fit/pytorch")
				b.ReportMetric(first.peakMiB(), "peak-MiB")
				b.ReportMetric(seconds(func() { d.run(0, fit...) }), "again-s")
				b.ReportMetric(seconds(func() { d.run(0, "sample", "out/model.safetensors", "--device", "cpu", "--out", "more.xtc") }), "sample-s")
				b.ReportMetric(seconds(func() { score = d.run(0, scoreArgs(files, "out")...) }), "score-s")
				b.ReportMetric(seconds(func() { judged = judge(b, files, d.path("out")) }), "judge-s")
				score.decode(&own)
				checkTargets(b, protein, judged)
				checkAgainstJudge(b, own, judged)
				fmt.Print(&first.stdout)
			}
		})
	}
}
