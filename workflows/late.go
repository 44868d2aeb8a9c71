package workflows

import (
	"maps"

	"go.temporal.io/sdk/workflow"

	"github.com/ldfpg/ldfpg/activities"
)

// prepare takes over from the workflow before, and listens for the outcomes of tries that Temporal has forgotten.
func (r *run) prepare(ctx workflow.Context) {
	if r.Tries == nil {
		r.Tries = map[string]int{}
	}
	if r.Late == nil {
		r.Late = map[string]activities.Outcome{}
	}
	if _, inherited := workflow.GetInfo(ctx).Memo.GetFields()[TroubleMemo]; inherited {
		r.trouble = "unknown" // so that it is cleared once the store answers
	}
	signals := workflow.GetSignalChannel(ctx, activities.LateOutcomeName)
	workflow.Go(ctx, func(ctx workflow.Context) {
		for {
			var late activities.LateOutcome
			signals.Receive(ctx, &late)
			r.note(late)
		}
	})
}

// note passes over a failure from before the run was submitted again, which gives every stage new tries.
func (r *run) note(late activities.LateOutcome) {
	if late.Submission == r.Submission || late.Kind == activities.Succeeded {
		r.Late[late.Key] = late.Outcome
	}
}

// handOver returns the request of the next workflow. It leaves out successes, as the store tells of those.
func (r *run) handOver(ctx workflow.Context) Request {
	letOthersRun(ctx)
	signals := workflow.GetSignalChannel(ctx, activities.LateOutcomeName)
	for late := (activities.LateOutcome{}); signals.ReceiveAsync(&late); late = (activities.LateOutcome{}) {
		r.note(late)
	}
	maps.DeleteFunc(r.Late, func(_ string, o activities.Outcome) bool { return o.Kind == activities.Succeeded })
	return r.Request
}

// letOthersRun gives the workflow's other goroutines their turn. The main one runs first, before they have seen
// the outcomes that came with the same task.
func letOthersRun(ctx workflow.Context) {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	hadTurn := false
	workflow.Go(ctx, func(workflow.Context) { hadTurn = true })
	_ = workflow.Await(ctx, func() bool { return hadTurn }) // that context never ends
}

// failedLate reports whether a forgotten try has reported a failure after which the stage gets no other.
func (r *run) failedLate(task activities.Task) bool {
	outcome, reported := r.Late[task.Key]
	if !reported {
		return false
	}
	if outcome.Kind == activities.Retryable {
		return r.Tries[task.Key] >= task.Retries
	}
	return outcome.Kind == activities.BadInput || outcome.Kind == activities.Permanent
}
