package execstep

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/nlpodyssey/safetensors"

	"github.com/ldfpg/ldfpg/internal/cadence"
	"github.com/ldfpg/ldfpg/step"
)

const (
	// archiveTensor holds the folder. Its name is no file's, so a release that knows only format 1 refuses it.
	archiveTensor = "."
	// clockTick is the longest that a file system may give two changes the same time.
	clockTick = 2 * time.Second
	// soonestCheckpoint is the shortest wait between two saves of the folder.
	soonestCheckpoint = 250 * time.Millisecond
)

// checkpointFolder stores a folder as a checkpoint: a safetensors file with one tensor, the bytes of a tar archive.
type checkpointFolder struct {
	job    *step.Job
	dir    string
	number int               // of the last checkpoint
	stored [sha256.Size]byte // the digest of its archive

	seen    listing // when the folder last had the stored content
	since   time.Time
	settled bool // it has looked the same for so long that any change will show in a listing
	warned  bool
}

func (c *checkpointFolder) restore(ctx context.Context) error {
	data, err := c.job.LoadCheckpoint(ctx)
	if err != nil {
		return err
	}
	if err := os.Mkdir(c.dir, 0o777); err != nil {
		return err
	}
	if data != nil {
		if err := c.fill(data); err != nil {
			return err
		}
	}
	restored, err := list(c.dir)
	if err != nil {
		return err
	}
	c.stored, err = c.digest(restored)
	return err
}

func (c *checkpointFolder) fill(data []byte) error {
	start, header, err := safetensors.ReadMetadata(data)
	if err != nil {
		return notACommands(err)
	}
	c.number, err = strconv.Atoi(header.Metadata()["number"])
	if err != nil {
		return notACommands(err)
	}
	tensors := map[string][]byte{}
	for name, info := range header.Tensors() {
		tensors[name] = data[8+start:][info.DataOffsets[0]:info.DataOffsets[1]]
	}
	switch format := header.Metadata()["ldfpg_format"]; format {
	case "1":
		return c.fillFromFiles(tensors)
	case "2":
		return unpack(bytes.NewReader(tensors[archiveTensor]), c.dir)
	default:
		return step.Permanent(fmt.Errorf("the checkpoint has the unknown format %q; upgrade ldfpg", format))
	}
}

// fillFromFiles reads format 1, which has a tensor for each plain file: named /PATH, and with one spare byte first.
func (c *checkpointFolder) fillFromFiles(tensors map[string][]byte) error {
	for name, content := range tensors {
		name = name[min(1, len(name)):]
		if !filepath.IsLocal(name) || len(content) == 0 {
			return outsideFolder(name)
		}
		path := filepath.Join(c.dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, content[1:], 0o666); err != nil {
			return err
		}
	}
	return nil
}

func (c *checkpointFolder) digest(l listing) ([sha256.Size]byte, error) {
	hash := sha256.New()
	err := pack(hash, c.dir, l)
	return [sha256.Size]byte(hash.Sum(nil)), err
}

// save stores the folder if it has changed, unless it changes again while it is read.
// The last save reads every file, as a write through a memory map may not show in a listing.
func (c *checkpointFolder) save(ctx context.Context, last bool) error {
	before, err := list(c.dir)
	if err != nil {
		return err
	}
	if len(before.leftOut) > 0 && !c.warned {
		c.warned = true
		const warning = "%q in $LDFPG_CHECKPOINT is a socket, a pipe or a device, and is not stored"
		c.job.Log.Warn(fmt.Sprintf(warning, before.leftOut[0]))
	}
	looksSame := before.same(c.seen)
	if looksSame && c.settled && !last {
		return nil
	}
	started := time.Now()
	archive, err := c.readIfChanged(before, looksSame)
	after, listErr := list(c.dir)
	if listErr != nil || !after.same(before) { // which also explains a failed read
		return listErr
	}
	if err != nil {
		return err
	}
	if err := c.store(ctx, archive); err != nil {
		return err
	}
	if !looksSame {
		c.seen = before
		c.since = started
	}
	c.settled = started.Sub(c.since) > clockTick
	return nil
}

// readIfChanged returns the folder's archive, or nil if that is the stored one.
func (c *checkpointFolder) readIfChanged(l listing, likelySame bool) ([]byte, error) {
	if likelySame { // a digest takes no memory
		digest, err := c.digest(l)
		if err != nil || digest == c.stored {
			return nil, err
		}
	}
	const perEntry = 2048 // its headers and padding
	archive := bytes.NewBuffer(make([]byte, 0, int(l.bytes)+perEntry*(1+len(l.entries))))
	err := pack(archive, c.dir, l)
	if err != nil || sha256.Sum256(archive.Bytes()) == c.stored {
		return nil, err
	}
	return archive.Bytes(), nil
}

func (c *checkpointFolder) store(ctx context.Context, archive []byte) error {
	if archive == nil {
		return nil
	}
	tensor, err := safetensors.NewTensorView(safetensors.U8, []uint64{uint64(len(archive))}, archive)
	if err != nil {
		return err
	}
	number := c.number + 1
	metadata := map[string]string{"ldfpg_format": "2", "number": strconv.Itoa(number)}
	data, err := safetensors.Serialize(map[string]safetensors.TensorView{archiveTensor: tensor}, metadata)
	if err != nil {
		return err
	}
	if err := c.job.SaveCheckpoint(context.WithoutCancel(ctx), number, data); err != nil {
		return err
	}
	c.number = number
	c.stored = sha256.Sum256(archive)
	return nil
}

// keepSaving saves changes as often as costs about 1% of the time, and a last time when stop is called.
func (c *checkpointFolder) keepSaving(ctx context.Context, longest float64) (stop func() error) {
	pace := cadence.Cadence{Shortest: soonestCheckpoint, LongestSeconds: longest}
	done := make(chan struct{})
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		var cost time.Duration
		for {
			select {
			case <-done:
				return
			case <-time.After(pace.Wait(cost)):
			}
			start := time.Now()
			err := c.save(ctx, false)
			if err != nil && !errors.Is(err, fs.ErrNotExist) { // the command may rename files as they are read
				c.job.Log.Warn("the checkpoint folder was not stored: " + err.Error())
			}
			cost = time.Since(start)
		}
	}()
	return func() error {
		close(done)
		<-stopped
		return c.save(ctx, true)
	}
}
