package artifacts

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/cache"
	"github.com/ldfpg/ldfpg/internal/store/digest"
	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/objects"
	"github.com/ldfpg/ldfpg/step"
)

// Inputs has copies of the user's files, for workers that do not share the user's file system.
type Inputs struct {
	objects *objects.Store
	fetcher fetcher
}

// NewInputs returns the user's files among a store's objects. The cache is as for New.
func NewInputs(all *objects.Store, downloads *cache.Cache) *Inputs {
	return &Inputs{objects: all, fetcher: fetcher{objects: all, cache: downloads}}
}

func inputFolder(file step.File) string { return layout.Inputs + "/" + file.SHA256 }

// inputName keeps the name's ending, by which steps know a format. A key must be UTF-8.
func inputName(file step.File) string { return strings.ToValidUTF8(path.Base(file.Name), "_") }

func inputKey(file step.File) string { return inputFolder(file) + "/" + inputName(file) }

// Send stores one of the user's files, unless the store has it.
func (in *Inputs) Send(ctx context.Context, file step.File) error {
	listed, err := in.objects.List(ctx, inputFolder(file))
	if err != nil {
		return err
	}
	key := inputKey(file)
	if slices.ContainsFunc(listed, func(object bucket.Object) bool { return object.Key == key }) {
		return nil
	}
	content, err := os.Open(file.Path)
	if err != nil {
		return step.BadInput("%w; put the file back, or run the spec anew", err)
	}
	defer content.Close()
	info, err := content.Stat()
	if err != nil {
		return err
	}
	uploadErr := in.objects.Put(ctx, key, content, info.Size())
	// A file that changes can make the upload fail, and then the change is the error to report.
	if err := CheckUnchanged(file); err != nil {
		return errors.Join(err, in.objects.Delete(ctx, key))
	}
	return uploadErr
}

// Fetch is the inverse of Send. It returns the file with the path of its local copy.
// It deletes a damaged copy from the store, so that the next submission sends a new one.
func (in *Inputs) Fetch(ctx context.Context, file step.File) (step.File, Local, error) {
	key := inputKey(file)
	if err := bucket.CheckKey(key); err != nil {
		return file, Local{}, err
	}
	stored := File{Name: inputName(file), SHA256: file.SHA256}
	local, err := in.fetcher.fetch(ctx, inputFolder(file), []File{stored})
	if objects.IsDamaged(err) {
		damage := step.Permanent(fmt.Errorf("%w; submit the run again", err))
		return file, Local{}, errors.Join(damage, in.objects.Delete(ctx, key))
	}
	if err != nil {
		return file, Local{}, err
	}
	file.Path = filepath.Join(local.Dir, stored.Name)
	return file, local, nil
}

// CheckUnchanged makes sure that one of the user's files is still what was planned with.
func CheckUnchanged(file step.File) error {
	sum, _, err := digest.OfFile(file.Path)
	if err != nil || sum != file.SHA256 {
		return step.BadInput("%s changed after the run was planned; "+
			"run the command again, on a copy if a simulation is still writing to it", file.Path)
	}
	return nil
}
