// Package workflows is the deterministic Temporal code that drives a run: it keeps a bounded window of
// stages under way, and retries them.
package workflows

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/ldfpg/ldfpg/activities"
	"github.com/ldfpg/ldfpg/internal/store"
)

// RunName is the name under which Run is registered.
const RunName = "Run"

// TroubleMemo is the workflow's memo that says why it cannot use the store. It is empty while it can.
const TroubleMemo = "trouble"

// MaxWindow is far under Temporal's limit of 2,000 pending activities.
const MaxWindow = 512

// A workflow continues as a new one when its history has so many events or bytes. Temporal's limits are
// 51,200 and 50 MiB.
const historyLength, historySize = 10_000, 20 << 20

// Request is all the state that a run has in Temporal. The rest is in the store.
type Request struct {
	activities.Epoch
	// Window is the most stages under way at once.
	Window int `json:"window"`
	// Own, if set, is the task queue that stands for the CPU's and the GPU's.
	Own string `json:"own,omitempty"`
	// Silence is how long a worker may go unheard before its stage goes to another.
	Silence time.Duration `json:"silence"`

	// Failures counts the stages that the run gave up on, and Unrecorded are those that the store has yet to hear of.
	Failures   int             `json:"failures,omitempty"`
	Unrecorded []store.Failure `json:"unrecorded,omitempty"`
	// Tries counts the failed tries of the stages that have not ended, by key.
	Tries map[string]int `json:"tries,omitempty"`
	// Late holds the failures of tries that Temporal had forgotten, until their stages come up.
	Late map[string]activities.Outcome `json:"late,omitempty"`
}

type run struct {
	Request
	running []string
	shared  map[string]bool // the running stages that only wait for another run, and so leave their room to others
	news    int             // stages that have left their room since the last question
	trouble string
	asked   int // times that it was asked whether to continue as new
}

// errContinue ends a workflow that is to continue as new.
var errContinue = errors.New("the history is long")

// Run computes a plan's stages, each as soon as its inputs are there. A failure stops only what depends on it.
func Run(ctx workflow.Context, request Request) error {
	r := &run{Request: request, shared: map[string]bool{}}
	r.prepare(ctx)
	ending, err := r.drive(ctx)
	cleanup, _ := workflow.NewDisconnectedContext(ctx)
	switch {
	case ctx.Err() != nil:
		ending, err = store.Cancelled, ctx.Err()
		_ = workflow.Await(cleanup, func() bool { return len(r.running) == 0 }) // that context never ends
	case errors.Is(err, errContinue):
		return workflow.NewContinueAsNewError(ctx, RunName, r.handOver(ctx))
	case err != nil:
		ending = store.Failed
	}
	record := func() error { return inStore(cleanup, activities.EndName, r.Run, ending).Get(cleanup, nil) }
	if unrecorded := r.insist(cleanup, record); err == nil && errors.Is(unrecorded, errContinue) {
		return workflow.NewContinueAsNewError(ctx, RunName, r.handOver(ctx))
	}
	return err
}

// inStore runs a short activity in the workflow's own worker, where it needs no slot.
func inStore(ctx workflow.Context, name string, args ...any) workflow.Future {
	return workflow.ExecuteLocalActivity(workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		StartToCloseTimeout: 20 * time.Minute, ScheduleToCloseTimeout: forever,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: time.Second, MaximumInterval: time.Minute, MaximumAttempts: 1000},
	}), name, args...)
}

// insist repeats a call of inStore through an outage of the store and through restarts of workers, which cancel it.
func (r *run) insist(ctx workflow.Context, call func() error) error {
	for tries := 1; ; tries++ {
		err := call()
		outcome := outcomeOf(err)
		switch {
		case err == nil:
			return r.tell(ctx, "")
		case outcome.Kind == activities.Permanent || ctx.Err() != nil:
			return err
		case outcome.Kind == activities.HandedBack && r.trouble == "":
			if err := r.tell(ctx, outcome.Message); err != nil {
				return err
			}
		}
		if err := workflow.Sleep(ctx, growingPause(tries, longestPause)); err != nil {
			return err
		}
		if isLong(ctx) {
			return errContinue
		}
	}
}

