// Package activities does a workflow's work in the store: it says which stages can start, and runs one.
package activities

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"golang.org/x/sync/semaphore"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
)

// The names under which the activities are registered.
const (
	RunStageName = "RunStage"
	AdvanceName  = "Advance"
	EndName      = "End"
)

// Config is what a worker's activities need.
type Config struct {
	Store *store.Store
	Steps step.Registry
	// Device is where accelerated stages run, unless their queue is the CPU's.
	Device string
	Slots  int    // stages at once
	Cores  int    // for each
	Work   string // a folder for stages' working files
	// Lock is a file that stays locked while this process lives, if it is a run's owner.
	Lock          string
	AllowCommands bool
	// Observe is told what happens to stages. It is called from several goroutines, and must be quick.
	Observe func(Event)
	// CheckDevice, if set, has the device compute something. Quit ends the worker, and is called if that fails.
	CheckDevice func() error
	Quit        func(cause error)
}

// ownsRun reports whether this is a local run's own worker, which no other can stand in for.
func (c Config) ownsRun() bool { return c.Lock != "" }

// Activities are the methods that a worker registers.
type Activities struct {
	Config
	slots *semaphore.Weighted
	plans *lru.Cache[string, *plan.Plan]
	scans *lru.Cache[Epoch, *sharedScan]
	said  *lru.Cache[string, struct{}]
}

// New returns activities that keep a few plans in memory.
func New(c Config) *Activities {
	a := &Activities{Config: c, slots: semaphore.NewWeighted(int64(c.Slots))}
	a.plans, _ = lru.New[string, *plan.Plan](16) // only a size below 1 fails
	a.scans, _ = lru.New[Epoch, *sharedScan](16)
	a.said, _ = lru.New[string, struct{}](1024)
	return a
}

// plan blames the worker for a plan that is missing or too new, since the others may well have it.
func (a *Activities) plan(ctx context.Context, digest string) (*plan.Plan, error) {
	if known, ok := a.plans.Get(digest); ok {
		return known, nil
	}
	p := &plan.Plan{}
	err := a.Store.LoadPlan(ctx, digest, p)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, kindError{fmt.Errorf("the store %s of a worker does not have this run; "+
			"give the workers and the command the same LDFPG_STORE", a.Store.Location), HandedBack}
	case errors.Is(err, store.ErrDamaged):
		return nil, step.Permanent(fmt.Errorf("%w; run the spec again", err))
	case err != nil:
		return nil, kindError{err, HandedBack}
	}
	a.plans.Add(digest, p)
	return p, nil
}

// Epoch names a stretch of a run during which no artifact is known to have gone.
type Epoch struct {
	Run  string `json:"run"`
	Plan string `json:"plan"` // its digest in the store
	// Submission differs each time that the run is submitted.
	Submission string `json:"submission"`
	Losses     int    `json:"losses,omitempty"`
}

// sharedScan saves looking everything up again at each step. Any worker can do without it.
type sharedScan struct {
	sync.Mutex
	*plan.Scan
	failures int // that it has heard of
}

// AdvanceRequest asks for stages to start.
type AdvanceRequest struct {
	Epoch
	Running []string `json:"running,omitempty"` // their keys
	Room    int      `json:"room"`
	// Failed are the failures since the last request, and Failures their number since the start.
	Failed   []store.Failure `json:"failed,omitempty"`
	Failures int             `json:"failures,omitempty"`
}

// Task is a stage to start. Temporal's history holds such keys, never data.
type Task struct {
	Key     string      `json:"key"`
	Ticket  plan.Ticket `json:"ticket"`
	Queue   string      `json:"queue"`
	Retries int         `json:"retries,omitempty"`
}

// AdvanceReply holds stages to start or, once there are no more, how the run ended.
type AdvanceReply struct {
	Tasks  []Task `json:"tasks,omitempty"`
	Ending string `json:"ending,omitempty"`
}

// Advance records failures, and returns stages whose inputs are there. It does not wait out a fault of the store,
// as that would hold up the workflow: the workflow asks again.
func (a *Activities) Advance(ctx context.Context, request AdvanceRequest) (AdvanceReply, error) {
	reply, err := a.advance(ctx, request)
	if err != nil {
		return AdvanceReply{}, a.storeError(ctx, request.Run, err)
	}
	a.recovered(request.Run)
	return reply, nil
}

