package schedule

import (
	"context"
	"slices"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store/records"
)

// Status is where a run stands, as the store alone tells it.
type Status struct {
	*Results
	Running []records.Progress `json:"running,omitempty"`
	// HandedBack are the stages that a worker could not compute, each with its reason.
	HandedBack []records.Progress `json:"handed_back,omitempty"`
}

// Status reads a run's failures, progress and results. A run that is not alive has no stage under
// way, whatever progress it left in the store.
func (s *Scheduler) Status(ctx context.Context, run string, alive bool) (Status, error) {
	if err := s.LoadFailures(ctx, run); err != nil {
		return Status{}, err
	}
	var status Status
	if alive {
		reports, err := s.Store.Progress.List(ctx, run)
		if err != nil {
			return Status{}, err
		}
		for _, report := range reports {
			if report.Trouble != "" {
				status.HandedBack = append(status.HandedBack, report)
			} else {
				status.Running = append(status.Running, report)
			}
		}
	}

	running := map[string]bool{}
	for _, report := range status.Running {
		running[report.Key] = true
	}
	results, err := s.Results(ctx, running)
	if err != nil {
		return Status{}, err
	}
	status.Results = results
	return status, nil
}

// WaitingQueues returns the queues that have a stage ready to start and none under way.
func (s Status) WaitingQueues() []string {
	var queues []string
	busy := map[string]bool{}
	done := map[*plan.Stage]bool{}
	for _, outcome := range s.Stages() { // Each comes after its inputs.
		stage := outcome.Stage
		switch outcome.State {
		case records.Done:
			done[stage] = true
		case records.Running:
			busy[stage.Queue] = true
		case records.Pending:
			if inputsAmong(stage, done) && !slices.Contains(queues, stage.Queue) {
				queues = append(queues, stage.Queue)
			}
		}
	}
	return slices.DeleteFunc(queues, func(queue string) bool { return busy[queue] })
}

func inputsAmong(stage *plan.Stage, stages map[*plan.Stage]bool) bool {
	for input := range stage.InputStages() {
		if !stages[input] {
			return false
		}
	}
	return true
}
