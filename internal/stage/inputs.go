package stage

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/ldfpg/ldfpg/internal/disk"
	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/internal/store/artifacts"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/step"
)

// describe returns an artifact as a step sees it.
func describe(m *artifacts.Manifest, dir string) step.Artifact {
	return step.Artifact{
		Dir:     dir,
		Step:    m.Step,
		Params:  m.Params,
		Metrics: m.Metrics,
		Device:  m.Device,
		Seconds: m.Seconds,
		Address: m.Address,
		Needs:   m.Inputs,
		Sources: m.Sources,
		Version: m.Version,
		Program: m.Program,
	}
}

// fetchInputs gives the job its inputs and their lineage.
//
// Unless the step promises only to read them, the inputs are copies in a folder of its own. No file mode would
// keep root, or a program that replaces files, from changing the store.
func (a *attempt) fetchInputs(ctx context.Context, job *step.Job, copies string) error {
	job.Inputs = map[string]step.Artifact{}
	var addresses []string
	for i, name := range slices.Sorted(maps.Keys(a.place.Inputs)) {
		input := a.place.Inputs[name]
		dir, err := a.fetchInput(ctx, input, filepath.Join(copies, strconv.Itoa(i)))
		if err != nil {
			return err
		}
		job.Inputs[name] = describe(input, dir)
		addresses = append(addresses, input.Address)
	}
	lineage, err := a.store.Artifacts.Lineage(ctx, addresses...)
	if err != nil {
		return err
	}
	for _, ancestor := range lineage {
		job.Lineage = append(job.Lineage, describe(ancestor, ""))
	}
	return nil
}

// fetchInput returns the folder in which the step finds an input's files.
func (a *attempt) fetchInput(ctx context.Context, input *artifacts.Manifest, copyDir string) (string, error) {
	local, err := a.store.Artifacts.Fetch(ctx, input)
	if errors.Is(err, bucket.ErrDamaged) {
		gone := fmt.Errorf("%w: %w", errInputGone, err)
		return "", errors.Join(gone, a.store.Artifacts.Forget(ctx, input.Address))
	}
	if err != nil {
		return "", err
	}
	if a.step.ReadsInPlace {
		a.fetched = append(a.fetched, local)
		return local.Dir, nil
	}
	defer local.Close()
	if err := os.MkdirAll(copyDir, 0o777); err != nil {
		return "", err
	}
	err = parallel.For(ctx, len(input.Files), func(i int) error {
		name := filepath.FromSlash(input.Files[i].Name)
		return disk.CopyFile(filepath.Join(local.Dir, name), filepath.Join(copyDir, name))
	})
	if errors.Is(err, os.ErrNotExist) {
		return "", errInputGone
	}
	return copyDir, err
}

// closeInputs lets the cache drop what the step has read.
func (a *attempt) closeInputs() {
	for _, local := range a.fetched {
		_ = local.Close() // the cache is trimmed again at its next use
	}
	a.fetched = nil
}

// localParams returns the parameters with paths that this machine can read. The owner of a local run reads the
// user's files where they are, and any other worker fetches them from the store.
func (a *attempt) localParams(ctx context.Context, copies string) ([]byte, error) {
	var err error
	params := a.stage.Encode(func(file step.File) any {
		if !a.worker.OwnsRun() && err == nil {
			file, err = a.fetchUserFile(ctx, file, copies)
		}
		return file
	})
	return params, err
}

func (a *attempt) fetchUserFile(ctx context.Context, file step.File, copies string) (step.File, error) {
	file, local, err := a.store.Inputs.Fetch(ctx, file)
	a.fetched = append(a.fetched, local)
	if err != nil || a.step.ReadsInPlace {
		return file, err
	}
	stored := file.Path
	file.Path = filepath.Join(copies, file.SHA256, filepath.Base(stored))
	return file, disk.CopyFile(stored, file.Path)
}

// checkUserFiles makes sure that the key still describes the user's files that the step has read in place.
func (a *attempt) checkUserFiles(ctx context.Context) error {
	if !a.worker.OwnsRun() {
		return nil
	}
	files := a.stage.UserFiles()
	return parallel.For(ctx, len(files), func(i int) error { return artifacts.CheckUnchanged(files[i]) })
}

// lostAnInput reports whether an artifact that the step read in place has since been deleted, damaged or replaced.
func (a *attempt) lostAnInput(ctx context.Context) bool {
	if !a.step.ReadsInPlace {
		return false
	}
	for _, input := range a.place.Inputs {
		now, err := a.store.Artifacts.Lookup(ctx, input.Address)
		if errors.Is(err, bucket.ErrDamaged) {
			return true
		}
		isSame := now != nil && now.Attempt == input.Attempt
		if err == nil && !isSame {
			return true
		}
	}
	return false
}
