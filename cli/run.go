package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/cli/internal/show"
	"github.com/ldfpg/ldfpg/internal/device"
	"github.com/ldfpg/ldfpg/internal/engine"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/pipelines"
	"github.com/ldfpg/ldfpg/step"
)

// runFlags are those of every command that computes a run.
type runFlags struct {
	sets    []string
	out     string
	force   bool
	slots   int
	device  string
	detach  bool
	silence time.Duration
}

// addRunFlags leaves out --set, which a stored run cannot take.
func (a *app) addRunFlags(cmd *cobra.Command, f *runFlags, defaultOut string) {
	a.addPlaceFlags(cmd)
	addDeviceFlag(cmd, &f.device)
	flags := cmd.Flags()
	flags.StringVar(&f.out, "out", defaultOut, "`folder` for the results; of a sweep, its best trial's")
	flags.BoolVar(&f.force, "force", false,
		"replace files in that folder that ldfpg did not write, or that were changed since")
	flags.IntVar(&f.slots, "slots", 0, fmt.Sprintf(
		"stages at once, which share the cores (default: one for each core and at least 2; %d on a cluster)",
		engine.TeamSlots))
	flags.BoolVar(&f.detach, "detach", false, "start the run, print its ID, and return")
	flags.DurationVar(&f.silence, "worker-timeout", engine.UsualSilence,
		"how long a team's worker may go unheard before its stage goes to another")
}

func (a *app) runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run SPEC",
		Short: "Run a YAML spec or scan, computing only what the store lacks",
		Example: examples(
			"ldfpg run spec.yaml --out results",
			"ldfpg run scan.yaml --set '*.train_steps=200' --slots 4 --detach",
		),
		Args: cobra.ExactArgs(1),
		RunE: a.withEngine(func(ctx context.Context, e *engine.Engine, args []string) error {
			s, err := spec.Load(args[0], pipelines.Recipes)
			if err != nil {
				return err
			}
			return a.submit(ctx, e, s, &f)
		}),
	}
	a.addRunFlags(cmd, &f, "")
	addSetFlag(cmd, &f.sets)
	return cmd
}

func (a *app) submit(ctx context.Context, e *engine.Engine, s *spec.Spec, f *runFlags) error {
	options, err := a.runOptions(e, f)
	if err != nil {
		return err
	}
	return a.printResult(e.Submit(ctx, engine.Source{Spec: s, Sets: f.sets}, options))
}

func (a *app) resumeCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:     "resume RUN",
		Short:   "Go on with a run, trying its failed stages again; or follow one that is under way",
		Example: examples("ldfpg resume denoiser-scan"),
		Args:    cobra.ExactArgs(1),
		RunE: a.withEngine(func(ctx context.Context, e *engine.Engine, args []string) error {
			options, err := a.runOptions(e, &f)
			if err != nil {
				return err
			}
			return a.printResult(e.Resume(ctx, args[0], options))
		}),
	}
	a.addRunFlags(cmd, &f, "")
	return cmd
}

func (a *app) runOptions(e *engine.Engine, f *runFlags) (engine.Options, error) {
	if f.slots < 0 || f.silence < 2*time.Second {
		return engine.Options{}, step.BadInput("--slots must be at least 1, and --worker-timeout at least 2s")
	}
	deviceName, err := a.deviceOfRun(f.device)
	if err != nil {
		return engine.Options{}, err
	}
	ownerArgs := func(run string) []string {
		return []string{
			"resume", run,
			"--home", e.Home(),
			"--store", e.StoreLocation(),
			"--device", deviceName,
			"--s3-endpoint", a.places.s3Endpoint,
			fmt.Sprint("--instance-role=", a.places.instanceRole),
			fmt.Sprint("--cache-gib=", a.places.cacheGiB),
			fmt.Sprint("--force=", f.force),
		}
	}
	return engine.Options{
		Out:       f.out,
		Force:     f.force,
		Slots:     f.slots,
		Device:    engineDevice(deviceName),
		Silence:   f.silence,
		Detach:    f.detach,
		OwnerArgs: ownerArgs,
	}, nil
}

// deviceOfRun does not look for a GPU here if a cluster's workers are to compute. There, cuda and xla only send
// the trainings to the queue of the GPUs.
func (a *app) deviceOfRun(choice string) (string, error) {
	isLeftToWorkers := choice == device.Auto || device.Accelerated(choice)
	if a.engineConfig().NamesCluster() && isLeftToWorkers {
		return choice, nil
	}
	return a.resolveDevice(choice)
}

// printResult also prints the result of a run in which some trials failed.
func (a *app) printResult(result *engine.Result, failure error) error {
	if result == nil {
		return failure
	}
	if result.IsDetached {
		run := result.Run
		return a.print(map[string]string{"id": run.ID, "state": run.State}, func(out *show.Table) { out.Row(run.ID) })
	}
	const shownTrials = 20
	results := show.NewResults(&result.Status, result.Files, shownTrials)
	return errors.Join(failure, a.print(results, results.Text))
}
