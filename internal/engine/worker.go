package engine

import (
	"context"
	"errors"
	"log/slog"

	"github.com/ldfpg/ldfpg/activities"
	"github.com/ldfpg/ldfpg/internal/stage"
	"github.com/ldfpg/ldfpg/workers"
)

// WorkerOptions say what a team's worker does.
type WorkerOptions struct {
	Queues []string
	// Slots is the number of stages at once.
	Slots  int
	Device DeviceInfo
	// AllowCommands lets it take steps that run what a spec says.
	AllowCommands bool
	// Listen is the address of its health and metrics endpoints. Empty means none.
	Listen string
	Log    *slog.Logger
}

// Work computes stages of anyone's runs until ctx ends. Then they save a checkpoint, and go back to their queues.
// If the user named no cluster, it serves the embedded server of the home.
func (e *Engine) Work(ctx context.Context, options WorkerOptions) (err error) {
	if err := e.store.Probe(ctx); err != nil {
		return err
	}
	working, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	cluster, leave, err := e.anyCluster(working, giveUp)
	if err != nil {
		return err
	}
	defer leave()
	folder, err := e.home.claimWorkFolder()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, folder.remove()) }()

	config := stage.Config{
		Store:         e.store,
		Steps:         e.config.Steps,
		Device:        options.Device.Name,
		CheckDevice:   options.Device.Check,
		Slots:         options.Slots,
		Work:          folder.path(),
		AllowCommands: options.AllowCommands,
		Quit:          giveUp,
	}
	err = cluster.Serve(working, workers.Team{
		Config: activities.Config{Config: config, Recorder: e.recorder()},
		Queues: options.Queues,
		Listen: options.Listen,
		Log:    options.Log,
	})
	if err != nil || ctx.Err() != nil {
		return err
	}
	return context.Cause(working) // no one told it to stop, so it gave up
}
