package execstep

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/nlpodyssey/safetensors"

	"github.com/ldfpg/ldfpg/step"
)

// maxCheckpoint limits the checkpoint folder, which passes through memory.
const maxCheckpoint = 2 << 30

// checkpointFolder stores a folder as a checkpoint: a safetensors file with a tensor of bytes for each file.
// Each tensor starts with one spare byte, as the format's library cannot hold an empty one.
type checkpointFolder struct {
	job    *step.Job
	dir    string
	number int               // of the last checkpoint
	stored map[string]string // the listing that it holds
}

// listing returns each file's size and time.
func (c *checkpointFolder) listing() (map[string]string, error) {
	files, total := map[string]string{}, int64(0)
	err := fs.WalkDir(os.DirFS(c.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			files[name], total = fmt.Sprint(info.Size(), info.ModTime().UnixNano()), total+info.Size()
		}
		return err
	})
	if total > maxCheckpoint {
		err = step.Permanent(fmt.Errorf("$LDFPG_CHECKPOINT holds more than the limit of %d GiB; keep less there", maxCheckpoint>>30))
	}
	return files, err
}

func (c *checkpointFolder) restore(ctx context.Context) error {
	data, err := c.job.LoadCheckpoint(ctx)
	if err := errors.Join(err, os.Mkdir(c.dir, 0o777)); err != nil || data == nil {
		return err
	}
	start, header, err := safetensors.ReadMetadata(data)
	if err == nil {
		c.number, err = strconv.Atoi(header.Metadata()["number"])
	}
	if err != nil {
		return step.Permanent(fmt.Errorf("the checkpoint is not a command's: %w", err))
	}
	for name, info := range header.Tensors() {
		content := data[8+start:][info.DataOffsets[0]:info.DataOffsets[1]]
		if name = name[min(1, len(name)):]; !filepath.IsLocal(name) || len(content) == 0 {
			return step.Permanent(fmt.Errorf("the checkpoint names the file %q outside its folder", name))
		}
		path := filepath.Join(c.dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, content[1:], 0o666)); err != nil {
			return err
		}
	}
	c.stored, err = c.listing()
	return err
}

// save stores the folder if it has changed, unless it changes again while it is read.
func (c *checkpointFolder) save(ctx context.Context) error {
	before, err := c.listing()
	if err != nil || maps.Equal(before, c.stored) {
		return err
	}
	files := map[string]safetensors.TensorView{}
	for name := range before {
		content, err := os.ReadFile(filepath.Join(c.dir, name))
		if err == nil {
			files["/"+name], err = safetensors.NewTensorView(safetensors.U8, []uint64{uint64(1 + len(content))}, append([]byte{0}, content...))
		}
		if err != nil {
			return err
		}
	}
	if after, err := c.listing(); err != nil || !maps.Equal(before, after) {
		return err
	}
	data, err := safetensors.Serialize(files, map[string]string{"ldfpg_format": "1", "number": strconv.Itoa(c.number + 1)})
	if err == nil {
		err = c.job.SaveCheckpoint(context.WithoutCancel(ctx), c.number+1, data)
	}
	if err == nil {
		c.number, c.stored = c.number+1, before
	}
	return err
}

// keepSaving saves changes as often as costs about 1% of the time, and a last time when stop is called.
func (c *checkpointFolder) keepSaving(ctx context.Context, longest float64) (stop func() error) {
	done, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for cost := 0.0; ; {
			select {
			case <-done:
				return
			case <-time.After(time.Duration(min(longest, max(0.25, 100*cost)) * float64(time.Second))):
			}
			start := time.Now()
			if err := c.save(ctx); err != nil && !errors.Is(err, fs.ErrNotExist) { // the command may rename files as they are read
				c.job.Log.Warn("the checkpoint folder was not stored: " + err.Error())
			}
			cost = time.Since(start).Seconds()
		}
	}()
	return func() error {
		close(done)
		<-stopped
		return c.save(ctx)
	}
}
