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
		{Grade: Matches, Phrase: "Matches MD", Topics: "backbone angles"},
		{Grade: Close, Phrase: "Close to MD", Topics: "atom positions and bond geometry"},
		{Grade: Differs, Phrase: "Differs from MD", Topics: "flexibility and novelty"},
	})
	Equal(t, "copies", f.Verdict().Copies(), true)

	f.Analysis.Fluctuation = 1
	f.Figures["novelty"] = 2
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
	Equal(t, "ranking", v.Worst, []Suspect{
		{Torsion: f.Analysis.Torsions[2], Label: "wrong", Grade: Differs},
		{Torsion: f.Analysis.Torsions[0], Label: "noisy", Grade: Matches},
	})
	Equal(t, "residues that differ", v.Differing, 1)
	Equal(t, "the worst angle", v.Worst[0].Angle(), "χ2")
}

func TestTheMDIsJudgedAgainstItself(t *testing.T) {
	alike := metrics.Figures{"rmwd": 0.11, "md.rmwd": 0.1}
	near := metrics.Figures{"rmwd": 0.3, "md.rmwd": 0.1}
	far := metrics.Figures{"rmwd": 0.9, "md.rmwd": 0.1}
	early := []float64{0.9, 0.5, 0.1, 0.6, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1}
	for _, c := range []struct {
		measured     metrics.Convergence
		word, reason string
	}{
		{word: "unknown", reason: "too few frames"},
		{
			measured: metrics.Convergence{Trajectories: alike, Halves: alike, Drift: early, AlphaFluctuation: 10},
			word:     "self-consistent",
			reason:   "No early drift",
		},
		{
			measured: metrics.Convergence{Halves: alike, Drift: early, AlphaFluctuation: 1},
			word:     "partly converged",
			reason:   "the first 20% stands apart",
		},
		{
			measured: metrics.Convergence{Trajectories: alike, Halves: near},
			word:     "partly converged",
			reason:   "Its runs agree. The first and second halves of its runs differ a little in atom positions.",
		},
		{
			measured: metrics.Convergence{Trajectories: far, Halves: alike},
			word:     "not converged",
			reason:   "Its runs differ in atom positions",
		},
	} {
		f := Fit{Counts: metrics.Figures{"runs": 4}}
		f.Analysis.Fluctuation = 1
		f.Analysis.Convergence = c.measured
		got := f.Verdict().Convergence()
		Equal(t, c.reason, got.Word, c.word)
		Mentions(t, got.Reasons, c.reason)
	}
}