// storeError tells people and the workflow why a run cannot go on, and whether that is for good.
func (a *Activities) storeError(ctx context.Context, run string, err error) error {
	kind, message := classify(ctx, err), sendable(err.Error())
	switch {
	case kind == Interrupted:
	case kind == BadInput || kind == Permanent || errors.Is(err, store.ErrDamaged):
		kind = Permanent
	default:
		kind = HandedBack
		if !a.ownsRun() && activity.IsActivity(ctx) {
			offerToOthers(ctx)
		}
		if known, _ := a.said.ContainsOrAdd(run, struct{}{}); !known {
			a.Observe(Event{Kind: Stalled, Run: run, Name: "run", Message: message})
		}
	}
	return temporal.NewNonRetryableApplicationError(message, kind, nil)
}

// offerToOthers lets any worker take the workflow's next task. Temporal sends each to the worker that had the last,
// which may be the only one that cannot use the store.
func offerToOthers(ctx context.Context) {
	info := activity.GetInfo(ctx)
	service := activity.GetClient(ctx).WorkflowService()
	request := &workflowservice.ResetStickyTaskQueueRequest{
		Namespace: info.Namespace, Execution: &common.WorkflowExecution{WorkflowId: info.WorkflowExecution.ID},
	}
	// The end of this task ties the workflow to this worker again, so the request must come after that.
	time.AfterFunc(time.Second, func() {
		ctx, cancel := store.Parting(ctx, releasing)
		defer cancel()
		_, _ = service.ResetStickyTaskQueue(ctx, request) // the next failure asks again
	})
}

func (a *Activities) recovered(run string) {
	if a.said.Remove(run) {
		a.Observe(Event{Kind: Recovered, Run: run, Name: "run"})
	}
}

func (a *Activities) advance(ctx context.Context, request AdvanceRequest) (AdvanceReply, error) {
	p, err := a.plan(ctx, request.Plan)
	if err != nil {
		return AdvanceReply{}, err
	}
	scan, ok := a.scans.Get(request.Epoch)
	if !ok {
		scan = &sharedScan{Scan: p.In(a.Store)}
		a.scans.Add(request.Epoch, scan)
	}
	scan.Lock()
	defer scan.Unlock()
	if err := scan.recordFailures(ctx, request); err != nil {
		return AdvanceReply{}, err
	}
	reply, complete, err := scan.next(ctx, request)
	if err != nil || !complete {
		return reply, err
	}

	// The scan remembers artifacts that it saw long ago. A run ends only once the store still has them all.
	if err := a.Store.AwaitGC(ctx); err != nil {
		return AdvanceReply{}, err
	}
	fresh := p.In(a.Store)
	fresh.Failures = scan.Failures
	results, err := fresh.Results(ctx, nil)
	if err != nil {
		return AdvanceReply{}, err
	}
	scan.Scan = fresh
	if !results.Complete {
		reply, _, err = scan.next(ctx, request)
		return reply, err
	}
	return AdvanceReply{Ending: results.Ending()}, nil
}

func (s *sharedScan) recordFailures(ctx context.Context, request AdvanceRequest) error {
	for _, f := range request.Failed {
		if err := s.Store.SaveFailure(ctx, request.Run, f); err != nil {
			return err
		}
		s.Failures[f.Key] = f
	}
	if s.failures+len(request.Failed) < request.Failures { // another worker was told of the rest
		if err := s.LoadFailures(ctx, request.Run); err != nil {
			return err
		}
	}
	s.failures = request.Failures
	return nil
}

func (s *sharedScan) next(ctx context.Context, request AdvanceRequest) (reply AdvanceReply, complete bool, err error) {
	running := map[string]bool{}
	for _, key := range request.Running {
		running[key] = true
	}
	ready, complete, err := s.Next(ctx, running, request.Room)
	for _, stage := range ready {
		reply.Tasks = append(reply.Tasks, Task{stage.Key, stage.Ticket, stage.Queue, stage.Retries})
	}
	return reply, complete, err
}

// End records how a run ended.
func (a *Activities) End(ctx context.Context, run, state string) error {
	if err := a.Store.EndRun(ctx, run, state); err != nil {
		return a.storeError(ctx, run, err)
	}
	a.recovered(run)
	return nil
}
