package activities

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
)

func describe(m *store.Manifest, dir string) step.Artifact {
	return step.Artifact{
		Dir: dir, Step: m.Step, Params: m.Params, Metrics: m.Metrics, Device: m.Device, Seconds: m.Seconds,
		Address: m.Address, Needs: m.Inputs, Sources: m.Sources, Version: m.Version, Program: m.Program,
	}
}

// fetchInputs gives the job its inputs. Unless the step promises only to read them, they are copies in a folder
// of its own: no file mode would keep root, or a program that replaces files, from changing the store.
func (a *attempt) fetchInputs(ctx context.Context, job *step.Job, copies string) error {
	job.Inputs = map[string]step.Artifact{}
	var addresses []string
	for i, name := range slices.Sorted(maps.Keys(a.place.Inputs)) {
		m := a.place.Inputs[name]
		dir, err := a.fetchInput(ctx, m, filepath.Join(copies, strconv.Itoa(i)))
		if err != nil {
			return err
		}
		job.Inputs[name] = describe(m, dir)
		addresses = append(addresses, m.Address)
	}
	lineage, err := a.Store.Lineage(ctx, addresses...)
	for _, m := range lineage {
		job.Lineage = append(job.Lineage, describe(m, ""))
	}
	return err
}

func (a *attempt) fetchInput(ctx context.Context, m *store.Manifest, copyDir string) (dir string, err error) {
	local, err := a.Store.Fetch(ctx, m)
	if errors.Is(err, store.ErrDamaged) {
		return "", errors.Join(fmt.Errorf("%w: %w", errInputGone, err), a.Store.Forget(ctx, m.Address))
	}
	if err != nil {
		return "", err
	}
	if a.def.ReadsInPlace {
		a.fetched = append(a.fetched, local)
		return local.Dir, nil
	}
	defer local.Close()
	if err := os.MkdirAll(copyDir, 0o777); err != nil {
		return "", err
	}
	err = parallel.For(ctx, len(m.Files), func(i int) error {
		name := filepath.FromSlash(m.Files[i].Name)
		return copyFile(filepath.Join(local.Dir, name), filepath.Join(copyDir, name))
	})
	if errors.Is(err, os.ErrNotExist) {
		return "", errInputGone
	}
	return copyDir, err
}

// localParams returns the parameters with paths that this machine can read. A run's owner reads the user's
// files where they are.
func (a *attempt) localParams(ctx context.Context, copies string) (params []byte, err error) {
	params = a.stage.Encode(func(f step.File) any {
		if !a.ownsRun() && err == nil {
			f, err = a.fetchFile(ctx, f, copies)
		}
		return f
	})
	return params, err
}

func (a *attempt) fetchFile(ctx context.Context, f step.File, copies string) (step.File, error) {
	f, local, err := a.Store.FetchInput(ctx, f)
	a.fetched = append(a.fetched, local)
	if err != nil || a.def.ReadsInPlace {
		return f, err
	}
	stored := f.Path
	f.Path = filepath.Join(copies, f.SHA256, filepath.Base(stored))
	return f, copyFile(stored, f.Path)
}

// checkInputs makes sure that the key still describes what the step read.
func (a *attempt) checkInputs(ctx context.Context, failed bool) error {
	if a.ownsRun() {
		files := a.stage.UserFiles()
		if err := parallel.For(ctx, len(files), func(i int) error { return store.CheckUnchanged(files[i]) }); err != nil {
			return err
		}
	}
	if !failed || !a.def.ReadsInPlace {
		return nil
	}
	for _, m := range a.place.Inputs {
		still, err := a.Store.Lookup(ctx, m.Address)
		replaced := err == nil && (still == nil || still.Attempt != m.Attempt)
		if replaced || errors.Is(err, store.ErrDamaged) {
			return errInputGone
		}
	}
	return nil
}
