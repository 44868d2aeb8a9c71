package schedule

import (
	"cmp"
	"context"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store/records"
)

// Results reads the store, and changes nothing in it. running holds the keys of the stages that
// are under way.
func (s *Scheduler) Results(ctx context.Context, running map[string]bool) (*Results, error) {
	w := s.newWalk(running)
	w.isSurvey = true
	complete, err := w.visitRounds(ctx)
	if err != nil {
		return nil, err
	}

	results := &Results{
		Complete: complete,
		Trials:   []*Outcome{},
		Later:    s.laterTrials(),
		plan:     s.graph.Plan,
	}
	for i, studies := range s.studies {
		for _, st := range studies {
			for _, t := range st.trials {
				outcome := w.outcomeOf(t)
				outcome.Number = len(results.Trials) + 1
				outcome.Round = i + 1
				results.Trials = append(results.Trials, outcome)
			}
		}
	}
	rank(results.Trials)
	return results, nil
}

// laterTrials counts the trials that searches have yet to propose, and those of the rounds that
// have not begun. It assumes that each round keeps as many trials as it may.
func (s *Scheduler) laterTrials() int {
	later := 0
	for _, studies := range s.studies {
		for _, st := range studies {
			later += st.round.TrialsPerPoint() - len(st.trials)
		}
	}
	rounds := s.graph.Rounds
	for i := len(s.studies); i < len(rounds); i++ { // A walk always begins the first round.
		points := s.graph.Points(rounds[i], []plan.Trial{{}})
		later += rounds[i-1].Keep * len(points) * rounds[i].TrialsPerPoint()
	}
	return later
}

// outcomeOf describes a trial at the longest look that it has reached.
func (w *walk) outcomeOf(t *trial) *Outcome {
	l := t.look(w.graph, t.reached)
	outcome := &Outcome{
		Params:    w.graph.Params(t.Choices),
		Objective: t.round.Objective,
		Metrics:   l.metrics,
		Spread:    l.spread,
		Barred:    l.barredBy != nil,
		BarredBy:  l.barredBy,
		Error:     l.failure.Message,
		BadInput:  l.failure.BadInput,
		Stages:    make([]StageOutcome, 0, len(l.passes)*len(l.labels)),
		reached:   t.reached,
		loss:      l.loss,
	}
	if l.metrics == nil { // The look is not done, so it shows what its first seed has so far.
		outcome.Metrics = l.metricsOf(&w.Locator, l.passes[0])
	}
	if t.reached < t.round.LastLook() {
		outcome.Share = t.round.Early.Share(t.reached)
	}

	hasRunningStage := false
	for _, pass := range l.passes {
		for i, stage := range pass {
			stageOutcome := w.stageOutcome(l.labels[i], stage)
			outcome.Stages = append(outcome.Stages, stageOutcome)
			hasRunningStage = hasRunningStage || stageOutcome.State == records.Running
		}
	}
	outcome.State = trialState(t, l, hasRunningStage)
	return outcome
}

// trialState returns the state of a trial whose longest look is l.
func trialState(t *trial, l *look, hasRunningStage bool) string {
	switch {
	case l.failure.Message != "": // A failure shows at once, even while other stages go on.
		return records.Failed
	case t.stopped:
		return records.Stopped
	case l.state == records.Done && t.reached == t.round.LastLook():
		return records.Done
	case hasRunningStage:
		return records.Running
	}
	return records.Pending
}

func (w *walk) stageOutcome(label string, stage *plan.Stage) StageOutcome {
	outcome := StageOutcome{Label: label, Key: stage.Key, Stage: stage}
	artifact := w.Known(stage)
	switch {
	case artifact != nil:
		outcome.State = records.Done
		outcome.Artifact = artifact
		outcome.Address = artifact.Address
		outcome.Folder = w.Store.Artifacts.Where(artifact)
		outcome.Seconds = artifact.Seconds
	case w.hasFailed(stage):
		outcome.State = records.Failed
		outcome.Error = w.Failures[stage.Key].Message
	default:
		// The walk has not visited the stages of a look that failed in an earlier walk.
		outcome.State = cmp.Or(w.states[stage], Skipped)
	}
	return outcome
}
