package execstep

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/ldfpg/ldfpg/internal/cadence"
	"github.com/ldfpg/ldfpg/step"
)

const (
	// clockTick is the longest that a file system may give two changes the same time.
	clockTick = 2 * time.Second
	// soonestCheckpoint is the shortest wait between two saves of the folder.
	soonestCheckpoint = 250 * time.Millisecond
)

type digest = [sha256.Size]byte

// checkpointFolder keeps a folder and the stage's checkpoint alike.
type checkpointFolder struct {
	job    *step.Job
	dir    string
	number int    // of the last checkpoint
	stored digest // of its archive

	// seen is a listing of the folder with the stored content, and seenSince is when it first looked so.
	seen      listing
	seenSince time.Time
	// settled means that it has looked so for over a clockTick, and any change will show in a listing.
	settled bool
	warned  bool // of what is left out
}

// restore makes the folder, with what the last checkpoint holds.
func (c *checkpointFolder) restore(ctx context.Context) error {
	data, err := c.job.LoadCheckpoint(ctx)
	if err != nil {
		return err
	}
	if err := os.Mkdir(c.dir, 0o777); err != nil {
		return err
	}
	if data != nil {
		c.number, err = extractCheckpoint(data, c.dir)
		if err != nil {
			return err
		}
	}
	restored, err := list(c.dir)
	if err != nil {
		return err
	}
	c.stored, err = c.digestOf(restored)
	return err
}

// digestOf returns the digest of the folder's archive, without holding that in memory.
func (c *checkpointFolder) digestOf(l listing) (digest, error) {
	hash := sha256.New()
	if err := pack(hash, c.dir, l); err != nil {
		return digest{}, err
	}
	return digest(hash.Sum(nil)), nil
}

// keepSaving saves changes at the usual cadence, and a last time when stop is called.
func (c *checkpointFolder) keepSaving(ctx context.Context, longestSeconds float64) (stop func() error) {
	pace := cadence.Cadence{Shortest: soonestCheckpoint, LongestSeconds: longestSeconds}
	stopping := make(chan struct{})
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		c.saveUntil(ctx, pace, stopping)
	}()
	return func() error {
		close(stopping)
		<-stopped
		// A write through a memory map may not show in a listing, so the last save reads every file.
		c.settled = false
		return c.save(ctx)
	}
}

func (c *checkpointFolder) saveUntil(ctx context.Context, pace cadence.Cadence, stopping <-chan struct{}) {
	var cost time.Duration
	for {
		select {
		case <-stopping:
			return
		case <-time.After(pace.Wait(cost)):
		}
		start := time.Now()
		err := c.save(ctx)
		// A missing file is no fault, since the command may rename files as they are read.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			c.job.Log.Warn("the checkpoint folder was not stored: " + err.Error())
		}
		cost = time.Since(start)
	}
}

// save stores the folder if it has changed, unless it changes again while it is read.
func (c *checkpointFolder) save(ctx context.Context) error {
	before, err := list(c.dir)
	if err != nil {
		return err
	}
	c.warnOfLeftOut(before)
	looksSame := before.same(c.seen)
	if looksSame && c.settled {
		return nil
	}
	started := time.Now()
	archive, readErr := c.readIfChanged(before, looksSame)
	after, err := list(c.dir)
	if err != nil {
		return err
	}
	if !after.same(before) {
		return nil // a change may also have made the read fail, so that error does not count
	}
	if readErr != nil {
		return readErr
	}
	if archive != nil {
		if err := c.store(ctx, archive); err != nil {
			return err
		}
	}
	if !looksSame {
		c.seen = before
		c.seenSince = started
	}
	c.settled = started.Sub(c.seenSince) > clockTick
	return nil
}

func (c *checkpointFolder) warnOfLeftOut(l listing) {
	if len(l.leftOut) == 0 || c.warned {
		return
	}
	c.warned = true
	const warning = "%q in $LDFPG_CHECKPOINT is a socket, a pipe or a device, and is not stored"
	c.job.Log.Warn(fmt.Sprintf(warning, l.leftOut[0]))
}

// readIfChanged returns the folder's archive, or nil if that is the stored one.
func (c *checkpointFolder) readIfChanged(l listing, likelySame bool) ([]byte, error) {
	if likelySame { // a digest alone takes no memory
		current, err := c.digestOf(l)
		if err != nil {
			return nil, err
		}
		if current == c.stored {
			return nil, nil
		}
	}
	const bytesPerEntry = 2048 // its headers and padding
	room := int(l.bytes) + bytesPerEntry*(1+len(l.entries))
	archive := bytes.NewBuffer(make([]byte, 0, room))
	if err := pack(archive, c.dir, l); err != nil {
		return nil, err
	}
	if sha256.Sum256(archive.Bytes()) == c.stored {
		return nil, nil
	}
	return archive.Bytes(), nil
}

func (c *checkpointFolder) store(ctx context.Context, archive []byte) error {
	number := c.number + 1
	data, err := encodeCheckpoint(number, archive)
	if err != nil {
		return err
	}
	// The end of ctx is a reason to save, not to give up saving.
	if err := c.job.SaveCheckpoint(context.WithoutCancel(ctx), number, data); err != nil {
		return err
	}
	c.number = number
	c.stored = sha256.Sum256(archive)
	return nil
}
