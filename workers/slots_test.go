package workers

import (
	"testing"

	"go.temporal.io/sdk/worker"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

type permitInfo struct {
	worker.SlotReleaseInfo
	permit *worker.SlotPermit
}

func (p permitInfo) Permit() *worker.SlotPermit { return p.permit }

func TestQueuesPollSideBySideAndShareTheirSlots(t *testing.T) {
	shared := newSlots(1)
	cpu := &queueSlots{slots: shared}
	gpu := &queueSlots{slots: shared}
	working := permitInfo{permit: cpu.TryReserveSlot(nil)}
	polling := permitInfo{permit: gpu.TryReserveSlot(nil)}
	Equal(t, "both queues poll", working.permit != nil && polling.permit != nil, true)
	Equal(t, "a second poll of one queue", cpu.TryReserveSlot(nil), nil)
	cpu.MarkSlotUsed(working)
	gpu.ReleaseSlot(polling)
	Equal(t, "a poll while the slot is taken", gpu.TryReserveSlot(nil), nil)
	cpu.ReleaseSlot(working)
	Must(gpu.ReserveSlot(t.Context(), nil))(t)
}
