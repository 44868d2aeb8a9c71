package workers

import (
	"context"
	"sync"

	"go.temporal.io/sdk/worker"
)

// slots are a worker's, and shared by all the queues that it serves.
type slots struct {
	mu          sync.Mutex
	limit, used int
	freed       chan struct{} // closed and replaced whenever a permit comes back
}

func newSlots(limit int) *slots { return &slots{limit: limit, freed: make(chan struct{})} }

// queueSlots lets one queue's poller ask for a stage only while the worker has a free slot.
//
// A permit takes no slot until a stage comes, or a long poll of an empty queue would keep the others waiting.
// So two queues can each get a stage for the last slot. The second one is handed back, as no one then polls.
type queueSlots struct {
	*slots
	issued int
}

// tuner returns the limits of one queue. Workflow tasks and local activities get the SDK's usual thousand.
func (s *slots) tuner() (worker.WorkerTuner, error) {
	usual, err := worker.NewFixedSizeTuner(worker.FixedSizeTunerOptions{})
	if err != nil {
		return nil, err
	}
	return worker.NewCompositeTuner(worker.CompositeTunerOptions{
		ActivitySlotSupplier:        &queueSlots{slots: s},
		WorkflowSlotSupplier:        usual.GetWorkflowTaskSlotSupplier(),
		LocalActivitySlotSupplier:   usual.GetLocalActivitySlotSupplier(),
		NexusSlotSupplier:           usual.GetNexusSlotSupplier(),
		SessionActivitySlotSupplier: usual.GetSessionActivitySlotSupplier(),
	})
}

// issue returns a permit, or else a channel that is closed when there may be one.
func (q *queueSlots) issue() (*worker.SlotPermit, <-chan struct{}) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.issued >= q.limit || q.used >= q.limit {
		return nil, q.freed
	}
	q.issued++
	return &worker.SlotPermit{UserData: false}, nil // UserData says whether a stage has come for it
}

// ReserveSlot implements worker.SlotSupplier.
func (q *queueSlots) ReserveSlot(ctx context.Context, _ worker.SlotReservationInfo) (*worker.SlotPermit, error) {
	for {
		permit, freed := q.issue()
		if permit != nil {
			return permit, nil
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// TryReserveSlot implements worker.SlotSupplier.
func (q *queueSlots) TryReserveSlot(worker.SlotReservationInfo) *worker.SlotPermit {
	permit, _ := q.issue()
	return permit
}

// MarkSlotUsed implements worker.SlotSupplier.
func (q *queueSlots) MarkSlotUsed(info worker.SlotMarkUsedInfo) {
	q.mu.Lock()
	defer q.mu.Unlock()
	info.Permit().UserData = true
	q.used++
}

// ReleaseSlot implements worker.SlotSupplier.
func (q *queueSlots) ReleaseSlot(info worker.SlotReleaseInfo) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.issued--
	if info.Permit().UserData == true {
		q.used--
	}
	close(q.freed)
	q.freed = make(chan struct{})
}

// MaxSlots implements worker.SlotSupplier.
func (q *queueSlots) MaxSlots() int { return q.limit }
