// Package activities does a workflow's work in the store: it says which stages can start, and runs one.
package activities

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"go.temporal.io/sdk/temporal"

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

// The types of the errors that RunStage returns, besides those that count as a try.
const (
	BadInput    = "BadInput"
	Permanent   = "Permanent"
	Interrupted = "Interrupted" // through no fault of the stage
	Busy        = "Busy"        // another run is computing it
	InputGone   = "InputGone"   // an input has to be computed again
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
	// Lock is a file that stays locked while this process lives, if it is a run's owner. An owner reads the
	// user's files in place, and waits for a stage that another run is computing.
	Lock          string
	AllowCommands bool
	// Observe is told what happens to stages. It is called from several goroutines, and must be quick.
	Observe func(Event)
}

// Activities are the methods that a worker registers.
type Activities struct {
	Config
	slots chan struct{}
	plans *lru.Cache[string, *plan.Plan]
	scans *lru.Cache[Epoch, *sharedScan]
}

// New returns activities that keep a few plans in memory.
func New(c Config) *Activities {
	plans, _ := lru.New[string, *plan.Plan](16) // only a size below 1 fails
	scans, _ := lru.New[Epoch, *sharedScan](16)
	return &Activities{c, make(chan struct{}, c.Slots), plans, scans}
}

func (a *Activities) plan(ctx context.Context, digest string) (*plan.Plan, error) {
	if known, ok := a.plans.Get(digest); ok {
		return known, nil
	}
	p := &plan.Plan{}
	if err := a.Store.LoadPlan(ctx, digest, p); errors.Is(err, fs.ErrNotExist) {
		return nil, step.BadInput("the worker's store %s does not have this run; give the workers and the command the same LDFPG_STORE", a.Store.Location)
	} else if err != nil {
		return nil, err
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
	Key     string        `json:"key"`
	Ticket  plan.Ticket   `json:"ticket"`
	Queue   string        `json:"queue"`
	Retries int           `json:"retries,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
}

// AdvanceReply holds stages to start or, once there are no more, how the run ended.
type AdvanceReply struct {
	Tasks  []Task `json:"tasks,omitempty"`
	Ending string `json:"ending,omitempty"`
}

// Advance records failures, and returns stages whose inputs are there.
func (a *Activities) Advance(ctx context.Context, request AdvanceRequest) (AdvanceReply, error) {
	reply, err := a.advance(ctx, request)
	if step.IsPermanent(err) {
		return reply, temporal.NewNonRetryableApplicationError(err.Error(), Permanent, nil)
	}
	return reply, err
}

func (a *Activities) advance(ctx context.Context, request AdvanceRequest) (reply AdvanceReply, err error) {
	p, err := a.plan(ctx, request.Plan)
	if err != nil {
		return reply, err
	}
	scan, ok := a.scans.Get(request.Epoch)
	if !ok {
		scan = &sharedScan{Scan: p.In(a.Store)}
		a.scans.Add(request.Epoch, scan)
	}
	scan.Lock()
	defer scan.Unlock()
	for _, f := range request.Failed {
		if err := a.Store.SaveFailure(ctx, request.Run, f); err != nil {
			return reply, err
		}
		scan.Failures[f.Key] = f
	}
	if scan.failures+len(request.Failed) < request.Failures { // another worker was told of the rest
		if err := scan.LoadFailures(ctx, request.Run); err != nil {
			return reply, err
		}
	}
	scan.failures = request.Failures
	running := map[string]bool{}
	for _, key := range request.Running {
		running[key] = true
	}
	ready, complete, err := scan.Next(ctx, running, request.Room)
	for _, stage := range ready {
		reply.Tasks = append(reply.Tasks, Task{stage.Key, stage.Ticket, stage.Queue, stage.Retries, stage.Timeout})
	}
	if err != nil || !complete {
		return reply, err
	}
	results, err := scan.Results(ctx, nil)
	if err == nil {
		reply.Ending = results.Ending()
	}
	return reply, err
}

// End records how a run ended.
func (a *Activities) End(ctx context.Context, run, state string) error {
	return a.Store.EndRun(ctx, run, state)
}
