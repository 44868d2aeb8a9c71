package report

import (
	"testing"

	"github.com/ldfpg/ldfpg/internal/metrics"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestFiguresAreGradedByTheirGapFromMDsOwn(t *testing.T) {
	f := Fit{Figures: metrics.Figures{
		"jsd_bb_each": 0.104, "md.jsd_bb_each": 0.1, // high, and so is the floor
		"rmwd": 0.5, "md.rmwd": 0.1,
		"rmsf_ratio": 1, "md.rmsf_ratio": 1, "rmsf_r": 0.5, "md.rmsf_r": 0.99, // the worse one decides
		"angle_rms": 1, "md.angle_rms": 3, // too stiff
		"novelty": 0.1, "md.novelty": 0,
	}}
	f.Analysis.Fluctuation = 2
	Equal(t, "statements", f.Verdict().Statements(), []Statement{
		{Matches, "Matches MD", "backbone angles"},
		{Close, "Close to MD", "atom positions and bond geometry"},
		{Differs, "Differs from MD", "flexibility and novelty"},
	})
	Equal(t, "copies", f.Verdict().Copies(), true)

	f.Analysis.Fluctuation, f.Figures["novelty"] = 1, 2
	Equal(t, "the same distance in a stiffer protein", f.Verdict().GradeOf("rmwd").Grade, Differs)
	Equal(t, "copies", f.Verdict().Copies(), false)
}

func TestResiduesAreRankedByTheirWorstAngleAboveTheFloor(t *testing.T) {
	var f Fit
	f.Analysis.Residues = []metrics.Residue{{Label: "noisy"}, {Label: "wrong"}, {Label: "no torsions"}}
	f.Analysis.Torsions = []metrics.Torsion{
		{Kind: "phi", Residue: 0, Divergence: metrics.Deviation{Model: 0.3, Floor: 0.3}},
		{Kind: "phi", Residue: 1, Divergence: metrics.Deviation{Model: 0.05}},
		{Kind: "chi2", Residue: 1, Divergence: metrics.Deviation{Model: 0.1}},
	}
	v := f.Verdict()
	Equal(t, "named and differing", []int{len(v.Worst), v.Differing}, []int{2, 1})
	Equal(t, "ranking", []any{v.Worst[0].Label, v.Worst[0].Angle(), v.Worst[1].Grade}, []any{"wrong", "χ2", Matches})
}

func TestTheMDIsJudgedAgainstItself(t *testing.T) {
	alike, apart := metrics.Figures{"rmwd": 0.11, "md.rmwd": 0.1}, metrics.Figures{"rmwd": 0.9, "md.rmwd": 0.1}
	early := []float64{0.9, 0.5, 0.1, 0.6, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1}
	for _, c := range []struct {
		metrics.Convergence
		word, reason string
	}{
		{metrics.Convergence{}, "unknown", "too few frames"},
		{metrics.Convergence{Runs: alike, Halves: alike, Drift: early, AlphaFluctuation: 10}, "self-consistent", "No early drift"},
		{metrics.Convergence{Halves: alike, Drift: early, AlphaFluctuation: 1}, "partly converged", "the first 20% stands apart"},
		{metrics.Convergence{Runs: apart, Halves: alike}, "not converged", "Its runs differ in atom positions"},
	} {
		f := Fit{Counts: metrics.Figures{"runs": 4}}
		f.Analysis.Fluctuation, f.Analysis.Convergence = 1, c.Convergence
		got := f.Verdict().Convergence()
		Equal(t, c.reason, got.Word, c.word)
		Mentions(t, got.Reasons, c.reason)
	}
}
