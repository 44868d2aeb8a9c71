package checkpoints

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"time"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/digest"
	"github.com/ldfpg/ldfpg/internal/store/internal/objects"
)

// checkpointName holds the training step, the milliseconds worked, and the digest. The first puts
// listings in order, and the last makes a checkpoint one object that checks itself. A stale attempt
// can only add older ones, and never replaces a newer.
const checkpointName = "%012d-%d-%64s.safetensors"

// seriesLength is how many checkpoints stay, so that there is one to go back to.
const seriesLength = 2

// series is the checkpoints in one folder.
type series struct {
	objects *objects.Store
	folder  string
}

// entry is what its name says of a checkpoint that has not been read.
type entry struct {
	key          string
	update       int
	milliseconds int64
	digest       string
}

// list returns the checkpoints, the highest last.
func (s series) list(ctx context.Context) ([]entry, error) {
	listed, err := s.objects.ListOwn(ctx, s.folder)
	if err != nil {
		return nil, err
	}
	var entries []entry
	for _, object := range listed {
		e := entry{key: object.Key}
		_, err := fmt.Sscanf(path.Base(e.key), checkpointName, &e.update, &e.milliseconds, &e.digest)
		if err != nil {
			continue // It is the note of a look.
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func (s series) highest(ctx context.Context) (highest entry, found bool, err error) {
	entries, err := s.list(ctx)
	if err != nil || len(entries) == 0 {
		return entry{}, false, err
	}
	return entries[len(entries)-1], true, nil
}

func (s series) save(ctx context.Context, c Checkpoint) error {
	name := fmt.Sprintf(checkpointName, c.Update, c.Worked.Milliseconds(), digest.Of(c.Data))
	if err := bucket.Write(ctx, s.objects, s.folder+"/"+name, c.Data); err != nil {
		return err
	}
	return s.prune(ctx, seriesLength)
}

// prune deletes all checkpoints but the highest few.
func (s series) prune(ctx context.Context, keep int) error {
	entries, err := s.list(ctx)
	if err != nil {
		return err
	}
	surplus := max(0, len(entries)-keep)
	for _, e := range entries[:surplus] {
		if err := s.objects.Delete(ctx, e.key); err != nil {
			return err
		}
	}
	return nil
}

func (s series) read(ctx context.Context, e entry) (Checkpoint, error) {
	var data bytes.Buffer
	err := s.objects.Download(ctx, e.key, e.digest, func() (io.Writer, error) {
		data.Reset()
		return &data, nil
	})
	if err != nil {
		return Checkpoint{}, err
	}
	worked := time.Duration(e.milliseconds) * time.Millisecond
	return Checkpoint{Update: e.update, Worked: worked, Data: data.Bytes()}, nil
}

// load returns the highest whole checkpoint. It deletes the damaged ones on its way, as they would
// crowd out the good ones that are saved next.
func (s series) load(ctx context.Context) (Checkpoint, error) {
	entries, err := s.list(ctx)
	if err != nil {
		return Checkpoint{}, err
	}
	damaged := 0
	for _, e := range slices.Backward(entries) {
		checkpoint, err := s.read(ctx, e)
		if !objects.IsDamaged(err) {
			checkpoint.Damaged = damaged
			return checkpoint, err
		}
		if err := s.objects.Delete(ctx, e.key); err != nil {
			return Checkpoint{}, err
		}
		damaged++
	}
	return Checkpoint{Damaged: damaged}, nil
}
