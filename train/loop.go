// Package train is the one training loop, with the weights, checkpoints and devices around it.
//
// A [Task] says how to make a batch and its loss. [Run] does the rest: the order of batches, Adam, a
// held-out loss, checkpoints and resuming. Batches and noise derive from the seed and the step alone,
// so on one kind of CPU a resumed training ends bit for bit like an unbroken one.
package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/sourcegraph/conc/panics"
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
	// Snapshots, if set, returns the steps before the last at which to copy the weights for the result.
	Snapshots func(steps, stepsPerEpoch int) []int
	// Given holds fixed tensors, notes and starting values, and becomes part of the result. It may be nil.
	Given *Weights
}

// Host is the surroundings of a training. A *step.Job is one. A host that may hand out the checkpoint of
// another training names that one with a method InitFrom() string.
type Host interface {
	Device() string
	// Share is the part of the training to do now, up to 1. Inherited steps do not count.
	Share() float64
	// LoadCheckpoint returns the newest whole checkpoint, or nil if there is none.
	LoadCheckpoint(ctx context.Context) ([]byte, error)
	SaveCheckpoint(ctx context.Context, step int, data []byte) error
	Keep(ctx context.Context, number int, data []byte) error
	Recall(ctx context.Context, number int) ([]byte, error)
	// Training is told of every step. It must be quick.
	Training(step, total int, loss float64)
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

// DivergedError reports a loss that is no longer a number. Trying again would end the same way.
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

// state is what a checkpoint holds besides tensors.
type state struct {
	Step    int     `json:"step"`
	Length  int     `json:"length"` // of the training that saved it
	Kept    []int   `json:"snapshots,omitempty"`
	LossSum float64 `json:"loss_sum"` // since the curve's last point
	Curve   []Point `json:"curve"`
	// Origin is nil if the training went on from a checkpoint that does not have it.
	Origin *origin `json:"origin,omitempty"`
}

type loop struct {
	Task
	*schedule
	state
	host            Host
	model           *Model
	optimiser       adam
	learn, evaluate *Program
	snapshots       []int
	stop            int  // the last step to take now
	unsaved         bool // the training has no checkpoint of its own at this step
}

// Run trains to the end, from the host's last checkpoint if there is one. When ctx ends it saves a
// checkpoint and returns the context's error. If the checkpoint's snapshots are lost, it returns an
// error for which step.IsLostCheckpoint holds, before it trains.
func Run(ctx context.Context, host Host, options Options, task Task) (*Result, error) {
	l, err := newLoop(host, options, task)
	if err != nil {
		return nil, err
	}
	defer l.model.Close()
	if err := l.resume(ctx); err != nil {
		return nil, err
	}
	if err := l.setStop(); err != nil {
		return nil, err
	}
	if err := l.run(ctx); err != nil {
		return nil, err
	}
	if l.lastPoint() != l.Step { // an early stop, after the last checkpoint so that it leaves no trace there
		if err := l.addPoint(); err != nil {
			return nil, err
		}
	}
	result := &Result{Curve: l.Curve}
	if result.Weights, err = l.trained(); err != nil {
		return nil, err
	}
	result.Snapshots, err = l.recallSnapshots(ctx)
	return result, err
}

// trained returns the weights without what only the training needs.
func (l *loop) trained() (*Weights, error) {
	return l.model.weights(func(name string) bool { return !strings.HasPrefix(name, adamPrefix+"/") && !isRandomState(name) })
}

func newLoop(host Host, options Options, task Task) (*loop, error) {
	if len(task.Train) == 0 || len(task.HeldOut) == 0 {
		return nil, errors.New("a training needs rows to train on and rows to hold out")
	}
	if task.Given == nil {
		task.Given = NewWeights()
	}
	options.Batch = cmp.Or(options.Batch, task.UsualBatch, 32)
	if options.Epochs == 0 {
		options.Steps = cmp.Or(options.Steps, task.UsualSteps)
	}
	if err := options.Check(); err != nil {
		return nil, err
	}
	m, err := Open(host.Device(), task.Given)
	if err != nil {
		return nil, err
	}
	m.fresh, m.seed = true, options.Seed
	if err := m.store.SetRNGStateFromSeed(Random(options.Seed, "layers", 0).Int64() | 1); err != nil {
		return nil, err
	}
	l := &loop{
		Task: task, schedule: newSchedule(options, task.Train), host: host, model: m,
		optimiser: adam{options.Beta2, options.WeightDecay},
	}
	l.Length = l.Steps
	if task.Snapshots != nil {
		l.snapshots = task.Snapshots(l.Steps, l.perEpoch)
	}
	l.learn = m.CompileTraining(func(n Net, inputs []*graph.Node) []*graph.Node {
		loss := task.Loss(n, inputs[1:])
		l.optimiser.minimise(n, loss, graph.ConvertDType(inputs[0], loss.DType()))
		return []*graph.Node{loss}
	})
	l.evaluate = m.Compile(func(n Net, inputs []*graph.Node) []*graph.Node { return []*graph.Node{task.Loss(n, inputs)} })
	return l, nil
}

// setStop turns the host's share into the last step to take now.
func (l *loop) setStop() error {
	share := l.host.Share()
	if share >= 1 {
		l.stop = l.Steps
		return nil
	}
	if l.Origin == nil {
		return lostCheckpoint{errors.New("the checkpoint does not say how many of its steps came from init_from")}
	}
	l.stop = lastStep(share, l.Origin.Inherited, l.Steps)
	if l.Step > l.stop {
		return mismatch{fmt.Errorf("the checkpoint is at step %d, and this early look ends at step %d; "+
			"it needs an earlier checkpoint, or none", l.Step, l.stop)}
	}
	return nil
}

// inputs returns what the learning program takes at a step counted from 0.
func (l *loop) inputs(step int) ([]*tensors.Tensor, error) {
	batch, err := l.Batch(l.batch(step), Random(l.Seed, "batch", step))
	factors := tensors.FromValue(l.optimiser.factors(l.rate(step), step+1))
	return append([]*tensors.Tensor{factors}, batch...), err
}

type prepared struct {
	inputs []*tensors.Tensor
	err    error
	thrown *panics.Recovered // for the training's goroutine to throw again, where its caller can recover
}

// prefetch makes batches while the device works. Call stop when done with them.
func (l *loop) prefetch() (batches <-chan prepared, stop func()) {
	out, done, first := make(chan prepared, 2), make(chan struct{}), l.Step
	go func() {
		defer close(out)
		for step := first; step < l.stop; step++ {
			var next prepared
			next.thrown = panics.Try(func() { next.inputs, next.err = l.inputs(step) })
			select {
			case out <- next:
			case <-done:
				return
			}
		}
	}()
	return out, func() {
		close(done)
		for range out { //nolint:revive // waits for the goroutine
		}
	}
}

func (l *loop) run(ctx context.Context) error {
	batches, stop := l.prefetch()
	defer stop()
	saver := newSaver(l)
	for next := range batches {
		if ctx.Err() != nil {
			return errors.Join(context.Cause(ctx), saver.save(ctx))
		}
		if next.thrown != nil {
			panic(next.thrown)
		}
		if next.err != nil {
			return next.err
		}
		if err := l.step(next.inputs); err != nil {
			return err
		}
		if slices.Contains(l.snapshots, l.Step) {
			if err := l.keepSnapshot(ctx); err != nil {
				return err
			}
		}
		if saver.due() {
			if err := saver.save(ctx); err != nil {
				return err
			}
		}
	}
	return saver.save(ctx)
}

func (l *loop) step(inputs []*tensors.Tensor) error {
	l.Step++
	l.unsaved = true
	loss, err := l.loss(l.learn, inputs)
	if err != nil {
		return err
	}
	l.LossSum += loss
	l.host.Training(l.Step, l.stop, l.meanLoss())
	// A curve has between 10 and 200 points, whatever the length.
	if interval := max(1, l.Steps/200, min(100, l.Steps/10)); l.Step%interval == 0 || l.Step == l.Steps {
		return l.addPoint()
	}
	return nil
}

func (l *loop) lastPoint() int {
	if len(l.Curve) == 0 {
		return 0
	}
	return l.Curve[len(l.Curve)-1].Step
}

func (l *loop) meanLoss() float64 { return l.LossSum / float64(l.Step-l.lastPoint()) }

func (l *loop) addPoint() error {
	heldOut, err := l.heldOutLoss()
	l.Curve, l.LossSum = append(l.Curve, Point{l.Step, l.meanLoss(), heldOut}), 0
	return err
}

// heldOutLoss takes the same rows and the same noise each time, so that its changes are the model's.
func (l *loop) heldOutLoss() (float64, error) {
	size := l.schedule.Batch
	batches := min(6, (len(l.HeldOut)+size-1)/size)
	rows, sum := Spread(l.HeldOut, batches*size), 0.0
	for i := range batches {
		inputs, err := l.Batch(rows[i*size:][:size], Random(0, "held out", i))
		if err != nil {
			return 0, err
		}
		loss, err := l.loss(l.evaluate, inputs)
		if err != nil {
			return 0, err
		}
		sum += loss
	}
	return sum / float64(batches), nil
}

func (l *loop) loss(p *Program, inputs []*tensors.Tensor) (float64, error) {
	values, err := p.Floats(inputs...)
	if err != nil {
		return 0, err
	}
	loss := float64(values[0])
	if math.IsNaN(loss) || math.IsInf(loss, 0) {
		return 0, &DivergedError{l.Step, loss}
	}
	return loss, nil
}
