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
	cpu, gpu := &queueSlots{slots: shared}, &queueSlots{slots: shared}
	working, polling := permitInfo{permit: cpu.TryReserveSlot(nil)}, permitInfo{permit: gpu.TryReserveSlot(nil)}
	Equal(t, "both poll, each once", []bool{working.permit != nil, polling.permit != nil, cpu.TryReserveSlot(nil) != nil}, []bool{true, true, false})
	cpu.MarkSlotUsed(working)
	gpu.ReleaseSlot(polling)
	Equal(t, "a poll while the slot is taken", gpu.TryReserveSlot(nil), nil)
	cpu.ReleaseSlot(working)
	Must(gpu.ReserveSlot(t.Context(), nil))(t)
}
