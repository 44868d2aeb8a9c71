package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/ldfpg/ldfpg/internal/metrics"
)

const residuesNamed = 5

// Verdict is the plain judgement that opens a fit's page.
type Verdict struct {
	Topics []Finding
	// Worst are the residues whose angles are furthest from MD's, and Differing counts all that differ.
	Worst     []Suspect
	Differing int
	Splits    []Split
	// Drifting is how many leading tenths of the runs stand apart from their second halves.
	Drifting int

	figures []Finding
	drift   []float64
}

// Suspect is a residue with its worst angle.
type Suspect struct {
	metrics.Torsion
	Label string
	Grade Grade
}

// Angle returns the angle's usual symbol.
func (s Suspect) Angle() string {
	return strings.NewReplacer("phi", "φ", "psi", "ψ", "chi", "χ").Replace(s.Kind)
}

// Split is one part of the MD against another.
type Split struct {
	Name, Subject string
	Findings      []Finding
}

// Verdict applies the rules.
func (f *Fit) Verdict() *Verdict {
	p := &f.Analysis.Portrait
	v := &Verdict{figures: findings(p, f.Figures), drift: p.Convergence.Drift, Drifting: drifting(p.Convergence)}
	v.Topics = byTopic(v.figures)
	v.rankResidues(p)
	halves := Split{"First half against second", "Its two halves", findings(p, p.Convergence.Halves)}
	runs := int(f.Counts["runs"])
	if runs > 1 {
		halves.Name, halves.Subject = "First halves of the runs against second halves", "The first and second halves of its runs"
	}
	groups := Split{fmt.Sprintf("The first %s against the other %d", count(runs/2, "run"), runs-runs/2), "Its runs", findings(p, p.Convergence.Runs)}
	v.Splits = slices.DeleteFunc([]Split{groups, halves}, func(s Split) bool { return len(s.Findings) == 0 })
	return v
}

func (v *Verdict) rankResidues(p *metrics.Portrait) {
	torsions, seen := slices.Clone(p.Torsions), map[int]bool{}
	slices.SortStableFunc(torsions, func(a, b metrics.Torsion) int { return cmp.Compare(b.Divergence.Excess(), a.Divergence.Excess()) })
	for _, t := range torsions {
		if seen[t.Residue] {
			continue
		}
		seen[t.Residue] = true
		grade := divergenceMargins.grade(t.Divergence.Excess())
		if grade == Differs {
			v.Differing++
		}
		if len(v.Worst) < residuesNamed {
			v.Worst = append(v.Worst, Suspect{t, p.Residues[t.Residue].Label, grade})
		}
	}
}

// drifting counts the leading tenths that lie twice as far from the second halves as those halves' own tenths
// do, and too far to be close.
func drifting(c metrics.Convergence) (tenths int) {
	if len(c.Drift) == 0 {
		return 0
	}
	early, late := c.Drift[:metrics.Tenths/2], slices.Sorted(slices.Values(c.Drift[metrics.Tenths/2:]))
	limit := max(2*late[len(late)/2], distanceMargins.near*c.AlphaFluctuation)
	for tenths < len(early) && early[tenths] > limit {
		tenths++
	}
	return tenths
}

// GradeOf returns a figure's finding, or nil if it is not graded.
func (v *Verdict) GradeOf(figure string) *Finding {
	if i := slices.IndexFunc(v.figures, func(f Finding) bool { return f.Figure == figure }); i >= 0 {
		return &v.figures[i]
	}
	return nil
}

func topics(all []Finding, grade Grade) (names []string) {
	for _, f := range all {
		if f.Grade == grade {
			names = append(names, f.Topic)
		}
	}
	return names
}

func list(items []string) string { return english.WordSeries(items, "and") }

// Statement names the topics that have one grade.
type Statement struct {
	Grade          Grade
	Phrase, Topics string
}

// Statements say what matches and what does not.
func (v *Verdict) Statements() (all []Statement) {
	for grade, phrase := range []string{"Matches MD", "Close to MD", "Differs from MD"} {
		if names := topics(v.Topics, Grade(grade)); len(names) > 0 {
			all = append(all, Statement{Grade(grade), phrase, list(names)})
		}
	}
	return all
}

// Copies reports whether the structures are little more than MD's frames.
func (v *Verdict) Copies() bool {
	novelty := v.GradeOf("novelty")
	return novelty != nil && novelty.Grade == Differs && novelty.Model < novelty.Own
}

// Convergence is the MD's own grade, with the reasons.
type Convergence struct {
	Grade         Grade
	Word, Reasons string
}

// Convergence says how far the MD agrees with itself.
func (v *Verdict) Convergence() Convergence {
	if len(v.Splits) == 0 {
		return Convergence{Close, "unknown", "The MD has too few frames to be compared with itself."}
	}
	worst, sentences := Matches, []string{}
	for _, s := range v.Splits {
		grade := slices.MaxFunc(s.Findings, func(a, b Finding) int { return int(a.Grade - b.Grade) }).Grade
		on := list(topics(s.Findings, grade))
		finding := [...]string{"agree", "differ a little in " + on, "differ in " + on}[grade]
		worst, sentences = max(worst, grade), append(sentences, s.Subject+" "+finding+".")
	}
	switch {
	case v.Drifting > 0:
		worst = max(worst, Close)
		sentences = append(sentences, fmt.Sprintf("It drifts early: the mean structure of the first tenth lies %.2f Å from that of the second half, "+
			"and the first %d%% stands apart. If that is equilibration, leave it out with --start.", v.drift[0], 100*v.Drifting/metrics.Tenths))
	case len(v.drift) > 0:
		sentences = append(sentences, "No early drift stands out.")
	}
	return Convergence{worst, [...]string{"self-consistent", "partly converged", "not converged"}[worst], strings.Join(sentences, " ")}
}
