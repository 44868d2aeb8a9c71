package train

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
)

// state is what a checkpoint holds besides tensors.
type state struct {
	Step    int     `json:"step"`                // the updates that are done
	Length  int     `json:"length"`              // of the training that saved it
	Kept    []int   `json:"snapshots,omitempty"` // the updates after which a snapshot was kept
	LossSum float64 `json:"loss_sum"`            // since the curve's last point
	Curve   []Point `json:"curve"`
	// Origin is nil if the training went on from a checkpoint that does not have it.
	Origin *origin `json:"origin,omitempty"`
}

// loop is a training under way.
type loop struct {
	Task
	*schedule
	state
	host            Host
	model           *Model
	optimiser       adam
	learn, evaluate *Program
	snapshotsAt     []int // the updates after which to keep a snapshot
	stop            int   // the last update to make now
	unsaved         bool  // the training has no checkpoint of its own at this update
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
	if err := l.train(ctx); err != nil {
		return nil, err
	}
	return l.result(ctx)
}

func newLoop(host Host, options Options, task Task) (*loop, error) {
	if len(task.Train) == 0 || len(task.HeldOut) == 0 {
		return nil, errors.New("a training needs rows to train on and rows to hold out")
	}
	if task.Given == nil {
		task.Given = NewWeights()
	}
	options = options.completedBy(task)
	if err := options.Check(); err != nil {
		return nil, err
	}
	m, err := openUntrained(host.Device(), task.Given, options.Seed)
	if err != nil {
		return nil, err
	}
	l := &loop{
		Task:      task,
		schedule:  newSchedule(options, task.Train),
		host:      host,
		model:     m,
		optimiser: adam{beta2: options.Beta2, decay: options.WeightDecay},
	}
	l.Length = l.Steps
	if task.Snapshots != nil {
		l.snapshotsAt = task.Snapshots(l.Steps, l.perEpoch)
	}
	l.learn = m.CompileTraining(func(n Net, inputs []*graph.Node) []*graph.Node {
		factors, batch := inputs[0], inputs[1:]
		loss := task.Loss(n, batch)
		l.optimiser.minimise(n, loss, graph.ConvertDType(factors, loss.DType()))
		return []*graph.Node{loss}
	})
	l.evaluate = m.Compile(func(n Net, batch []*graph.Node) []*graph.Node {
		return []*graph.Node{task.Loss(n, batch)}
	})
	return l, nil
}

// setStop turns the host's share into the last update to make now.
func (l *loop) setStop() error {
	share := l.host.Share()
	if share >= 1 {
		l.stop = l.Steps
		return nil
	}
	if l.Origin == nil {
		return lostCheckpoint{errors.New("the checkpoint does not say how many of its steps came from init_from")}
	}
	l.stop = lastUpdate(share, l.Origin.Inherited, l.Steps)
	if l.Step > l.stop {
		return mismatch{fmt.Errorf("the checkpoint is at step %d, and this early look ends at step %d; "+
			"it needs an earlier checkpoint, or none", l.Step, l.stop)}
	}
	return nil
}

// train makes the updates up to the stop, and leaves a checkpoint there.
func (l *loop) train(ctx context.Context) error {
	batches, stopPrefetching := l.prefetch()
	defer stopPrefetching()
	saver := newSaver(l)
	for next := range batches {
		if ctx.Err() != nil {
			return errors.Join(context.Cause(ctx), saver.save(ctx))
		}
		inputs, err := next.take()
		if err != nil {
			return err
		}
		if err := l.update(inputs); err != nil {
			return err
		}
		if slices.Contains(l.snapshotsAt, l.Step) {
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

func (l *loop) update(inputs []*tensors.Tensor) error {
	l.Step++
	l.unsaved = true
	loss, err := l.loss(l.learn, inputs)
	if err != nil {
		return err
	}
	l.LossSum += loss
	l.host.Training(l.Step, l.stop, l.meanLoss())
	if l.pointIsDue() {
		return l.addPoint()
	}
	return nil
}

// loss runs a program whose result is a loss, and refuses one that is not finite.
func (l *loop) loss(p *Program, inputs []*tensors.Tensor) (float64, error) {
	values, err := p.Floats(inputs...)
	if err != nil {
		return 0, err
	}
	loss := float64(values[0])
	if math.IsNaN(loss) || math.IsInf(loss, 0) {
		return 0, &DivergedError{Step: l.Step, Loss: loss}
	}
	return loss, nil
}

func (l *loop) result(ctx context.Context) (*Result, error) {
	// A look may end between two points of the curve. Its own point is added only now, after the last
	// checkpoint, so that a training which goes on from there has the curve of an unbroken one.
	if l.lastPoint() != l.Step {
		if err := l.addPoint(); err != nil {
			return nil, err
		}
	}
	weights, err := l.trained()
	if err != nil {
		return nil, err
	}
	snapshots, err := l.recallSnapshots(ctx)
	if err != nil {
		return nil, err
	}
	return &Result{Weights: weights, Curve: l.Curve, Snapshots: snapshots}, nil
}

// trained returns the weights without what only the training needs.
func (l *loop) trained() (*Weights, error) {
	return l.model.weights(func(name string) bool { return !isMoment(name) && !isRandomState(name) })
}
