package report

import (
	"math"

	"github.com/ldfpg/ldfpg/internal/metrics"
)

// Grade is how near a figure is to MD's own.
type Grade int

// The grades, from the best.
const (
	Matches Grade = iota
	Close
	Differs
)

func (g Grade) String() string { return [...]string{"matches", "close", "differs"}[g] }

// Class returns the style of the grade's badge.
func (g Grade) Class() string { return [...]string{"good", "fair", "bad"}[g] }

// margins are the largest gaps that still match, and that are still close. docs/scores.md gives the reasons.
type margins struct{ match, near float64 }

func (m margins) grade(gap float64) Grade {
	switch {
	case gap <= m.match:
		return Matches
	case gap <= m.near:
		return Close
	}
	return Differs
}

func (m margins) times(scale float64) margins { return margins{m.match * scale, m.near * scale} }

var (
	divergenceMargins = margins{0.005, 0.02} // nats
	distanceMargins   = margins{0.1, 0.25}   // shares of MD's fluctuation
	faultMargins      = margins{0.05, 0.5}   // per structure
)

// rule grades one figure by its gap from MD's own.
type rule struct {
	topic, figure, label, unit string
	margins
	gap func(model, own float64) float64
}

func above(model, own float64) float64 { return model - own }
func below(model, own float64) float64 { return own - model }
func apart(model, own float64) float64 { return math.Abs(model - own) }

func rules(p *metrics.Portrait) []rule {
	return []rule{
		{"backbone angles", "jsd_bb_each", "divergence", "nats", divergenceMargins, above},
		{"side-chain angles", "jsd_sc_each", "divergence", "nats", divergenceMargins, above},
		{"atom positions", "rmwd", "distance", "Å", distanceMargins.times(p.Fluctuation), above},
		{"flexibility", "rmsf_ratio", "RMSF ratio", "", margins{0.05, 0.15}, apart},
		{"flexibility", "rmsf_r", "RMSF correlation", "", margins{0.02, 0.1}, below},
		{"collective motions", "pca_w2", "PCA distance", "Å", distanceMargins.times(p.ComponentFluctuation), above},
		{"collective motions", "dccm_rms", "correlation error", "", margins{0.03, 0.1}, above},
		{"bond geometry", "angle_rms", "angle spread", "°", margins{1, 3}, apart},
		{"bond geometry", "bond_rms", "length spread", "Å", margins{0.01, 0.03}, apart},
		{"stereochemistry", "clashes_2.1", "clashes", "", faultMargins, above},
		{"stereochemistry", "inverted_centres", "inverted centres", "", faultMargins, above},
		{"stereochemistry", "flipped_peptides", "flipped peptides", "", faultMargins, above},
		{"novelty", "novelty", "relative spacing", "", margins{0.15, 0.3}, apart},
	}
}

// Finding is one graded figure.
type Finding struct {
	Topic, Figure, Label, Unit string
	Model, Own                 float64
	Grade                      Grade
}

// findings grades each figure that is defined, and that has MD's own beside it.
func findings(p *metrics.Portrait, figures metrics.Figures) (all []Finding) {
	for _, r := range rules(p) {
		model, defined := figures[r.figure]
		own, floored := figures[metrics.MD+r.figure]
		if r.figure == "novelty" {
			own = 1 // MD's sample lies on MD's frames; 1 is their spacing
		}
		if defined && floored {
			all = append(all, Finding{r.topic, r.figure, r.label, r.unit, model, own, r.grade(r.gap(model, own))})
		}
	}
	return all
}

// byTopic keeps each topic's worst finding, and of equals the first.
func byTopic(all []Finding) (worst []Finding) {
	for _, f := range all {
		if last := len(worst) - 1; last < 0 || worst[last].Topic != f.Topic {
			worst = append(worst, f)
		} else if f.Grade > worst[last].Grade {
			worst[last] = f
		}
	}
	return worst
}
