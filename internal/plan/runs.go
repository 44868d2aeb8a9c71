package plan

import (
	"context"
	"slices"

	"github.com/ldfpg/ldfpg/internal/store"
)

// LoadRun finds a run by its ID or name, and reads its plan.
func LoadRun(ctx context.Context, s *store.Store, name string) (store.Run, *Plan, error) {
	run, err := s.FindRun(ctx, name)
	if err != nil {
		return run, nil, err
	}
	p := &Plan{}
	err = s.LoadPlan(ctx, run.Plan, p)
	return run, p, err
}

// Status is where a run stands, as the store alone tells it.
type Status struct {
	*Results
	Running []store.Progress `json:"running,omitempty"`
}

// Status reads a run's failures, progress and results. A run that is not alive has no stage under way.
func (s *Scan) Status(ctx context.Context, run string, alive bool) (status Status, err error) {
	if err := s.LoadFailures(ctx, run); err != nil {
		return status, err
	}
	if alive {
		if status.Running, err = s.Store.Progress(ctx, run); err != nil {
			return status, err
		}
	}
	running := map[string]bool{}
	for _, p := range status.Running {
		running[p.Key] = true
	}
	status.Results, err = s.Results(ctx, running)
	return status, err
}

// WaitingQueues returns the queues that have a stage ready to start and none under way.
func (s Status) WaitingQueues() (queues []string) {
	done, busy := map[*Stage]bool{}, map[string]bool{}
	for _, o := range s.Stages() {
		done[o.Stage], busy[o.Stage.Queue] = o.State == store.Done, busy[o.Stage.Queue] || o.State == store.Running
		ready := o.State == store.Pending
		for _, input := range o.Stage.Inputs {
			ready = ready && done[input]
		}
		if ready && !slices.Contains(queues, o.Stage.Queue) {
			queues = append(queues, o.Stage.Queue)
		}
	}
	return slices.DeleteFunc(queues, func(queue string) bool { return busy[queue] })
}

// InUse returns what the runs that have not ended need: their artifacts, checkpoints and files.
func InUse(ctx context.Context, s *store.Store) (store.InUse, error) {
	runs, err := s.Runs(ctx)
	if err != nil {
		return nil, err
	}
	used := store.InUse{}
	for _, run := range runs {
		if run.State != store.Running && run.State != store.Interrupted {
			continue
		}
		p := &Plan{}
		if err := s.LoadPlan(ctx, run.Plan, p); err != nil {
			return nil, err
		}
		for _, f := range p.UserFiles(func(*Template) bool { return true }) {
			used[f.SHA256] = true
		}
		scan := p.In(s)
		if _, err := scan.Status(ctx, run.ID, false); err != nil {
			return nil, err
		}
		for _, stage := range scan.graph.Stages {
			place, err := scan.Locate(ctx, stage)
			if err != nil {
				return nil, err
			}
			used[place.Address] = place.Address != ""
		}
	}
	return used, nil
}
