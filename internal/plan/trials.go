package plan

import (
	"slices"

	"gonum.org/v1/gonum/stat/combin"
)

// Point is what a round's axes choose, together with the choices of a trial of the round before.
type Point []Choice

// Trial is one point of a sweep, with all its choices but the seed.
type Trial struct {
	Choices []Choice
	// Drawn has the value of each dimension of the round's search, if there is one.
	Drawn []float64
}

// Points returns every combination of one of the trials that the round before kept and one
// alternative of each axis, with the last axis changing fastest. It leaves out the points that are
// excluded, and those with the same values as an earlier one.
//
// The first round starts from a single trial without choices.
func (p *Plan) Points(r *Round, kept []Trial) []Point {
	sizes := []int{len(kept)}
	for _, axis := range r.Axes {
		sizes = append(sizes, len(axis))
	}
	var points []Point
	seen := map[string]bool{}
	indices := make([]int, len(sizes))
	for grid := combin.NewCartesianGenerator(sizes); grid.Next(); {
		grid.Product(indices)
		point := Point(slices.Clone(kept[indices[0]].Choices))
		for axis, alternative := range indices[1:] {
			point = append(point, choicesOf(r.Axes[axis][alternative])...)
		}

		params := p.Params(point)
		values := string(JSON(params))
		if !seen[values] && !p.excluded(r, params) {
			seen[values] = true
			points = append(points, point)
		}
	}
	return points
}

func (p *Plan) excluded(r *Round, params map[string]any) bool {
	return slices.ContainsFunc(r.Exclude, func(e Exclusion) bool { return p.matches(e, params) })
}

// matches reports whether some swept values are among those that an exclusion lists.
func (p *Plan) matches(exclusion Exclusion, params map[string]any) bool {
	isChosen := func(index int) bool {
		patch := p.Patches[index]
		value, isSwept := params[patch.Name]
		return isSwept && Show(value) == Show(patch.Shown)
	}
	for _, patches := range exclusion {
		if !slices.ContainsFunc(patches, isChosen) {
			return false
		}
	}
	return len(exclusion) > 0
}

// FirstTrials returns those trials at a point that depend on no results. There is at least one.
func (r *Round) FirstTrials(point Point) ([]Trial, error) {
	if r.Search == nil {
		return []Trial{{Choices: point}}, nil
	}
	var trials []Trial
	for n := 0; n < r.Search.Trials && !r.Search.Adaptive(n); n++ {
		drawn, err := r.Search.Draw(n)
		if err != nil {
			return nil, err
		}
		trials = append(trials, r.Search.Trial(point, drawn))
	}
	return trials, nil
}

// Trial returns the trial at a point for which the search has drawn some values.
func (s *Search) Trial(point Point, drawn []float64) Trial {
	choices := slices.Clone(point)
	for dimension, value := range drawn {
		choices = append(choices, s.choice(dimension, value))
	}
	return Trial{Choices: choices, Drawn: drawn}
}

// Pass is a trial's stages at one seed and one look. It has a stage for each label that
// Round.LabelsAt returns, in that order.
type Pass []*Stage

// Passes returns the stages of a trial at one look: a pass for each seed, and at least one pass.
func (g *Graph) Passes(r *Round, trial Trial, look int) []Pass {
	var position Position
	var lookChoices []Choice
	if look < r.LastLook() {
		position.Look = Look{Training: r.Early.Label, Share: r.Early.Share(look)}
		lookChoices = choicesOf(r.Early.Patches)
	}
	labels := r.LabelsAt(look)

	passes := make([]Pass, max(1, len(r.Seeds)))
	for i := range passes {
		var seed []Choice
		if len(r.Seeds) > 0 {
			seed = []Choice{{Patch: r.Seeds[i]}}
		}
		position.Choices = slices.Concat(trial.Choices, seed, lookChoices)
		passes[i] = make(Pass, len(labels))
		for j, label := range labels {
			position.Label = label
			passes[i][j] = g.Stage(position)
		}
	}
	return passes
}
