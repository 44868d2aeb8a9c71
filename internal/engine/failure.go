package engine

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/schedule"
	"github.com/ldfpg/ldfpg/internal/store/records"
	"github.com/ldfpg/ldfpg/step"
)

// failure returns the error that a complete run ends with, or nil. It is bad input only if that is what every
// trial failed of.
func (s *Status) failure() error {
	var failed []*schedule.Outcome
	allAreBadInput := true
	for _, trial := range s.Trials {
		if trial.State == records.Failed {
			failed = append(failed, trial)
		}
		allAreBadInput = allAreBadInput && trial.BadInput
	}
	switch {
	case len(failed) == 0:
		return s.checkWinner()
	case allAreBadInput:
		_, cause, _ := strings.Cut(failed[0].Error, " failed: ")
		return step.BadInput("%s", cause)
	case s.Plan.Swept:
		return s.failedTrials(failed)
	}
	return s.failedStages()
}

// checkWinner explains a run that has an objective and no failure, and yet no best trial.
func (s *Status) checkWinner() error {
	if s.Trials[0].Objective == nil || s.Best() != nil {
		return nil
	}
	for _, trial := range s.Trials {
		if guard := trial.BarredBy; guard != nil {
			return fmt.Errorf("no trial can win, as each %s; see their %s", guard.Reason, guard.Metric)
		}
	}
	return fmt.Errorf("no trial can win; 'ldfpg results %s' shows how far each came", s.Run.ID)
}

func (s *Status) failedTrials(failed []*schedule.Outcome) error {
	howMany := fmt.Sprintf("%d of %d", len(failed), len(s.Trials))
	if len(failed) == len(s.Trials) {
		howMany = fmt.Sprint("all ", len(failed))
	}
	first := failed[0]
	return fmt.Errorf("%s trials failed; 'ldfpg logs %s' has their output, and the same command tries only those "+
		"again\n%s: %s", howMany, s.Run.ID, plan.Describe(first.Params), first.Error)
}

func (s *Status) failedStages() error {
	var failures []error
	for _, stage := range s.Stages() {
		if stage.Error != "" {
			failures = append(failures, fmt.Errorf("%s failed: %s", stage.Label, stage.Error))
		}
	}
	return errors.Join(failures...)
}
