// Package workflows is the deterministic Temporal code that walks a plan's graph.
package workflows

import (
	"errors"
	"maps"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/ldfpg/ldfpg/activities"
	"github.com/ldfpg/ldfpg/internal/plan"
)

// RunName is the name under which Run is registered.
const RunName = "Run"

// Request is the part of a plan that scheduling needs.
type Request struct {
	Plan  string `json:"plan"` // its digest in the store
	Nodes []Node `json:"nodes"`
}

// Node is a stage to compute.
type Node struct {
	Stage   int           `json:"stage"`
	Needs   []int         `json:"needs,omitempty"`
	Retries int           `json:"retries,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
}

// NewRequest asks for the stages of a stored plan that are not done.
func NewRequest(digest string, p *plan.Plan, done func(stage int) bool) Request {
	r := Request{Plan: digest}
	for i, stage := range p.Stages {
		if !done(i) {
			needs := slices.DeleteFunc(slices.Sorted(maps.Values(stage.Inputs)), done)
			r.Nodes = append(r.Nodes, Node{i, needs, stage.Retries, stage.Timeout})
		}
	}
	return r
}

// Failure is a stage that could not be computed.
type Failure struct {
	Stage    int    `json:"stage"`
	Message  string `json:"message"`
	BadInput bool   `json:"bad_input,omitempty"`
}

// Run computes each stage as soon as its inputs are there. A failure stops only what depends on it.
func Run(ctx workflow.Context, r Request) ([]Failure, error) {
	var failures []Failure
	succeeded := map[int]bool{} // has an entry once a stage has ended
	all := workflow.NewWaitGroup(ctx)
	for _, node := range r.Nodes {
		all.Go(ctx, func(ctx workflow.Context) {
			ok := true
			for _, need := range node.Needs {
				ok = ok && workflow.Await(ctx, func() bool { _, ended := succeeded[need]; return ended }) == nil && succeeded[need]
			}
			if ok {
				if failure := compute(ctx, r.Plan, node); failure != nil {
					failures, ok = append(failures, *failure), false
				}
			}
			succeeded[node.Stage] = ok
		})
	}
	all.Wait(ctx)
	return failures, ctx.Err()
}

const (
	// maxInterruptions ends a stage that takes its worker down with it each time.
	maxInterruptions = 200
	noTimeout        = 10 * 365 * 24 * time.Hour
)

// compute counts attempts itself, as Temporal's retry policy would let lost workers use them up.
func compute(ctx workflow.Context, plan string, node Node) *Failure {
	options := workflow.ActivityOptions{
		StartToCloseTimeout: noTimeout, HeartbeatTimeout: activities.HeartbeatTimeout,
		WaitForCancellation: true, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
	}
	if node.Timeout > 0 {
		options.StartToCloseTimeout = node.Timeout
	}
	ctx = workflow.WithActivityOptions(ctx, options)
	for failed, interrupted := 0, 0; ; {
		err := workflow.ExecuteActivity(ctx, activities.RunStageName, activities.StageRequest{Plan: plan, Stage: node.Stage}).Get(ctx, nil)
		if err == nil {
			return nil
		}
		kind, message := classify(err, node)
		if kind == activities.Interrupted {
			interrupted++
		} else {
			failed++
		}
		if kind == activities.BadInput || kind == activities.Permanent || failed > node.Retries || interrupted > maxInterruptions ||
			workflow.Sleep(ctx, time.Second<<min(failed, 7)/2) != nil {
			return &Failure{node.Stage, message, kind == activities.BadInput}
		}
	}
}

func classify(err error, node Node) (kind, message string) {
	if timeout, ok := errors.AsType[*temporal.TimeoutError](err); ok {
		if timeout.TimeoutType() == enums.TIMEOUT_TYPE_HEARTBEAT {
			return activities.Interrupted, "its worker kept being lost; check the worker's memory"
		}
		return "", "it ran past its timeout of " + node.Timeout.String() + "; raise timeout"
	}
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return failure.Type(), failure.Message()
	}
	return "", err.Error()
}
