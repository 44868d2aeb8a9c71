// Package workflows is the deterministic Temporal code that drives a run: it keeps a bounded window of
// stages under way, and retries them.
package workflows

import (
	"errors"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/ldfpg/ldfpg/activities"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/stage"
	"github.com/ldfpg/ldfpg/internal/store/records"
)

// RunName is the name under which Run is registered.
const RunName = "Run"

// MaxWindow is far under Temporal's limit of 2,000 pending activities.
const MaxWindow = 512

// Request is all the state that a run has in Temporal. The rest is in the store.
type Request struct {
	activities.Epoch
	// Window is the most stages under way at once.
	Window int `json:"window"`
	// OwnQueue, if set, is the task queue that stands for the CPU's and the GPU's.
	OwnQueue string `json:"own,omitempty"`
	// Silence is how long a worker may go unheard before its stage goes to another.
	Silence time.Duration `json:"silence"`

	// Failures counts the stages that the run gave up on. Unrecorded are those that the store has yet to hear of.
	Failures   int               `json:"failures,omitempty"`
	Unrecorded []records.Failure `json:"unrecorded,omitempty"`
	// FailedAttempts counts those of each stage that has not ended, by key.
	FailedAttempts map[string]int `json:"tries,omitempty"`
	// Late holds the outcomes of attempts that Temporal had forgotten, until their stages come up.
	Late map[string]stage.Outcome `json:"late,omitempty"`
}

// execution is the state of one workflow.
type execution struct {
	Request
	// running has the keys of the stages under way.
	running []string
	// shared are those of them that only wait for another run, and so leave their room to others.
	shared map[string]bool
	// vacated counts the stages that have left their room since the scheduler was last asked.
	vacated int
	// trouble is what the workflow's memo says.
	trouble string
	// continueChecks counts the times that the history was found to be long.
	continueChecks int
}

// Run computes a plan's stages, each as soon as its inputs are there. A failure stops only what depends on it.
func Run(ctx workflow.Context, request Request) error {
	e := takeOver(ctx, request)
	ending, err := e.drive(ctx)

	// This context never ends, so that a cancelled run can still be recorded.
	cleanup, _ := workflow.NewDisconnectedContext(ctx)
	switch {
	case ctx.Err() != nil:
		ending = records.Cancelled
		err = ctx.Err()
		_ = workflow.Await(cleanup, func() bool { return len(e.running) == 0 })
	case errors.Is(err, errContinue):
		return e.continueAsNew(ctx)
	case err != nil:
		ending = records.Failed
	}
	endErr := e.insist(cleanup, func() error {
		return inOwnWorker(cleanup, activities.EndName, e.Run, ending).Get(cleanup, nil)
	})
	if err == nil && errors.Is(endErr, errContinue) {
		return e.continueAsNew(ctx)
	}
	return err
}

// drive starts stages until there are no more, and returns the state in which the run ended.
func (e *execution) drive(ctx workflow.Context) (ending string, err error) {
	for !e.mustContinue(ctx) {
		reply, room, err := e.advance(ctx)
		if err != nil {
			return "", err
		}
		for _, ticket := range reply.Tickets {
			e.start(ctx, ticket)
		}
		if isIdle := len(e.running) == 0 && e.vacated == 0; isIdle {
			return reply.Ending, whyIdle(reply, room)
		}
		// While there is more to start than room for it, asking for several stages at a time is cheaper.
		batch := 1
		if len(reply.Tickets) == room {
			batch = max(1, e.Window/8)
		}
		if err := e.awaitRoom(ctx, batch); err != nil {
			return "", err
		}
	}
	return "", errContinue
}

// whyIdle explains a run that has no stage under way and none to start. It returns nil if the run has ended.
func whyIdle(reply activities.AdvanceReply, room int) error {
	switch {
	case reply.Ending != "":
		return nil
	case room == 0:
		return errContinue // only a long history leaves an idle run no room
	}
	return temporal.NewApplicationError("no stage can start, and the run is not complete", string(stage.Permanent))
}

// advance records the new failures, and asks which stages can start in the room that there is.
func (e *execution) advance(ctx workflow.Context) (reply activities.AdvanceReply, room int, err error) {
	err = e.insist(ctx, func() error {
		room = e.room(ctx)
		request := activities.AdvanceRequest{
			Epoch:    e.Epoch,
			Running:  slices.Clone(e.running),
			Room:     room,
			Failed:   slices.Clone(e.Unrecorded),
			Failures: e.Failures,
		}
		e.vacated = 0
		if err := inOwnWorker(ctx, activities.AdvanceName, request).Get(ctx, &reply); err != nil {
			return err
		}
		// More stages may have failed while the activity ran.
		e.Unrecorded = e.Unrecorded[len(request.Failed):]
		return nil
	})
	return reply, room, err
}

// room returns how many more stages may start.
func (e *execution) room(ctx workflow.Context) int {
	if isLong(ctx) {
		return 0
	}
	window := min(e.Window+len(e.shared), MaxWindow)
	return max(0, window-len(e.running))
}

// awaitRoom returns when it is worth asking the scheduler again.
func (e *execution) awaitRoom(ctx workflow.Context, batch int) error {
	isDue := func() bool { return e.vacated >= batch || len(e.Unrecorded) > 0 || len(e.running) == 0 }
	for !isDue() {
		// Stages that only wait fill a history too, so its length is watched meanwhile.
		seen := historyLength(ctx)
		hasGrownLong := func() bool { return isLong(ctx) && historyLength(ctx) > seen }
		if err := workflow.Await(ctx, func() bool { return isDue() || hasGrownLong() }); err != nil {
			return err
		}
		if e.mustContinue(ctx) {
			return errContinue
		}
	}
	return nil
}

// start computes a stage in the background.
func (e *execution) start(ctx workflow.Context, ticket plan.Ticket) {
	ticket.Submission = e.Submission
	e.running = append(e.running, ticket.Key)
	workflow.Go(ctx, func(ctx workflow.Context) {
		if failure := e.compute(ctx, ticket); failure != nil {
			e.Unrecorded = append(e.Unrecorded, *failure)
			e.Failures++
		}
		e.running = slices.DeleteFunc(e.running, func(key string) bool { return key == ticket.Key })
		delete(e.shared, ticket.Key)
		delete(e.FailedAttempts, ticket.Key)
		delete(e.Late, ticket.Key)
		e.vacated++
	})
}
