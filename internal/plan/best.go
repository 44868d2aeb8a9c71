package plan

import "github.com/ldfpg/ldfpg/internal/store"

// Best returns the run's best trial, or nil if it has none so far. That is the first in the ranking of its last
// round, which only a trial that is fully trained and scored enters. A run of one trial that ranks nothing has
// that trial, once it is done.
func (r *Results) Best() *Outcome {
	if len(r.Trials) == 0 {
		return nil
	}
	first := r.Trials[0]
	if first.State != store.Done || first.Round != len(r.plan.Rounds) {
		return nil
	}
	alone := r.Later == 0 && (len(r.Trials) == 1 || r.Trials[1].Round != first.Round)
	if first.Rank == 1 || first.Objective == nil && alone {
		return first
	}
	return nil
}

// BestStage returns the finished stage that a label stands for, or nil. It is the best trial's or, while there is
// none, a stage that no trial could have another of. It is never an early look, nor made from one.
func (r *Results) BestStage(label string) *StageOutcome {
	trial := r.Best()
	if trial == nil && len(r.Trials) > 0 && !r.plan.varies(label) {
		trial = r.Trials[0]
	}
	if trial == nil {
		return nil
	}
	stage := trial.Stage(label)
	if stage == nil || stage.Artifact == nil || stage.Stage.Ticket.Paused != "" {
		return nil
	}
	return stage
}

// varies reports whether a sweep sets a parameter of a step, or of one that it depends on.
func (p *Plan) varies(label string) bool {
	lineage := map[string]bool{}
	for _, from := range p.Lineage(label) {
		lineage[from] = true
	}
	for _, patch := range p.Patches {
		for _, e := range patch.Edits {
			if lineage[e.Label] {
				return true
			}
		}
	}
	return false
}
