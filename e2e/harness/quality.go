package harness

import (
	"encoding/json"
	"path/filepath"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// ScoringFlags returns the flags that compare the ensemble in a fit's folder with a simulation.
// "ldfpg score" and the judge take the same ones.
func ScoringFlags(reference Simulation, out string) Args {
	flags := Args{"--top", reference.Topology, "--ref"}.With(reference.Trajectories...)
	flags = flags.With("--gen", filepath.Join(out, "ensemble.xtc"))
	return flags.With("--gen-top", filepath.Join(out, "topology.pdb"))
}

// Judge returns the independent scorer's figures for the ensemble in a fit's folder.
func Judge(t testing.TB, reference Simulation, out string) map[string]float64 {
	t.Helper()
	judge := Args{Shared(t, "judge/judge.py")}.With(ScoringFlags(reference, out)...)
	printed := Python(t, judge...)
	var figures map[string]float64
	OK(t, json.Unmarshal(printed, &figures))
	return figures
}

// rounding allows for the judge's four decimals and its float32.
var rounding = Tolerance{Abs: 1.5e-4}

// sampling allows for the figures that the judge takes from other random frames than ours.
var sampling = map[string]Tolerance{
	"pca_w2":    {Abs: 0.04, Rel: 0.35},
	"bond_rms":  {Abs: 5e-4},
	"angle_rms": {Rel: 0.01},
	"novelty":   {Rel: 0.04},
	"diversity": {Rel: 0.04},
}

// CheckAgainstJudge fails the test unless our figures include all of the judge's, and agree.
func CheckAgainstJudge(t testing.TB, ours, judged map[string]float64) {
	t.Helper()
	for name, want := range judged {
		got, ok := ours[name]
		if !ok {
			t.Errorf("%s is missing", name)
			continue
		}
		tolerance, ok := sampling[name]
		if !ok {
			tolerance = rounding
		}
		tolerance.Check(t, name, got, want)
	}
}

type bounds struct{ low, high float64 }

func (b bounds) include(value float64) bool { return b.low <= value && value <= b.high }

// targets are the ranges that each recipe's fit of a protein must reach, as the judge scores it.
var targets = map[string]map[string]bounds{
	"tuned trypsin": {
		"jsd_bb_each":      {0, 0.0045},
		"jsd_sc_each":      {0, 0.010},
		"jsd_bb_sum":       {0, 0.0007},
		"jsd_sc_sum":       {0, 0.02},
		"rmwd":             {0, 0.11},
		"rmsf_ratio":       {0.98, 1.02},
		"pca_w2":           {0, 0.12},
		"angle_rms":        {2.7, 3.6},
		"clashes_2.1":      {0, 0},
		"inverted_centres": {0, 0},
		"novelty":          {0.9, 100},
	},
	"tuned pentapeptide": {
		"jsd_bb_each": {0, 0.006},
		"jsd_sc_each": {0, 0.010},
		"rmwd":        {0, 0.15},
		"novelty":     {0.9, 100},
	},
	"quick trypsin": {
		"jsd_bb_each":      {0, 0.009},
		"jsd_sc_each":      {0, 0.030},
		"jsd_bb_sum":       {0, 0.002},
		"jsd_sc_sum":       {0, 0.10},
		"rmwd":             {0, 0.16},
		"rmsf_ratio":       {0.95, 1.05},
		"pca_w2":           {0, 0.13},
		"angle_rms":        {0, 4.2},
		"clashes_2.1":      {0, 0.01},
		"inverted_centres": {0, 0.01},
		"novelty":          {0.9, 100},
	},
	"quick pentapeptide": {
		"jsd_bb_each": {0, 0.018},
		"jsd_sc_each": {0, 0.050},
		"rmwd":        {0, 0.20},
		"novelty":     {0.9, 100},
	},
}

// CheckTargets fails the test unless the judge's figures reach a recipe's targets for a protein.
func CheckTargets(t testing.TB, recipe, protein string, judged map[string]float64) {
	t.Helper()
	fit := recipe + " " + protein
	if len(targets[fit]) == 0 {
		t.Fatalf("%s has no targets", fit)
	}
	for name, target := range targets[fit] {
		value, ok := judged[name]
		if !ok || !target.include(value) {
			t.Errorf("%s: %s is %v, outside %v", fit, name, value, target)
		}
	}
}

// paperFigures are some of the figures that each of the paper's recipes must give.
var paperFigures = []string{
	"lddt_all", "md.lddt_all", "original.lddt_all", "tm_paper_all", "kl_sc_sum", "clashes_2.1",
	"encoder.mse_bb", "encoder.tm", "decoder.mse_sc", "decoder.dihedral_mse", "decoder.jsd_bb_sum",
}

// CheckPaperReport fails the test unless a fit's folder has the paper's figures and a whole report.
func (d *Desk) CheckPaperReport(out string) {
	d.Helper()
	figures := d.Figures(out)
	for _, name := range paperFigures {
		if _, ok := figures[name]; !ok {
			d.Errorf("%s is missing", name)
		}
	}
	Mentions(d, d.Read(out+"/report.html"), "lddt_paper_all", `"latent_pca":[{`, "CO₂e")
}
