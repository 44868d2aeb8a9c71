package train

import (
	"context"
	"errors"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

// trainLine runs a training of some length, with a snapshot 5 steps before its end, and counts the steps taken.
func trainLine(ctx context.Context, host *MemoryHost, length int) (result *Result, taken int, err error) {
	task := line("offset")
	task.Snapshots = func(steps, _ int) []int { return []int{steps - 5} }
	onStep := host.OnStep
	defer func() { host.OnStep = onStep }()
	host.OnStep = func(step int) {
		taken++
		if onStep != nil {
			onStep(step)
		}
	}
	result, err = Run(ctx, host, Defaults(length, 4, 0.1), task)
	return result, taken, err
}

func finish(t *testing.T, host *MemoryHost, length int) (result *Result, taken int) {
	t.Helper()
	result, taken, err := trainLine(t.Context(), host, length)
	OK(t, err)
	return result, taken
}

func interrupt(t *testing.T, host *MemoryHost, length, at int) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	host.OnStep = func(step int) {
		if step == at {
			cancel()
		}
	}
	_, _, err := trainLine(ctx, host, length)
	host.OnStep = nil
	Equal(t, "interrupted", errors.Is(err, context.Canceled), true)
}

// continuing returns the host of a new stage whose init_from has finished on another host.
func continuing(parent *MemoryHost) *MemoryHost {
	return &MemoryHost{Checkpoint: parent.Checkpoint, Parent: "after " + parent.Parent}
}

func finished(t *testing.T, length int) *MemoryHost {
	host := &MemoryHost{}
	finish(t, host, length)
	return host
}

func sameResult(t *testing.T, got, want *Result) {
	t.Helper()
	Equal(t, "curve", got.Curve, want.Curve)
	Equal(t, "weights", Must(got.Weights.Encode())(t), Must(want.Weights.Encode())(t))
	Equal(t, "snapshots", len(got.Snapshots), len(want.Snapshots))
}

// withoutOrigin rewrites the host's checkpoint as one that does not say where its training began.
func withoutOrigin(t *testing.T, host *MemoryHost) {
	saved := Must(Decode(host.Checkpoint))(t)
	var note map[string]any
	OK(t, saved.Note(stateNote, &note))
	delete(note, "origin")
	OK(t, saved.SetNote(stateNote, note))
	host.Checkpoint = Must(saved.Encode())(t)
}

func TestALookTrainsItsShareOfTheStepsThatRemain(t *testing.T) {
	grandparent := finished(t, 60)
	parent := continuing(grandparent)
	finish(t, parent, 100)
	whole, _ := finish(t, continuing(parent), 140)

	host := continuing(parent)
	for _, look := range []struct {
		share     float64
		stop, end int
	}{{0.25, 103, 110}, {0.5, 117, 120}} {
		direct := continuing(parent)
		direct.Undone = 1 - look.share
		want, taken := finish(t, direct, 140)
		Equal(t, "steps of a look from the start", taken, look.end-100)
		Equal(t, "the end of its curve", want.Curve[len(want.Curve)-1].Step, look.end)
		Equal(t, "the end that it reports", direct.Total, look.end)

		host.Undone = direct.Undone
		interrupt(t, host, 140, look.stop)
		got, taken := finish(t, host, 140)
		Equal(t, "steps after resuming", taken, look.end-look.stop)
		sameResult(t, got, want)
	}
	host.Undone = 0
	got, taken := finish(t, host, 140)
	Equal(t, "steps after the last look", taken, 20)
	sameResult(t, got, whole)
}

func TestALookRefusesALaterCheckpoint(t *testing.T) {
	for _, host := range []*MemoryHost{{}, continuing(finished(t, 20))} {
		interrupt(t, host, 40, 31)
		host.Undone = 0.5
		_, _, err := trainLine(t.Context(), host, 40)
		Refused(t, err, "step 31", "early look")
		Equal(t, "permanent", step.IsPermanent(err), true)
	}
}

func TestACheckpointThatDoesNotSayWhereItBeganResumes(t *testing.T) {
	parent := finished(t, 20)
	whole, _ := finish(t, continuing(parent), 40)
	host := continuing(parent)
	interrupt(t, host, 40, 23)
	withoutOrigin(t, host)
	interrupt(t, host, 40, 25)

	look := *host
	look.Undone = 0.25
	_, _, err := trainLine(t.Context(), &look, 40)
	Equal(t, "a look cannot find its share, and starts anew", step.IsLostCheckpoint(err), true)

	got, taken := finish(t, host, 40)
	Equal(t, "steps after resuming", taken, 15)
	sameResult(t, got, whole)
	withoutOrigin(t, host)
	got, _ = finish(t, host, 40)
	sameResult(t, got, whole)
}

func TestWithoutInitFromALookNeedsNoOrigin(t *testing.T) {
	want, _ := finish(t, &MemoryHost{Undone: 0.5}, 40)
	host := &MemoryHost{Undone: 0.5}
	interrupt(t, host, 40, 7)
	withoutOrigin(t, host)
	got, taken := finish(t, host, 40)
	Equal(t, "steps after resuming", taken, 13)
	sameResult(t, got, want)
}

func TestLostSnapshotsAreFoundBeforeAnyTraining(t *testing.T) {
	unfinished := &MemoryHost{}
	interrupt(t, unfinished, 40, 37)
	continued := continuing(finished(t, 20))
	finish(t, continued, 40)
	hosts := map[string]*MemoryHost{"unfinished": unfinished, "finished": finished(t, 40), "continued": continued}
	for name, host := range hosts {
		for _, kept := range []map[int][]byte{nil, {35: []byte("damaged")}} {
			host.Kept = kept
			_, taken, err := trainLine(t.Context(), host, 40)
			Refused(t, err, "snapshot of step 35")
			Equal(t, name+": a lost checkpoint", step.IsLostCheckpoint(err), true)
			Equal(t, name+": steps taken", taken, 0)
		}
	}
}

type unreachableSnapshots struct{ *MemoryHost }

func (unreachableSnapshots) Recall(context.Context, int) ([]byte, error) {
	return nil, errors.New("the store is down")
}

func TestAStoreThatIsDownLosesNoCheckpoint(t *testing.T) {
	_, err := Run(t.Context(), unreachableSnapshots{finished(t, 40)}, Defaults(40, 4, 0.1), line("offset"))
	Refused(t, err, "the store is down")
	Equal(t, "a lost checkpoint", step.IsLostCheckpoint(err), false)
	Equal(t, "permanent", step.IsPermanent(err), false)
}

func TestTheSnapshotsOfInitFromAreNeverMissed(t *testing.T) {
	parent := finished(t, 20)
	withoutOrigin(t, parent)
	for _, next := range []struct{ length, taken, snapshots int }{{20, 0, 0}, {40, 20, 1}, {40, 0, 0}, {40, 0, 0}} {
		host := continuing(parent)
		result, taken := finish(t, host, next.length)
		Equal(t, "steps taken", taken, next.taken)
		Equal(t, "snapshots", len(result.Snapshots), next.snapshots)
		Equal(t, "its own checkpoint", host.Saved[max(0, len(host.Saved)-1):], []int{next.length})
		again, _ := finish(t, host, next.length)
		sameResult(t, again, result)
		parent = host
	}
}

func TestAJobNamesItsInitFrom(t *testing.T) {
	job := &step.Job{Inputs: map[string]step.Artifact{"init_from": {Address: "parent"}}}
	Equal(t, "the parent", parentOf(job), "parent")
	Equal(t, "no parent", parentOf(&step.Job{}), "")
}
