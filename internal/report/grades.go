package report

import (
	"math"
	"slices"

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

// margins are the largest gaps that still match, and that are still close.
// docs/scores.md gives the reasons.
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

func (m margins) times(scale float64) margins {
	return margins{match: m.match * scale, near: m.near * scale}
}

var (
	divergenceMargins = margins{match: 0.005, near: 0.02} // in nats
	distanceMargins   = margins{match: 0.1, near: 0.25}   // as fractions of MD's fluctuation
	faultMargins      = margins{match: 0.05, near: 0.5}   // per structure
)

// rule grades one figure by its gap from MD's own.
type rule struct {
	topic, figure, label, unit string

	gap     func(model, own float64) float64
	margins margins
}

// A figure may be at fault when it is above MD's own, below it, or either.
func above(model, own float64) float64 { return model - own }
func below(model, own float64) float64 { return own - model }
func apart(model, own float64) float64 { return math.Abs(model - own) }

// rules returns the rules for a protein, in the order in which they are shown.
func rules(p *metrics.Portrait) []rule {
	return []rule{
		{
			topic: "backbone angles", figure: "jsd_bb_each", label: "divergence", unit: "nats",
			gap: above, margins: divergenceMargins,
		},
		{
			topic: "side-chain angles", figure: "jsd_sc_each", label: "divergence", unit: "nats",
			gap: above, margins: divergenceMargins,
		},
		{
			topic: "atom positions", figure: "rmwd", label: "distance", unit: "Å",
			gap: above, margins: distanceMargins.times(p.Fluctuation),
		},
		{
			topic: "flexibility", figure: "rmsf_ratio", label: "RMSF ratio",
			gap: apart, margins: margins{match: 0.05, near: 0.15},
		},
		{
			topic: "flexibility", figure: "rmsf_r", label: "RMSF correlation",
			gap: below, margins: margins{match: 0.02, near: 0.1},
		},
		{
			topic: "collective motions", figure: "pca_w2", label: "PCA distance", unit: "Å",
			gap: above, margins: distanceMargins.times(p.ComponentFluctuation),
		},
		{
			topic: "collective motions", figure: "dccm_rms", label: "correlation error",
			gap: above, margins: margins{match: 0.03, near: 0.1},
		},
		{
			topic: "bond geometry", figure: "angle_rms", label: "angle spread", unit: "°",
			gap: apart, margins: margins{match: 1, near: 3},
		},
		{
			topic: "bond geometry", figure: "bond_rms", label: "length spread", unit: "Å",
			gap: apart, margins: margins{match: 0.01, near: 0.03},
		},
		{
			topic: "stereochemistry", figure: "clashes_2.1", label: "clashes",
			gap: above, margins: faultMargins,
		},
		{
			topic: "stereochemistry", figure: "inverted_centres", label: "inverted centres",
			gap: above, margins: faultMargins,
		},
		{
			topic: "stereochemistry", figure: "flipped_peptides", label: "flipped peptides",
			gap: above, margins: faultMargins,
		},
		{
			topic: "novelty", figure: "novelty", label: "relative spacing",
			gap: apart, margins: margins{match: 0.15, near: 0.3},
		},
	}
}

// Finding is one graded figure.
type Finding struct {
	Topic, Figure, Label, Unit string
	Model, Own                 float64
	Grade                      Grade
}

// findings grades each figure that is defined, and that has MD's own beside it.
func findings(p *metrics.Portrait, figures metrics.Figures) []Finding {
	var all []Finding
	for _, r := range rules(p) {
		model, hasModel := figures[r.figure]
		own, hasOwn := figures[metrics.MD+r.figure]
		if !hasModel || !hasOwn {
			continue
		}
		if r.figure == "novelty" {
			// MD's sample is made of MD's frames, and so scores 0. New frames would score 1.
			own = 1
		}
		all = append(all, Finding{
			Topic:  r.topic,
			Figure: r.figure,
			Label:  r.label,
			Unit:   r.unit,
			Model:  model,
			Own:    own,
			Grade:  r.margins.grade(r.gap(model, own)),
		})
	}
	return all
}

// worstByTopic keeps each topic's worst finding, and of equals the first.
func worstByTopic(all []Finding) []Finding {
	var worst []Finding
	for _, f := range all {
		kept := slices.IndexFunc(worst, func(other Finding) bool { return other.Topic == f.Topic })
		switch {
		case kept < 0:
			worst = append(worst, f)
		case f.Grade > worst[kept].Grade:
			worst[kept] = f
		}
	}
	return worst
}

func worstGrade(all []Finding) Grade {
	worst := Matches
	for _, f := range all {
		worst = max(worst, f.Grade)
	}
	return worst
}

// topicsGraded returns the topic of each finding that has a grade.
func topicsGraded(all []Finding, grade Grade) []string {
	var topics []string
	for _, f := range all {
		if f.Grade == grade {
			topics = append(topics, f.Topic)
		}
	}
	return topics
}
