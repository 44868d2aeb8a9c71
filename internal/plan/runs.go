package plan

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/ldfpg/ldfpg/internal/store"
)

// Load reads a stored plan.
func Load(ctx context.Context, s *store.Store, digest string) (*Plan, error) {
	p := &Plan{}
	err := s.LoadPlan(ctx, digest, p)
	return p, err
}

// Status is where a run stands, as the store alone tells it.
type Status struct {
	*Results
	Running []store.Progress `json:"running,omitempty"`
	// HandedBack are the stages that a worker could not compute, each with its reason.
	HandedBack []store.Progress `json:"handed_back,omitempty"`
}

// Status reads a run's failures, progress and results. A run that is not alive has no stage under way.
func (s *Scan) Status(ctx context.Context, run string, alive bool) (status Status, err error) {
	if err := s.LoadFailures(ctx, run); err != nil {
		return status, err
	}
	var news []store.Progress
	if alive {
		if news, err = s.Store.Progress(ctx, run); err != nil {
			return status, err
		}
	}
	running := map[string]bool{}
	for _, p := range news {
		if p.Trouble != "" {
			status.HandedBack = append(status.HandedBack, p)
			continue
		}
		running[p.Key] = true
		status.Running = append(status.Running, p)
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

// GC returns the rule that keeps all that runs have used since a time.
func GC(s *store.Store, since time.Time) store.GC {
	return store.GC{Since: since, Needs: func(ctx context.Context, digest, run string) (store.Needs, error) {
		p, err := Load(ctx, s, digest)
		if err != nil {
			return store.Needs{}, err
		}
		needs, err := p.In(s).needs(ctx, run)
		if errors.Is(err, store.ErrDamaged) { // unlike a damaged plan, this leaves a run that can go on
			err = errors.New(err.Error() + ", so gc cannot tell what a run needs; delete that record")
		}
		return needs, err
	}}
}

// needs returns what the plan has used, and what it will use as far as that is known.
func (s *Scan) needs(ctx context.Context, run string) (store.Needs, error) {
	var needs store.Needs
	if run != "" {
		if err := s.LoadFailures(ctx, run); err != nil {
			return needs, err
		}
	}
	if _, err := s.Results(ctx, nil); err != nil {
		return needs, err
	}
	for _, f := range s.graph.UserFiles(func(*Template) bool { return true }) {
		needs.Inputs = append(needs.Inputs, f.SHA256)
	}
	needs.Searches = slices.Collect(maps.Keys(s.searches))
	for _, stage := range s.graph.Stages {
		place, err := s.Locate(ctx, stage)
		if err != nil {
			return needs, err
		}
		if place.Address == "" {
			continue
		}
		needs.Addresses = append(needs.Addresses, place.Address)
		if place.Artifact == nil {
			needs.Missing = append(needs.Missing, place.Address)
		}
	}
	return needs, nil
}
