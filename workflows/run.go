// Package workflows is the deterministic Temporal code that drives a run: it keeps a bounded window of
// stages under way, and retries them.
package workflows

import (
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/ldfpg/ldfpg/activities"
	"github.com/ldfpg/ldfpg/internal/store"
)

// RunName is the name under which Run is registered.
const RunName = "Run"

// MaxWindow is far under Temporal's limit of 2,000 pending activities.
const MaxWindow = 512

// historyLength is when a workflow stops starting stages, and continues as a new one once they have
// ended. Temporal's limit is 51,200 events.
const historyLength = 10_000

// Request is all the state that a run has in Temporal. The rest is in the store.
type Request struct {
	activities.Epoch
	// Window is the most stages under way at once.
	Window int `json:"window"`
	// Own, if set, is the task queue that stands for the CPU's and the GPU's.
	Own string `json:"own,omitempty"`
	// Silence is how long a worker may go unheard before its stage goes to another.
	Silence  time.Duration `json:"silence"`
	Failures int           `json:"failures,omitempty"`
}

type run struct {
	Request
	running []string
	failed  []store.Failure // not yet recorded
	ended   int             // stages since the last question
}

// Run computes a plan's stages, each as soon as its inputs are there. A failure stops only what depends on it.
func Run(ctx workflow.Context, request Request) error {
	r := &run{Request: request}
	ending, err := r.drive(ctx)
	if err == nil && ending == "" {
		return workflow.NewContinueAsNewError(ctx, RunName, r.Request)
	}
	cleanup, _ := workflow.NewDisconnectedContext(ctx)
	if ctx.Err() != nil {
		ending, err = store.Cancelled, ctx.Err()
		_ = workflow.Await(cleanup, func() bool { return len(r.running) == 0 }) // that context never ends
	}
	if ending != "" {
		if err := inStore(cleanup, activities.EndName, r.Run, ending).Get(cleanup, nil); err != nil {
			return err
		}
	}
	return err
}

// inStore runs a short activity in the workflow's own worker, where it needs no slot, and waits out an outage.
func inStore(ctx workflow.Context, name string, args ...any) workflow.Future {
	return workflow.ExecuteLocalActivity(workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		StartToCloseTimeout: 20 * time.Minute, ScheduleToCloseTimeout: forever,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: time.Second, MaximumInterval: time.Minute, MaximumAttempts: 1000},
	}), name, args...)
}

// drive returns how the run ended, or nothing if it is to continue as new.
func (r *run) drive(ctx workflow.Context) (ending string, err error) {
	for {
		draining := workflow.GetInfo(ctx).GetCurrentHistoryLength() > historyLength
		request := activities.AdvanceRequest{Epoch: r.Epoch, Running: slices.Clone(r.running), Failed: r.failed, Failures: r.Failures}
		if !draining {
			request.Room = r.Window - len(r.running)
		}
		r.failed, r.ended = nil, 0
		var reply activities.AdvanceReply
		if err := inStore(ctx, activities.AdvanceName, request).Get(ctx, &reply); err != nil {
			return "", err
		}
		for _, task := range reply.Tasks {
			r.start(ctx, task)
		}
		if len(r.running) == 0 && r.ended == 0 {
			if reply.Ending == "" && !draining {
				return "", temporal.NewApplicationError("no stage can start, and the run is not complete", activities.Permanent)
			}
			return reply.Ending, nil
		}
		// While there is more to start than room for it, asking for several at a time is cheaper.
		enough := 1
		if len(reply.Tasks) == request.Room {
			enough = max(1, r.Window/8)
		}
		if err := workflow.Await(ctx, func() bool { return r.ended >= enough || len(r.failed) > 0 || len(r.running) == 0 }); err != nil {
			return "", err
		}
	}
}

func (r *run) start(ctx workflow.Context, task activities.Task) {
	r.running = append(r.running, task.Key)
	workflow.Go(ctx, func(ctx workflow.Context) {
		if failure := r.compute(ctx, task); failure != nil {
			r.failed, r.Failures = append(r.failed, *failure), r.Failures+1
		}
		r.running, r.ended = slices.DeleteFunc(r.running, func(key string) bool { return key == task.Key }), r.ended+1
	})
}
