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

const stateNote = "training"

// saver decides when to save, by the clock and by what the last save cost.
type saver struct {
	*loop
	next time.Time
}

const soonestCheckpoint = 2 * time.Second

func newSaver(l *loop) *saver {
	s := &saver{loop: l}
	s.wait(0)
	return s
}

func (s *saver) wait(cost time.Duration) {
	pace := cadence.Cadence{Shortest: soonestCheckpoint, LongestSeconds: s.CheckpointSeconds}
	s.next = time.Now().Add(pace.Wait(cost))
}

func (s *saver) due() bool { return time.Now().After(s.next) }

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
	s.wait(time.Since(start))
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
	inherited := l.inheritedBy(parent, l.Steps)
	switch {
	case inherited:
		l.Length = l.Steps
		l.Origin = &origin{InitFrom: parent, Inherited: l.Step}
		l.unsaved = true
	case parent == "" && l.Origin == nil:
		l.Origin = &origin{}
	}
	_, err = l.recallSnapshots(ctx)
	if inherited && errors.As(err, new(lostCheckpoint)) { // the parent's snapshots stay with the parent
		l.Kept = nil
		return nil
	}
	return err
}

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

type mismatch struct{ error }

func (mismatch) Permanent() bool { return true }

// restore builds the model, and takes the saved values only if they are exactly the model's.
func (l *loop) restore(saved *Weights) error {
	inputs, err := l.inputs(0)
	if err != nil {
		return err
	}
	var inputShapes []shapes.Shape
	for _, t := range inputs {
		inputShapes = append(inputShapes, t.Shape())
	}
	if err := exceptions.TryCatch[error](func() { must(l.learn.exec.Compile(inputShapes...)) }); err != nil {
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
		// A random state that the graph does not use only served to start a layer.
		if l.Given.Tensors[name] == nil && !isRandomState(name) {
			return fmt.Errorf("it does not match the model, which has no %s", name)
		}
	}
	return nil
}
