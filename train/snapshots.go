package train

import (
	"context"
	"fmt"
)

// lostCheckpoint tells the worker to drop the training's checkpoints, and to start it anew.
type lostCheckpoint struct{ error }

func (e lostCheckpoint) Unwrap() error      { return e.error }
func (lostCheckpoint) LostCheckpoint() bool { return true }

func (l *loop) keepSnapshot(ctx context.Context) error {
	weights, err := l.trained()
	if err != nil {
		return err
	}
	data, err := weights.Encode()
	if err != nil {
		return err
	}
	l.Kept = append(l.Kept, l.Step)
	return l.host.Keep(context.WithoutCancel(ctx), l.Step, data)
}

func (l *loop) recallSnapshots(ctx context.Context) ([]*Weights, error) {
	snapshots := make([]*Weights, len(l.Kept))
	for i, step := range l.Kept {
		data, err := l.host.Recall(ctx, step)
		if err != nil {
			return nil, fmt.Errorf("reading the snapshot of step %d: %w", step, err)
		}
		if data == nil {
			return nil, lostCheckpoint{fmt.Errorf("the snapshot of step %d is gone", step)}
		}
		snapshots[i], err = Decode(data)
		if err != nil {
			return nil, lostCheckpoint{fmt.Errorf("the snapshot of step %d cannot be read: %w", step, err)}
		}
	}
	return snapshots, nil
}
