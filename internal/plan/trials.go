package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/sweep"
)

// trial is one point of a round.
type trial struct {
	round   *Round
	choices []Choice
	point   []float64 // in the search space
	looks   []*look   // one for each rung, made when first needed
	rung    int       // the highest that it is in
	stopped bool
}

// look is a trial at one rung: a pass through the steps for each seed.
type look struct {
	labels []string
	passes [][]*Stage
	// What follows is known once the look has ended.
	state           string
	failure         store.Failure
	metrics, spread map[string]float64
	copies          bool
}

func (r *Round) rungs() int {
	if r.Early == nil {
		return 1
	}
	return r.Early.Rungs
}

func choicesOf(patches []int) []Choice {
	choices := make([]Choice, len(patches))
	for i, patch := range patches {
		choices[i].Patch = patch
	}
	return choices
}

func (g *Graph) look(t *trial, rung int) *look {
	if t.looks == nil {
		t.looks = make([]*look, t.round.rungs())
	}
	if t.looks[rung] != nil {
		return t.looks[rung]
	}
	l, ticket, early := &look{labels: t.round.Labels, state: store.Pending}, Ticket{}, []Choice(nil)
	if e := t.round.Early; rung < t.round.rungs()-1 {
		l.labels, ticket.Paused, ticket.Share, early = e.Labels, e.Label, e.Share(rung), choicesOf(e.Patches)
	}
	seeds := choicesOf(t.round.Seeds)
	for seed := range max(1, len(seeds)) {
		ticket.Choices = slices.Concat(t.choices, seeds[seed:min(seed+1, len(seeds))], early)
		pass := make([]*Stage, len(l.labels))
		for i, label := range l.labels {
			ticket.Label = label
			pass[i] = g.Stage(ticket)
		}
		l.passes = append(l.passes, pass)
	}
	t.looks[rung] = l
	return l
}

// points returns a round's points before any search, each on top of one of some earlier trials' choices.
func (p *Plan) points(r *Round, bases [][]Choice) (all [][]Choice) {
	sizes := make([]int, len(r.Axes))
	for i, axis := range r.Axes {
		sizes[i] = len(axis)
	}
	seen := map[string]bool{}
	for _, base := range bases {
		for at := range sweep.Product(sizes) {
			choices := slices.Clone(base)
			for axis, i := range at {
				choices = append(choices, choicesOf(r.Axes[axis][i])...)
			}
			if params := p.Params(choices); !seen[string(text(params))] && !p.excluded(r, params) {
				seen[string(text(params))], all = true, append(all, choices)
			}
		}
	}
	return all
}

func (p *Plan) excluded(r *Round, params map[string]any) bool {
	lacks := func(patches []int) bool {
		return !slices.ContainsFunc(patches, func(patch int) bool {
			value, ok := params[p.Patches[patch].Name]
			return ok && Show(value) == Show(p.Patches[patch].Shown)
		})
	}
	return slices.ContainsFunc(r.Exclude, func(rule [][]int) bool { return len(rule) > 0 && !slices.ContainsFunc(rule, lacks) })
}

// study is the trials at one point of a round: just one, or those of a search.
type study struct {
	round  *Round
	base   []Choice
	trials []*trial
}

func (s *study) size() int {
	if s.round.Search == nil {
		return 1
	}
	return s.round.Search.Trials
}

func (s *study) add(point []float64) {
	t := &trial{round: s.round, choices: slices.Clone(s.base), point: point}
	for i, value := range point {
		if patches := s.round.Search.Patches[i]; s.round.Search.Space[i].Options > 0 {
			t.choices = append(t.choices, Choice{Patch: patches[int(value)]})
		} else {
			t.choices = append(t.choices, Choice{patches[0], &value})
		}
	}
	s.trials = append(s.trials, t)
}

// studies returns a round's studies, with the trials that need no results.
func (p *Plan) studies(r *Round, bases [][]Choice) (all []*study, err error) {
	for _, base := range p.points(r, bases) {
		s := &study{round: r, base: base}
		for n := 0; n < s.size() && (r.Search == nil || !r.Search.Adaptive(n)); n++ {
			var point []float64
			if r.Search != nil {
				if point, err = r.Search.Propose(n, nil); err != nil {
					return nil, err
				}
			}
			s.add(point)
		}
		all = append(all, s)
	}
	return all, nil
}

// extend adds a search's next trial from the store or, if it may, proposes and stores one. The library's
// proposals are not repeatable, and depend on which trials had ended.
func (s *Scan) extend(ctx context.Context, st *study, mayPropose bool) (added bool, err error) {
	r := st.round
	identity := []any{r.Search.Search, r.Objective, r.Early}
	for _, stage := range s.graph.look(st.trials[0], 0).passes[0] {
		identity = append(identity, stage.Key)
	}
	var propose func() ([]float64, error)
	if mayPropose {
		propose = func() ([]float64, error) {
			var seen []sweep.Observation
			for _, t := range st.trials {
				if l := s.graph.look(t, 0); l.state == store.Done && !l.copies {
					seen = append(seen, sweep.Observation{Point: t.point, Loss: r.loss(l)})
				}
			}
			return r.Search.Propose(len(st.trials), seen)
		}
	}
	search := store.Digest(text(identity))
	s.searches[search] = true
	point, err := s.Store.Propose(ctx, search, len(st.trials), propose)
	if err == nil && point != nil && len(point) != len(r.Search.Space) {
		err = fmt.Errorf("a stored trial of the search is %w", store.ErrDamaged)
	}
	if err != nil || point == nil {
		return false, err
	}
	st.add(point)
	return true, nil
}

func (r *Round) loss(l *look) float64 {
	if r.Objective == nil {
		return 0
	}
	return r.Objective.Loss(l.metrics[r.Objective.Metric])
}
