package train

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/support/exceptions"

	"github.com/ldfpg/ldfpg/internal/cadence"
)

const (
	// stateNote is the note of a checkpoint that holds all but its tensors.
	stateNote = "training"
	// soonestCheckpoint is the shortest wait between two checkpoints.
	soonestCheckpoint = 2 * time.Second
)

// saver decides when to save, by the clock and by what the last save cost.
type saver struct {
	*loop
	next time.Time
}

func newSaver(l *loop) *saver {
	s := &saver{loop: l}
	s.planNext(0)
	return s
}

// planNext sets the time of the next checkpoint, after one that took cost to save.
func (s *saver) planNext(cost time.Duration) {
	pace := cadence.Cadence{Shortest: soonestCheckpoint, LongestSeconds: s.CheckpointSeconds}
	s.next = time.Now().Add(pace.Wait(cost))
}

func (s *saver) due() bool { return time.Now().After(s.next) }

// save stores a checkpoint, unless the training has one of its own as it stands.
func (s *saver) save(ctx context.Context) error {
	if !s.unsaved {
		return nil
	}
	start := time.Now()
	weights, err := s.model.Weights()
	if err != nil {
		return err
	}
	if err := weights.SetNote(stateNote, s.state); err != nil {
		return err
	}
	data, err := weights.Encode()
	if err != nil {
		return err
	}
	// The end of ctx is a reason to save, not to give up saving.
	if err := s.host.SaveCheckpoint(context.WithoutCancel(ctx), s.Step, data); err != nil {
		return fmt.Errorf("saving the checkpoint of step %d: %w", s.Step, err)
	}
	s.unsaved = false
	s.planNext(time.Since(start))
	return nil
}

// resume takes over the host's checkpoint, if it has one.
func (l *loop) resume(ctx context.Context) error {
	parent := parentOf(l.host)
	data, err := l.host.LoadCheckpoint(ctx)
	if err != nil {
		return err
	}
	if data == nil {
		l.Origin = &origin{InitFrom: parent}
		return nil
	}
	if err := l.load(data); err != nil {
		return mismatch{fmt.Errorf("the checkpoint cannot be resumed: %w", err)}
	}
	if l.inheritedBy(parent, l.Steps) {
		return l.inherit(ctx, parent)
	}
	// A checkpoint of an earlier release has no origin. Without a parent, it began from nothing.
	if parent == "" && l.Origin == nil {
		l.Origin = &origin{}
	}
	// Lost snapshots are better found now than after the training.
	_, err = l.recallSnapshots(ctx)
	return err
}

// inherit makes the loaded checkpoint of a parent the start of this training.
func (l *loop) inherit(ctx context.Context, parent string) error {
	l.Length = l.Steps
	l.Origin = &origin{InitFrom: parent, Inherited: l.Step}
	l.unsaved = true
	_, err := l.recallSnapshots(ctx)
	if _, lost := errors.AsType[lostCheckpoint](err); lost {
		// The parent's snapshots stay with the parent, so this training goes on without them.
		l.Kept = nil
		return nil
	}
	return err
}

// load takes the state and the weights from a checkpoint.
func (l *loop) load(checkpoint []byte) error {
	saved, err := Decode(checkpoint)
	if err != nil {
		return err
	}
	if err := saved.Note(stateNote, &l.state); err != nil {
		return err
	}
	if l.Step > l.Steps {
		return fmt.Errorf("it is at step %d, past this training's %d; "+
			"the length counts the steps already taken, so raise it", l.Step, l.Steps)
	}
	return l.restore(saved)
}

// mismatch is a checkpoint that does not suit the training. A retry would find the same one.
type mismatch struct{ error }

func (mismatch) Permanent() bool { return true }

// buildModel compiles an update, which makes all the variables of the model and of the optimiser.
func (l *loop) buildModel() error {
	inputs, err := l.inputs(0)
	if err != nil {
		return err
	}
	var inputShapes []shapes.Shape
	for _, t := range inputs {
		inputShapes = append(inputShapes, t.Shape())
	}
	// Building a graph reports its errors by panicking.
	return exceptions.TryCatch[error](func() { must(l.learn.exec.Compile(inputShapes...)) })
}

// restore takes the saved values only if they are exactly the model's. It removes them from saved.
func (l *loop) restore(saved *Weights) error {
	if err := l.buildModel(); err != nil {
		return err
	}
	for v := range l.model.store.IterVariables() {
		name := strings.TrimPrefix(v.Path(), "/")
		value, ok := saved.Tensors[name]
		if !ok || !value.Shape().Equal(v.Shape()) {
			return fmt.Errorf("it does not match the model, which needs %s of shape %s", name, v.Shape())
		}
		if err := v.SetValue(value); err != nil {
			return err
		}
		delete(saved.Tensors, name)
	}
	for name := range saved.Tensors {
		// The graph need not use a tensor that the task gave, nor a random state that only served to
		// start a layer.
		mayBeUnused := l.Given.Tensors[name] != nil || isRandomState(name)
		if !mayBeUnused {
			return fmt.Errorf("it does not match the model, which has no %s", name)
		}
	}
	return nil
}
