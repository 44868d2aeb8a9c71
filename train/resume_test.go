package train

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

// trainLine trains to some length, with a snapshot 5 updates before the end. It counts the updates made.
func trainLine(ctx context.Context, host *MemoryHost, length int) (result *Result, made int, err error) {
	task := line("offset")
	task.Snapshots = func(updates, _ int) []int { return []int{updates - 5} }
	onUpdate := host.OnStep
	defer func() { host.OnStep = onUpdate }()
	host.OnStep = func(update int) {
		made++
		if onUpdate != nil {
			onUpdate(update)
		}
	}
	result, err = Run(ctx, host, Defaults(length, 4, 0.1), task)
	return result, made, err
}

func finish(t *testing.T, host *MemoryHost, length int) (result *Result, made int) {
	t.Helper()
	result, made, err := trainLine(t.Context(), host, length)
	OK(t, err)
	return result, made
}

func interrupt(t *testing.T, host *MemoryHost, length, at int) {
	t.Helper()
	_, _, err := trainLine(cancelAt(t, host, at), host, length)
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
	if diff := cmp.Diff(want.Curve, got.Curve); diff != "" {
		t.Errorf("curve (-want +got):\n%s", diff)
	}
	Equal(t, "weights", encoded(t, got.Weights), encoded(t, want.Weights))
	Equal(t, "snapshots", len(got.Snapshots), len(want.Snapshots))
}

// withoutOrigin rewrites the host's checkpoint as one that does not say where its training began.
func withoutOrigin(t *testing.T, host *MemoryHost) {
	saved := Must(Decode(host.Checkpoint))(t)
	var note map[string]any
	OK(t, saved.Note(stateNote, &note))
	delete(note, "origin")
	OK(t, saved.SetNote(stateNote, note))
	host.Checkpoint = encoded(t, saved)
}

func TestALookTrainsItsShareOfTheUpdatesThatRemain(t *testing.T) {
	const inherited, length = 100, 140
	grandparent := finished(t, 60)
	parent := continuing(grandparent)
	finish(t, parent, inherited)
	whole, _ := finish(t, continuing(parent), length)

	host := continuing(parent)
	for _, look := range []struct {
		share              float64
		interruptedAt, end int
	}{
		{share: 0.25, interruptedAt: 103, end: 110},
		{share: 0.5, interruptedAt: 117, end: 120},
	} {
		direct := continuing(parent)
		direct.Undone = 1 - look.share
		want, made := finish(t, direct, length)
		Equal(t, "updates of a look from the start", made, look.end-inherited)
		Equal(t, "the end of its curve", lastOf(want.Curve).Step, look.end)
		Equal(t, "the end that it reports", direct.Total, look.end)

		host.Undone = direct.Undone
		interrupt(t, host, length, look.interruptedAt)
		got, made := finish(t, host, length)
		Equal(t, "updates after resuming", made, look.end-look.interruptedAt)
		sameResult(t, got, want)
	}
	host.Undone = 0
	got, made := finish(t, host, length)
	Equal(t, "updates after the last look", made, 20)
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

	got, made := finish(t, host, 40)
	Equal(t, "updates after resuming", made, 15)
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
	got, made := finish(t, host, 40)
	Equal(t, "updates after resuming", made, 13)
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
			_, made, err := trainLine(t.Context(), host, 40)
			Refused(t, err, "snapshot of step 35")
			Equal(t, name+": a lost checkpoint", step.IsLostCheckpoint(err), true)
			Equal(t, name+": updates made", made, 0)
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
	// Each of these trainings continues the one before.
	for _, next := range []struct{ length, made, snapshots int }{
		{length: 20, made: 0, snapshots: 0},
		{length: 40, made: 20, snapshots: 1},
		{length: 40, made: 0, snapshots: 0},
		{length: 40, made: 0, snapshots: 0},
	} {
		host := continuing(parent)
		result, made := finish(t, host, next.length)
		Equal(t, "updates made", made, next.made)
		Equal(t, "snapshots", len(result.Snapshots), next.snapshots)
		Equal(t, "it has a checkpoint of its own", slices.Contains(host.Saved, next.length), true)
		Equal(t, "its last checkpoint", lastOf(host.Saved), next.length)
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
