package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/metrics"
)

// Split is one part of the MD against another.
type Split struct {
	Name     string // heads its table
	Subject  string // starts its sentence
	Findings []Finding
}

// splits returns those splits of the MD that had enough frames to be graded.
func splits(p *metrics.Portrait, trajectories int) []Split {
	inFirstGroup := trajectories / 2
	inSecondGroup := trajectories - inFirstGroup
	groups := Split{
		Name:     fmt.Sprintf("The first %s against the other %d", count(inFirstGroup, "run"), inSecondGroup),
		Subject:  "Its runs",
		Findings: findings(p, p.Convergence.Trajectories),
	}
	halves := Split{
		Name:     "First half against second",
		Subject:  "Its two halves",
		Findings: findings(p, p.Convergence.Halves),
	}
	if trajectories > 1 {
		halves.Name = "First halves of the runs against second halves"
		halves.Subject = "The first and second halves of its runs"
	}
	return slices.DeleteFunc([]Split{groups, halves}, func(s Split) bool { return len(s.Findings) == 0 })
}

// sentence names the topics in which the two parts differ most.
func (s Split) sentence() string {
	grade := worstGrade(s.Findings)
	topics := list(topicsGraded(s.Findings, grade))
	switch grade {
	case Matches:
		return s.Subject + " agree."
	case Close:
		return s.Subject + " differ a little in " + topics + "."
	}
	return s.Subject + " differ in " + topics + "."
}

// driftingTenths counts the leading tenths that stand apart from the second halves. Such a tenth is
// twice as far from them as their own median tenth is, and too far to be graded close.
func driftingTenths(c metrics.Convergence) int {
	if len(c.Drift) == 0 {
		return 0
	}
	const half = metrics.Tenths / 2
	late := slices.Sorted(slices.Values(c.Drift[half:]))
	median := late[len(late)/2]
	limit := max(2*median, distanceMargins.near*c.AlphaFluctuation)
	tenths := 0
	for tenths < half && c.Drift[tenths] > limit {
		tenths++
	}
	return tenths
}

// Convergence is the MD's own grade, with the reasons.
type Convergence struct {
	Grade         Grade
	Word, Reasons string
}

var convergenceWords = [...]string{
	Matches: "self-consistent",
	Close:   "partly converged",
	Differs: "not converged",
}

// Convergence says how far the MD agrees with itself.
func (v *Verdict) Convergence() Convergence {
	if len(v.Splits) == 0 {
		const reason = "The MD has too few frames to be compared with itself."
		return Convergence{Grade: Close, Word: "unknown", Reasons: reason}
	}
	worst := Matches
	var sentences []string
	for _, split := range v.Splits {
		worst = max(worst, worstGrade(split.Findings))
		sentences = append(sentences, split.sentence())
	}
	switch {
	case v.Drifting > 0:
		worst = max(worst, Close)
		sentences = append(sentences, v.driftWarning())
	case len(v.drift) > 0:
		sentences = append(sentences, "No early drift stands out.")
	}
	return Convergence{Grade: worst, Word: convergenceWords[worst], Reasons: strings.Join(sentences, " ")}
}

func (v *Verdict) driftWarning() string {
	percent := 100 * v.Drifting / metrics.Tenths
	return fmt.Sprintf("It drifts early: the mean structure of the first tenth lies %.2f Å from that of "+
		"the second half, and the first %d%% stands apart. "+
		"If that is equilibration, leave it out with --start.", v.drift[0], percent)
}
