package testkit

import "context"

// MemoryHost is a training's surroundings, with its checkpoints in memory.
type MemoryHost struct {
	Checkpoint []byte
	Saved      []int // the step of each checkpoint
	Kept       map[int][]byte
	Undone     float64 // the share of the training to leave
	Parent     string  // names the training that this one continues
	Total      int     // the last step, as the training reports it
	OnStep     func(step int)
}

// Device implements train.Host.
func (*MemoryHost) Device() string { return Device() }

// Share implements train.Host.
func (h *MemoryHost) Share() float64 { return 1 - h.Undone }

// InitFrom is that of a step.Job.
func (h *MemoryHost) InitFrom() string { return h.Parent }

// LoadCheckpoint implements train.Host.
func (h *MemoryHost) LoadCheckpoint(context.Context) ([]byte, error) { return h.Checkpoint, nil }

// SaveCheckpoint implements train.Host.
func (h *MemoryHost) SaveCheckpoint(ctx context.Context, step int, data []byte) error {
	h.Checkpoint, h.Saved = data, append(h.Saved, step)
	return ctx.Err()
}

// Keep implements train.Host.
func (h *MemoryHost) Keep(_ context.Context, number int, data []byte) error {
	if h.Kept == nil {
		h.Kept = map[int][]byte{}
	}
	h.Kept[number] = data
	return nil
}

// Recall implements train.Host.
func (h *MemoryHost) Recall(_ context.Context, number int) ([]byte, error) {
	return h.Kept[number], nil
}

// Training implements train.Host.
func (h *MemoryHost) Training(step, total int, _ float64) {
	h.Total = total
	if h.OnStep != nil {
		h.OnStep(step)
	}
}
