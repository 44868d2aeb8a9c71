package schedule

import (
	"context"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store/records"
)

// walk is one visit to a plan's rounds, trials and stages. It either hands out tickets, and stops
// reading the store when it has no room for more, or is a survey, which finds the state of every
// stage and starts none.
type walk struct {
	*Scheduler
	running  map[string]bool // the keys of the stages under way
	isSurvey bool
	room     int // for more tickets
	ready    []plan.Ticket
	states   map[*plan.Stage]string // of the visited stages that are not done
}

func (s *Scheduler) newWalk(running map[string]bool) *walk {
	return &walk{Scheduler: s, running: running, states: map[*plan.Stage]string{}}
}

// isFull reports whether the walk has handed out all the tickets that it may.
func (w *walk) isFull() bool { return !w.isSurvey && w.room == 0 }

// visitRounds goes as far as the first round that has not ended, and reports whether all have.
func (w *walk) visitRounds(ctx context.Context) (complete bool, err error) {
	kept := []plan.Trial{{}}
	for i, round := range w.graph.Rounds {
		if i == len(w.studies) {
			studies, err := newStudies(w.graph.Plan, round, kept)
			if err != nil {
				return false, err
			}
			w.studies = append(w.studies, studies)
		}
		best, ended, err := w.visitRound(ctx, round, w.studies[i])
		if err != nil || !ended {
			return false, err
		}
		kept = nil
		for _, t := range best {
			kept = append(kept, t.Trial)
		}
	}
	return true, nil
}

// visitRound reports whether a round has ended and, if so, returns the trials that it keeps.
//
// Shorter looks get their tickets first. So a trial goes on before all others have had their look
// only when a slot would stand idle, and the round ends as it would if all had waited.
func (w *walk) visitRound(
	ctx context.Context, round *plan.Round, studies []*study,
) (best []*trial, ended bool, err error) {
	contenders, ended, err := w.trialsOf(ctx, studies)
	if err != nil {
		return nil, false, err
	}
	for number := 0; ; number++ {
		finished, allEnded, err := w.visitLooks(ctx, contenders, number)
		if err != nil {
			return nil, false, err
		}
		ended = ended && allEnded

		if number == round.LastLook() {
			if !ended {
				return nil, false, nil
			}
			return bestOf(finished, number, round.Keep), true, nil
		}
		for _, t := range finished {
			t.stopped = ended // The next look undoes this for those that go on.
		}
		places := promotions(len(finished), round.Early.Factor, ended)
		contenders = bestOf(finished, number, places)
	}
}

// visitLooks takes trials to the look with a number. It returns those that have finished it
// without failing, and whether none is still pending.
func (w *walk) visitLooks(
	ctx context.Context, trials []*trial, number int,
) (finished []*trial, allEnded bool, err error) {
	allEnded = true
	for _, t := range trials {
		t.reached = number
		t.stopped = false
		state, err := w.visitLook(ctx, t, number)
		if err != nil {
			return nil, false, err
		}
		switch state {
		case records.Done:
			finished = append(finished, t)
		case records.Pending:
			allEnded = false
		}
	}
	return finished, allEnded, nil
}

// visitLook brings one look of a trial up to date, and returns its state.
func (w *walk) visitLook(ctx context.Context, t *trial, number int) (string, error) {
	if w.isFull() && !t.hasLook(number) {
		return records.Pending, nil // Its stages are made when their turn comes, which saves memory.
	}
	l := t.look(w.graph, number)
	if l.state != records.Pending || w.isFull() {
		return l.state, nil
	}

	hasWorkLeft := false
	for _, pass := range l.passes {
		for _, stage := range pass {
			state, err := w.visitStage(ctx, stage)
			if err != nil {
				return "", err
			}
			switch state {
			case records.Pending, records.Running:
				hasWorkLeft = true
			case records.Failed:
				l.noteFailure(stage, w.Failures[stage.Key])
			}
		}
	}
	if !hasWorkLeft {
		l.conclude(&w.Locator, t.round.Objective)
	}
	return l.state, nil
}

// trialsOf returns a round's trials so far, and whether no more will come.
func (w *walk) trialsOf(ctx context.Context, studies []*study) (trials []*trial, all bool, err error) {
	if w.isSurvey {
		if err := w.prefetch(ctx, studies); err != nil {
			return nil, false, err
		}
	}
	all = true
	trials = make([]*trial, 0, len(studies))
	for _, st := range studies {
		if err := w.grow(ctx, st); err != nil {
			return nil, false, err
		}
		trials = append(trials, st.trials...)
		all = all && st.hasAllTrials()
	}
	return trials, all, nil
}
