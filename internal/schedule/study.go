package schedule

import (
	"context"
	"fmt"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/digest"
	"github.com/ldfpg/ldfpg/internal/store/records"
)

// study is the trials at one point of a round: just one, or those of a search.
type study struct {
	round  *plan.Round
	point  plan.Point
	trials []*trial
}

// newStudies returns a round's studies, each with the trials that depend on no results.
func newStudies(p *plan.Plan, round *plan.Round, kept []plan.Trial) ([]*study, error) {
	var studies []*study
	for _, point := range p.Points(round, kept) {
		trials, err := round.FirstTrials(point)
		if err != nil {
			return nil, err
		}
		st := &study{round: round, point: point}
		for _, t := range trials {
			st.add(t)
		}
		studies = append(studies, st)
	}
	return studies, nil
}

func (st *study) add(t plan.Trial) {
	st.trials = append(st.trials, &trial{Trial: t, round: st.round})
}

func (st *study) hasAllTrials() bool { return len(st.trials) == st.round.TrialsPerPoint() }

// grow adds to a search the trials that the store has, and new ones while there is room for them.
// It first visits the trials before each new one, so that the search learns from all that ended.
func (w *walk) grow(ctx context.Context, st *study) error {
	pending := 0
	for n := 0; !st.hasAllTrials(); n++ {
		if n == len(st.trials) {
			added, err := w.addTrial(ctx, st, w.hasRoomForTrial(pending))
			if err != nil || !added {
				return err
			}
		}
		state, err := w.visitLook(ctx, st.trials[n], 0)
		if err != nil {
			return err
		}
		if state == records.Pending {
			pending++
		}
	}
	return nil
}

// hasRoomForTrial reports whether a search with so many pending trials may propose another.
// A trial that waits for a shared stage takes no slot. It is counted as if it did, or the search
// would propose all its trials before it had a single result.
func (w *walk) hasRoomForTrial(pending int) bool {
	slots := len(w.running) + len(w.ready) + w.room
	return w.room > 0 && pending < slots
}

// addTrial adds a search's next trial from the store or, if it may, proposes and stores one.
// Proposals are stored because they cannot be repeated: they depend on which trials had ended.
func (s *Scheduler) addTrial(ctx context.Context, st *study, mayPropose bool) (added bool, err error) {
	search := st.round.Search
	n := len(st.trials)
	var proposeNext func() ([]float64, error)
	if mayPropose {
		proposeNext = func() ([]float64, error) { return propose(search.Sampler, n, s.observations(st)) }
	}
	name := s.searchName(st)
	s.searches[name] = true

	drawn, err := s.Store.Searches.Propose(ctx, name, n, proposeNext)
	if err != nil || drawn == nil {
		return false, err
	}
	if len(drawn) != len(search.Space) {
		return false, fmt.Errorf("a stored trial of the search is %w", bucket.ErrDamaged)
	}
	st.add(search.Trial(st.point, drawn))
	return true, nil
}

// searchName returns the name of a study's proposals in the store. It is a digest of all that they
// depend on, in which the keys of the first trial stand for the pipeline and the point.
func (s *Scheduler) searchName(st *study) string {
	identity := []any{st.round.Search.Sampler, st.round.Objective, st.round.Early}
	firstLook := st.trials[0].look(s.graph, 0)
	for _, stage := range firstLook.passes[0] {
		identity = append(identity, stage.Key)
	}
	return digest.Of(plan.JSON(identity))
}

// observations returns what a search can learn from: the first looks that are done and could win.
func (s *Scheduler) observations(st *study) []observation {
	var seen []observation
	for _, t := range st.trials {
		l := t.look(s.graph, 0)
		if l.state == records.Done && l.barredBy == nil {
			seen = append(seen, observation{drawn: t.Drawn, loss: l.loss})
		}
	}
	return seen
}
