package schedule

import (
	"cmp"
	"slices"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store/records"
)

// standing is a group of trials in a round's ranking. The constants are in the ranking's order.
type standing int

const (
	canWin standing = iota
	stoppedEarly
	barred // It comes after stoppedEarly, so that it is never first where another has a result.
	underWay
	waiting
	failed
)

func standingOf(trial *Outcome) standing {
	switch trial.State {
	case records.Done:
		if trial.Barred {
			return barred
		}
		return canWin
	case records.Stopped:
		return stoppedEarly
	case records.Running:
		return underWay
	case records.Pending:
		return waiting
	}
	return failed
}

// rank sorts trials, and gives a Rank to those that can win.
func rank(trials []*Outcome) {
	slices.SortStableFunc(trials, compareTrials)
	ranked := map[int]int{} // by round
	for _, trial := range trials {
		if standingOf(trial) == canWin && trial.Objective != nil {
			ranked[trial.Round]++
			trial.Rank = ranked[trial.Round]
		}
	}
}

// compareTrials puts first the later round, then the better standing, the longer look and the
// lower loss.
func compareTrials(a, b *Outcome) int {
	if a.Round != b.Round {
		return cmp.Compare(b.Round, a.Round)
	}
	standingA, standingB := standingOf(a), standingOf(b)
	switch {
	case standingA != standingB:
		return cmp.Compare(standingA, standingB)
	case a.reached != b.reached:
		return cmp.Compare(b.reached, a.reached)
	case standingA > barred: // These have no final loss.
		return 0
	}
	return cmp.Compare(a.loss, b.loss)
}

// Best returns the run's best trial, or nil if it has none so far. That is the first in the
// ranking of its last round, which only a trial that is fully trained and scored enters. A run of
// one trial that ranks nothing has that trial, once it is done.
func (r *Results) Best() *Outcome {
	if len(r.Trials) == 0 {
		return nil
	}
	first := r.Trials[0]
	if first.State != records.Done || first.Round != len(r.plan.Rounds) {
		return nil
	}
	if first.Rank == 1 {
		return first
	}
	hasRival := len(r.Trials) > 1 && r.Trials[1].Round == first.Round
	isAlone := !hasRival && r.Later == 0
	if first.Objective == nil && isAlone {
		return first
	}
	return nil
}

// BestStage returns the finished stage that a label stands for, or nil. It is the best trial's or,
// while there is none, a stage that all trials share. It is never a look, nor made from one.
func (r *Results) BestStage(label string) *StageOutcome {
	trial := r.Best()
	if trial == nil {
		if len(r.Trials) == 0 || varies(r.plan, label) {
			return nil
		}
		trial = r.Trials[0]
	}
	outcome := trial.Stage(label)
	if outcome == nil || outcome.Artifact == nil {
		return nil
	}
	if outcome.Stage.Position.Look != (plan.Look{}) {
		return nil
	}
	return outcome
}

// varies reports whether a sweep sets a parameter of a template, or of one that it depends on.
func varies(p *plan.Plan, label string) bool {
	lineage := p.Lineage(label)
	return slices.ContainsFunc(p.Patches, func(patch plan.Patch) bool { return patch.Touches(lineage) })
}
