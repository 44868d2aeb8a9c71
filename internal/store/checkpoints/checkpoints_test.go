package checkpoints_test

import (
	"bytes"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/bucket/buckettest"
	"github.com/ldfpg/ldfpg/internal/store/checkpoints"
	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/storetest"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

var address = storetest.At("x")

func TestTheHighestWholeCheckpointIsResumed(t *testing.T) {
	highestIsResumed(t, storetest.InFolder(t))
}

func TestInteropTheHighestWholeCheckpointIsResumed(t *testing.T) {
	storetest.OnEachServer(t, highestIsResumed)
}

// checkpointAt returns a checkpoint whose time and size follow from its training step.
func checkpointAt(update int) checkpoints.Checkpoint {
	return checkpoints.Checkpoint{
		Update: update,
		Worked: time.Duration(update) * time.Second,
		Data:   bytes.Repeat([]byte{1}, update),
	}
}

func highestIsResumed(t *testing.T, s *store.Store) {
	ctx := t.Context()
	for _, update := range []int{9, 10, 200, 8} { // The last is from a stale attempt.
		OK(t, s.Checkpoints.Save(ctx, address, checkpointAt(update)))
	}
	loaded := Must(s.Checkpoints.Load(ctx, address))(t)
	storetest.Same(t, "the checkpoint", loaded, checkpointAt(200))
	Equal(t, "the highest", Must(s.Checkpoints.HighestUpdate(ctx, address))(t), 200)
	kept := buckettest.Keys(t, s.Bucket(), layout.Checkpoints)
	Equal(t, "checkpoints kept", len(kept), 2)

	buckettest.Put(t, s.Bucket(), kept[1], "damaged")
	want := checkpointAt(10)
	want.Damaged = 1
	loaded = Must(s.Checkpoints.Load(ctx, address))(t)
	storetest.Same(t, "the checkpoint after damage", loaded, want)
	buckettest.CheckKeys(t, s.Bucket(), layout.Checkpoints, kept[0])
}

func TestAnEarlierCheckpointNeverPassesForTheFinalOne(t *testing.T) {
	s := storetest.InFolder(t)
	storetest.SaveCheckpoint(t, s, "x", 0)
	storetest.SaveCheckpoint(t, s, "x", 1)
	keys := buckettest.Keys(t, s.Bucket(), layout.Checkpoints)
	buckettest.Put(t, s.Bucket(), keys[1], "rotten")

	_, err := s.Checkpoints.Final(t.Context(), address)
	Equal(t, "it is damaged", errors.Is(err, bucket.ErrDamaged), true)
}

func TestShorterLooksAreFoundTheLongestFirst(t *testing.T) {
	s := storetest.InFolder(t)
	storetest.SaveCheckpoint(t, s, "x", 1)
	short := checkpoints.Look{Address: storetest.At("short"), Share: 0.125}
	middle := checkpoints.Look{Address: storetest.At("middle"), Share: 0.25}
	long := checkpoints.Look{Address: storetest.At("long"), Share: 0.5}
	for _, look := range []checkpoints.Look{short, middle, long} {
		OK(t, s.Checkpoints.NoteLook(t.Context(), address, look))
	}
	looks := Must(s.Checkpoints.LooksBefore(t.Context(), address, long.Share))(t)
	storetest.Same(t, "the looks", looks, []checkpoints.Look{middle, short})
}

func TestWhatIsKeptIsRecalledByItsNumber(t *testing.T) {
	s := storetest.InFolder(t)
	OK(t, s.Checkpoints.Keep(t.Context(), address, 1, []byte("one")))
	OK(t, s.Checkpoints.Keep(t.Context(), address, 10, []byte("ten")))
	for number, want := range map[int][]byte{1: []byte("one"), 10: []byte("ten"), 2: nil} {
		recalled := Must(s.Checkpoints.Recall(t.Context(), address, number))(t)
		storetest.Same(t, fmt.Sprint("number ", number), recalled, want)
	}
}

func TestInteropACheckpointThatIsCutShortIsDownloadedAgain(t *testing.T) {
	faults := NewFaults(t, MinIO(t))
	s := storetest.InS3(t, faults.Address, store.Options{})
	OK(t, s.Checkpoints.Save(t.Context(), address, checkpointAt(1000)))
	faults.Cuts.Store(4)
	loaded := Must(s.Checkpoints.Load(t.Context(), address))(t)
	storetest.Same(t, "the checkpoint", loaded, checkpointAt(1000))
	Equal(t, "cuts left", faults.Cuts.Load(), 0)
}
