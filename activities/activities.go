// Package activities adapts a run's work to Temporal. Advance asks the scheduler which stages can start, RunStage
// hands one to the executor, and End has the engine record how the run ended.
package activities

import (
	"context"

	lru "github.com/hashicorp/golang-lru/v2"
	"go.temporal.io/sdk/temporal"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/stage"
	"github.com/ldfpg/ldfpg/internal/store/records"
)

// The names under which the activities are registered.
const (
	RunStageName = "RunStage"
	AdvanceName  = "Advance"
	EndName      = "End"
)

// Recorder changes the state of runs. The engine is the only one.
type Recorder interface {
	// RecordFailure notes that a run has given up on a stage.
	RecordFailure(ctx context.Context, run string, failure records.Failure) error
	// RecordEnd notes the state in which a run has ended.
	RecordEnd(ctx context.Context, run, state string) error
}

// Config is what a worker's activities need.
type Config struct {
	stage.Config
	Recorder Recorder
}

// Activities are the methods that a worker registers.
type Activities struct {
	config     Config
	executor   stage.Executor
	plans      *stage.Plans
	schedulers *lru.Cache[Epoch, *sharedScheduler]
	// stalled has the runs of which this worker has said that they wait for the store.
	stalled *lru.Cache[string, struct{}]
}

const (
	rememberedSchedulers = 16
	rememberedStalls     = 1024
)

// New returns activities that compute stages in this process.
func New(config Config) *Activities {
	plans := stage.NewPlans(config.Store)
	// Only a size below 1 fails.
	schedulers, _ := lru.New[Epoch, *sharedScheduler](rememberedSchedulers)
	stalled, _ := lru.New[string, struct{}](rememberedStalls)
	return &Activities{
		config:     config,
		executor:   stage.NewInProcess(config.Config, plans),
		plans:      plans,
		schedulers: schedulers,
		stalled:    stalled,
	}
}

// RunStage computes a stage unless the store has it. Any outcome but success is an error whose type is its kind.
func (a *Activities) RunStage(ctx context.Context, ticket plan.Ticket) error {
	ctx, tether := tie(ctx)
	outcome := a.executor.Execute(ctx, ticket, tether)
	tether.untie(ctx, ticket, outcome)
	if outcome.Kind == stage.Succeeded {
		return nil
	}
	return temporal.NewApplicationError(outcome.Message, string(outcome.Kind))
}

// End records how a run ended.
func (a *Activities) End(ctx context.Context, run, state string) error {
	return a.settle(ctx, run, a.config.Recorder.RecordEnd(ctx, run, state))
}