func (r *run) tell(ctx workflow.Context, trouble string) error {
	if trouble == r.trouble {
		return nil
	}
	r.trouble = trouble
	return workflow.UpsertMemo(ctx, map[string]any{TroubleMemo: trouble})
}

func isLong(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return info.GetCurrentHistoryLength() > historyLength || info.GetCurrentHistorySize() > historySize
}

// mustContinue reports whether to continue as new now. The stages under way are not waited for: their tries go on,
// and the next workflow finds them by their leases.
func (r *run) mustContinue(ctx workflow.Context) bool {
	if !isLong(ctx) {
		return false
	}
	// A history that went on past this point replays as it was written, and continues at its first new event.
	r.asked++
	return workflow.GetVersion(ctx, fmt.Sprint("continue-", r.asked), workflow.DefaultVersion, 1) == 1
}

// drive returns how the run ended.
func (r *run) drive(ctx workflow.Context) (ending string, err error) {
	for !r.mustContinue(ctx) {
		reply, room, err := r.advance(ctx)
		if err != nil {
			return "", err
		}
		for _, task := range reply.Tasks {
			r.start(ctx, task)
		}
		if len(r.running) == 0 && r.news == 0 {
			if reply.Ending != "" {
				return reply.Ending, nil
			}
			if room == 0 {
				break
			}
			return "", temporal.NewApplicationError("no stage can start, and the run is not complete", activities.Permanent)
		}
		// While there is more to start than room for it, asking for several at a time is cheaper.
		enough := 1
		if len(reply.Tasks) == room {
			enough = max(1, r.Window/8)
		}
		due := func() bool { return r.news >= enough || len(r.Unrecorded) > 0 || len(r.running) == 0 }
		for !due() {
			seen := workflow.GetInfo(ctx).GetCurrentHistoryLength()
			grown := func() bool { return isLong(ctx) && workflow.GetInfo(ctx).GetCurrentHistoryLength() > seen }
			if err := workflow.Await(ctx, func() bool { return due() || grown() }); err != nil {
				return "", err
			}
			if r.mustContinue(ctx) { // stages that only wait fill a history too
				return "", errContinue
			}
		}
	}
	return "", errContinue
}

// advance records the new failures, and asks which stages can start in the room that there is.
func (r *run) advance(ctx workflow.Context) (reply activities.AdvanceReply, room int, err error) {
	err = r.insist(ctx, func() error {
		room = min(r.Window+len(r.shared), MaxWindow) - len(r.running)
		if room < 0 || isLong(ctx) {
			room = 0
		}
		request := activities.AdvanceRequest{
			Epoch: r.Epoch, Running: slices.Clone(r.running), Room: room, Failed: slices.Clone(r.Unrecorded), Failures: r.Failures,
		}
		r.news = 0
		if err := inStore(ctx, activities.AdvanceName, request).Get(ctx, &reply); err != nil {
			return err
		}
		r.Unrecorded = r.Unrecorded[len(request.Failed):]
		return nil
	})
	return reply, room, err
}

func (r *run) start(ctx workflow.Context, task activities.Task) {
	r.running = append(r.running, task.Key)
	workflow.Go(ctx, func(ctx workflow.Context) {
		if failure := r.compute(ctx, task); failure != nil {
			r.Unrecorded = append(r.Unrecorded, *failure)
			r.Failures++
		}
		r.running = slices.DeleteFunc(r.running, func(key string) bool { return key == task.Key })
		delete(r.shared, task.Key)
		delete(r.Tries, task.Key)
		delete(r.Late, task.Key)
		r.news++
	})
}
