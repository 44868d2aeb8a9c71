package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/cli/internal/show"
	"github.com/ldfpg/ldfpg/internal/engine"
	"github.com/ldfpg/ldfpg/internal/store/records"
)

const runsAreNamed = "A RUN is its ID, its --out folder, or its spec's name, " +
	"which stands for the latest run of that name."

// aboutRun completes a command whose first argument is a run.
func (a *app) aboutRun(cmd *cobra.Command) *cobra.Command {
	a.addPlaceFlags(cmd)
	cmd.Long = cmd.Short + ".\n" + runsAreNamed
	return cmd
}

func (a *app) runsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "runs",
		Short:   "List the store's runs, the latest first",
		Example: examples("ldfpg runs"),
		Args:    cobra.NoArgs,
		RunE: a.withEngine(func(ctx context.Context, e *engine.Engine, _ []string) error {
			runs, err := e.Runs(ctx)
			if err != nil {
				return err
			}
			return a.print(runs, func(out *show.Table) { out.Runs(runs) })
		}),
	}
	a.addPlaceFlags(cmd)
	return cmd
}

func (a *app) statusCommand() *cobra.Command {
	return a.aboutRun(&cobra.Command{
		Use:     "status RUN",
		Short:   "Show how far a run is",
		Example: examples("ldfpg status denoiser-scan"),
		Args:    cobra.ExactArgs(1),
		RunE: a.withEngine(func(ctx context.Context, e *engine.Engine, args []string) error {
			status, err := e.Status(ctx, args[0])
			if err != nil {
				return err
			}
			shown := show.NewStatus(status, e.Waits(ctx, status))
			return a.print(shown, shown.Text)
		}),
	})
}

func (a *app) resultsCommand() *cobra.Command {
	var asCSV, asHTML bool
	cmd := a.aboutRun(&cobra.Command{
		Use:     "results RUN",
		Short:   "Show a run's trials, ranked, also while it runs",
		Example: examples("ldfpg results denoiser-scan --csv > scan.csv"),
		Args:    cobra.ExactArgs(1),
		RunE: a.withEngine(func(ctx context.Context, e *engine.Engine, args []string) error {
			status, err := e.Status(ctx, args[0])
			switch {
			case err != nil:
				return err
			case asCSV:
				return a.write(status.CSV())
			case asHTML:
				page, err := e.SweepPage(ctx, status)
				if err != nil {
					return err
				}
				return a.write(page)
			}
			results := show.NewResults(status, nil, len(status.Trials))
			return a.print(results, results.Text)
		}),
	})
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print every parameter and metric as CSV")
	cmd.Flags().BoolVar(&asHTML, "html", false,
		"print a sweep's report: the ranking, the effect of each axis and the loss curves")
	cmd.MarkFlagsMutuallyExclusive("csv", "html")
	return cmd
}

func (a *app) write(file []byte) error {
	_, err := a.stdout.Write(file)
	return err
}

func (a *app) logsCommand() *cobra.Command {
	return a.aboutRun(&cobra.Command{
		Use:     "logs RUN [LABEL]",
		Short:   "Show what a run's stages wrote, or one step's",
		Example: examples("ldfpg logs denoiser-scan energy"),
		Args:    cobra.RangeArgs(1, 2),
		RunE: a.withEngine(func(ctx context.Context, e *engine.Engine, args []string) error {
			label := ""
			if len(args) > 1 {
				label = args[1]
			}
			logs, err := e.Logs(ctx, args[0], label)
			if err != nil {
				return err
			}
			if len(logs) == 0 {
				a.observe.Note("No stage has written anything.")
				logs = []records.Log{} // a list in JSON, and not null
			}
			return a.print(logs, func(out *show.Table) { out.Logs(logs) })
		}),
	})
}

func (a *app) cancelCommand() *cobra.Command {
	return a.aboutRun(&cobra.Command{
		Use:     "cancel RUN",
		Short:   "Stop a run; its trainings save a checkpoint",
		Example: examples("ldfpg cancel denoiser-scan"),
		Args:    cobra.ExactArgs(1),
		RunE: a.withEngine(func(ctx context.Context, e *engine.Engine, args []string) error {
			run, err := e.Cancel(ctx, args[0])
			if err != nil {
				return err
			}
			return a.print(run, func(out *show.Table) { out.Row(run.ID, run.State) })
		}),
	})
}
