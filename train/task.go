package train

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
)

// Task is what to train.
type Task struct {
	// Train and HeldOut number the rows of the data. Neither may be empty.
	Train, HeldOut []int
	// Batch returns the loss's inputs for some rows. Each new shape costs a compilation. It must draw all
	// randomness from rng, and may be called from two goroutines at once.
	Batch func(rows []int, rng *rand.Rand) ([]*tensors.Tensor, error)
	// UsualBatch is the batch size where the options leave it open. 0 stands for 32.
	UsualBatch int
	// UsualSteps is the length where the options leave it open.
	UsualSteps int
	// Loss builds a scalar.
	Loss func(n Net, batch []*graph.Node) *graph.Node
	// Snapshots, if set, returns the training steps before the last at which to copy the weights for
	// the result.
	Snapshots func(updates, updatesPerEpoch int) []int
	// Given holds fixed tensors, notes and starting values, and becomes part of the result. It may be nil.
	Given *Weights
}

// Host is the surroundings of a training. A *step.Job is one. A host that may hand out the checkpoint of
// another training names that one with a method InitFrom() string.
type Host interface {
	Device() string
	// Share is the part of the training to do now, up to 1. Inherited training steps do not count.
	Share() float64
	// LoadCheckpoint returns the newest whole checkpoint, or nil if there is none.
	LoadCheckpoint(ctx context.Context) ([]byte, error)
	SaveCheckpoint(ctx context.Context, update int, data []byte) error
	Keep(ctx context.Context, number int, data []byte) error
	Recall(ctx context.Context, number int) ([]byte, error)
	// Training is told of every training step. It must be quick.
	Training(update, total int, loss float64)
}

// Point is one entry of a loss curve.
type Point struct {
	Step    int     `json:"step"`
	Train   float64 `json:"train"` // the mean since the point before
	HeldOut float64 `json:"held_out"`
}

// Result is a finished training.
type Result struct {
	Weights *Weights
	Curve   []Point
	// Snapshots are the earlier weights that the task asked for.
	Snapshots []*Weights
}

// DivergedError reports a loss that is no longer a number. Another attempt would end the same way.
type DivergedError struct {
	Step int // 0 if it only showed after the training
	Loss float64
}

func (e *DivergedError) Error() string {
	if e.Step == 0 {
		return "the training diverged: the trained model gives values that are not finite; lower learning_rate"
	}
	return fmt.Sprintf("the training diverged: the loss is %v at step %d; lower learning_rate", e.Loss, e.Step)
}

// Permanent marks the error as not worth a retry.
func (e *DivergedError) Permanent() bool { return true }
