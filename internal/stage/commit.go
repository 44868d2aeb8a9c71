package stage

import (
	"context"
	"time"

	"github.com/ldfpg/ldfpg/internal/event"
	"github.com/ldfpg/ldfpg/internal/store/artifacts"
	"github.com/ldfpg/ldfpg/internal/version"
	"github.com/ldfpg/ldfpg/step"
)

// commit stores what the step wrote as the stage's artifact.
func (a *attempt) commit(ctx context.Context, job *step.Job) error {
	manifest := a.newManifest()
	metrics, err := metricsOf(job, a.warn)
	if err != nil {
		return err
	}
	manifest.Metrics = metrics
	if err := a.ownLastCheckpoint(ctx); err != nil {
		return err
	}
	if _, err := a.store.Artifacts.Commit(ctx, manifest, job.Out); err != nil {
		return err
	}
	a.emit(event.Event{Kind: event.Finished})
	a.saveLastLog(ctx)
	if !a.resumption.usesCheckpoints.Load() {
		return nil
	}
	// The last checkpoint stays, for a longer look or an init_from to go on from.
	return a.store.Checkpoints.Drop(ctx, a.place.Address, 1)
}

func (a *attempt) newManifest() artifacts.Manifest {
	manifest := artifacts.Manifest{
		Address:  a.place.Address,
		Key:      a.stage.StoreKey,
		Step:     a.stage.Step,
		Version:  a.stage.Version,
		Inputs:   map[string]string{},
		Device:   a.Device(),
		Finished: time.Now().UTC(),
		Seconds:  a.worked().Seconds(),
		Program:  version.Program(),
	}
	if a.isLook() {
		manifest.Share = a.Share()
	}
	for name, input := range a.place.Inputs {
		manifest.Inputs[name] = input.Address
	}
	// Artifacts are shared, so they name the user's files without saying where those were.
	manifest.Params = a.stage.Encode(func(file step.File) any {
		file.Path = ""
		manifest.Sources = append(manifest.Sources, file)
		return file
	})
	return manifest
}
