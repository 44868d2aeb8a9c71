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
	for i, update := range l.Kept {
		data, err := l.host.Recall(ctx, update)
		if err != nil {
			return nil, fmt.Errorf("reading the snapshot of step %d: %w", update, err)
		}
		if data == nil {
			return nil, lostCheckpoint{fmt.Errorf("the snapshot of step %d is gone", update)}
		}
		snapshots[i], err = Decode(data)
		if err != nil {
			return nil, lostCheckpoint{fmt.Errorf("the snapshot of step %d cannot be read: %w", update, err)}
		}
	}
	return snapshots, nil
}
