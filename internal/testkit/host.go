package testkit

import "context"

// MemoryHost is a train.Host that keeps its checkpoints in memory.
type MemoryHost struct {
	// Checkpoint is the last one that was saved.
	Checkpoint []byte
	// Saved lists the training step of each checkpoint.
	Saved []int
	// Kept holds what Keep was given, by number.
	Kept map[int][]byte
	// Undone is the part of the training to leave out, so that the zero value trains to the end.
	Undone float64
	// Parent names the training that this one continues.
	Parent string
	// Total is the training's length, as the training reports it.
	Total int
	// OnStep, if set, is called after each training step.
	OnStep func(update int)
}

// Device implements train.Host.
func (*MemoryHost) Device() string { return Device() }

// Share implements train.Host.
func (h *MemoryHost) Share() float64 { return 1 - h.Undone }

// InitFrom returns Parent, as the method of a step.Job would.
func (h *MemoryHost) InitFrom() string { return h.Parent }

// LoadCheckpoint implements train.Host.
func (h *MemoryHost) LoadCheckpoint(context.Context) ([]byte, error) { return h.Checkpoint, nil }

// SaveCheckpoint implements train.Host.
func (h *MemoryHost) SaveCheckpoint(ctx context.Context, update int, data []byte) error {
	h.Checkpoint = data
	h.Saved = append(h.Saved, update)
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
func (h *MemoryHost) Training(update, total int, _ float64) {
	h.Total = total
	if h.OnStep != nil {
		h.OnStep(update)
	}
}
