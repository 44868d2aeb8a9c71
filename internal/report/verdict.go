package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/metrics"
)

const residuesNamed = 5

// Verdict is the plain judgement that opens a fit's page.
type Verdict struct {
	// Topics holds each topic's worst finding.
	Topics []Finding
	// Worst are the residues whose angles are furthest from MD's, and Differing counts all that differ.
	Worst     []Suspect
	Differing int
	Splits    []Split
	// Drifting is how many leading tenths of the trajectories stand apart from their second halves.
	Drifting int

	findings []Finding
	drift    []float64
}

// Suspect is a residue with its worst angle.
type Suspect struct {
	metrics.Torsion
	Label string
	Grade Grade
}

var greekLetters = strings.NewReplacer("phi", "φ", "psi", "ψ", "chi", "χ")

// Angle returns the angle's usual symbol.
func (s Suspect) Angle() string { return greekLetters.Replace(s.Kind) }

// Verdict applies the rules.
func (f *Fit) Verdict() *Verdict {
	p := &f.Analysis.Portrait
	all := findings(p, f.Figures)
	ranked := rankResidues(p)
	v := &Verdict{
		Topics:   worstByTopic(all),
		Worst:    ranked[:min(residuesNamed, len(ranked))],
		Splits:   splits(p, int(f.Counts["runs"])),
		Drifting: driftingTenths(p.Convergence),
		findings: all,
		drift:    p.Convergence.Drift,
	}
	for _, suspect := range ranked {
		if suspect.Grade == Differs {
			v.Differing++
		}
	}
	return v
}

// rankResidues returns every residue that has a torsion, from the one with the worst angle.
func rankResidues(p *metrics.Portrait) []Suspect {
	worstFirst := slices.Clone(p.Torsions)
	slices.SortStableFunc(worstFirst, func(a, b metrics.Torsion) int {
		return cmp.Compare(b.Divergence.Excess(), a.Divergence.Excess())
	})
	var ranked []Suspect
	seen := map[int]bool{}
	for _, torsion := range worstFirst {
		if seen[torsion.Residue] {
			continue
		}
		seen[torsion.Residue] = true
		ranked = append(ranked, Suspect{
			Torsion: torsion,
			Label:   p.Residues[torsion.Residue].Label,
			Grade:   divergenceMargins.grade(torsion.Divergence.Excess()),
		})
	}
	return ranked
}

// GradeOf returns a figure's finding, or nil if it is not graded.
func (v *Verdict) GradeOf(figure string) *Finding {
	for i := range v.findings {
		if v.findings[i].Figure == figure {
			return &v.findings[i]
		}
	}
	return nil
}

// Statement names the topics that have one grade.
type Statement struct {
	Grade          Grade
	Phrase, Topics string
}

var phrases = [...]string{Matches: "Matches MD", Close: "Close to MD", Differs: "Differs from MD"}

// Statements say what matches and what does not.
func (v *Verdict) Statements() []Statement {
	var all []Statement
	for grade := Matches; grade <= Differs; grade++ {
		if topics := topicsGraded(v.Topics, grade); len(topics) > 0 {
			all = append(all, Statement{Grade: grade, Phrase: phrases[grade], Topics: list(topics)})
		}
	}
	return all
}

// Copies reports whether the structures are little more than MD's frames.
func (v *Verdict) Copies() bool {
	novelty := v.GradeOf("novelty")
	if novelty == nil {
		return false
	}
	return novelty.Grade == Differs && novelty.Model < novelty.Own
}
