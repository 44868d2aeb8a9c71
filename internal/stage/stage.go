// Package stage computes one stage from its ticket and the store. It knows nothing of Temporal.
//
// An attempt claims the stage (claim.go), holds its lease (lease.go), runs the step in a folder of its own
// (compute.go), and commits what the step wrote (commit.go).
package stage

import (
	"context"
	"os"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"

	"github.com/ldfpg/ldfpg/internal/event"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
)

// Executor is a place where stages are computed.
type Executor interface {
	// Execute makes one attempt at a stage, unless the store has it. It waits out faults of the store. When ctx
	// ends, the step saves a checkpoint and returns. It is safe to execute one stage twice at once.
	Execute(ctx context.Context, ticket plan.Ticket, supervisor Supervisor) Outcome
}

// Supervisor is whoever handed out a ticket, and waits for the outcome.
type Supervisor interface {
	// Silence is how long the attempt may go unheard before it counts as lost. Its lease lasts as long.
	Silence() time.Duration
	// TellTrouble says what holds the attempt up, or with no text that nothing does. It does not go through
	// the store, since that is often the trouble.
	TellTrouble(trouble string)
}

// Config is what a process needs to compute stages.
type Config struct {
	Store *store.Store
	Steps step.Registry
	// Device is where accelerated stages run, unless their queue is the CPU's.
	Device string
	// Slots is the number of stages at once, and Cores the number of cores for each.
	Slots, Cores int
	// Work is a folder for the stages' working files.
	Work string
	// Lock is a file that stays locked while this process lives. Only the owner of a local run has one.
	Lock          string
	AllowCommands bool
	Observe       event.Observer
	// CheckDevice, if set, has the device compute something. If that fails, Quit is called to end the process.
	CheckDevice func() error
	Quit        func(cause error)
}

// OwnsRun reports whether this is a local run's own process, which no other worker can stand in for.
func (c Config) OwnsRun() bool { return c.Lock != "" }

// rememberedMessages is how many recent messages a worker knows again, so as not to repeat them.
const rememberedMessages = 1024

// InProcess is the Executor that calls steps in this process.
type InProcess struct {
	Config
	plans   *Plans
	machine string
	slots   *semaphore.Weighted
	said    *lru.Cache[string, struct{}]
}

// NewInProcess returns an executor that finds its tickets' plans among the given ones.
func NewInProcess(config Config, plans *Plans) *InProcess {
	machine, _ := os.Hostname()                              // without a name, only the messages are poorer
	said, _ := lru.New[string, struct{}](rememberedMessages) // only a size below 1 fails
	return &InProcess{
		Config:  config,
		plans:   plans,
		machine: machine,
		slots:   semaphore.NewWeighted(int64(config.Slots)),
		said:    said,
	}
}

// Execute implements Executor.
func (p *InProcess) Execute(ctx context.Context, ticket plan.Ticket, supervisor Supervisor) Outcome {
	return newAttempt(p, ticket, supervisor).execute(ctx)
}
