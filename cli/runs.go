package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/pipelines"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/workers"
)

// watched is a run that a command looks at. Looking starts no server, and so revives nothing.
type watched struct {
	store.Run
	store   *store.Store
	cluster *workers.Cluster // nil unless the user named one and the run is a cluster's
	plan    *plan.Plan
}

// withRun makes a command that takes a run.
func (a *app) withRun(cmd *cobra.Command, act func(ctx context.Context, w *watched, args []string) error) *cobra.Command {
	a.addFlags(cmd)
	if cmd.Args == nil {
		cmd.Args = cobra.ExactArgs(1)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		ctx, w := cmd.Context(), &watched{}
		if w.store, err = a.openStore(); err != nil {
			return err
		}
		if w.Run, w.plan, err = loadRun(ctx, w.store, args[0]); err != nil {
			return err
		}
		if w.Cluster != "" && w.State == store.Running {
			cluster, closer, err := a.dial(ctx)
			if err != nil {
				a.warn(err.Error())
			} else {
				defer closer()
				w.cluster = cluster
			}
		}
		w.State = workers.State(ctx, w.Run, w.cluster)
		return act(ctx, w, args[1:])
	}
	return cmd
}

// loadRun explains the mistake of giving a spec's file for its run.
func loadRun(ctx context.Context, s *store.Store, name string) (store.Run, *plan.Plan, error) {
	run, p, err := plan.LoadRun(ctx, s, name)
	if err != nil && strings.HasSuffix(name, ".yaml") {
		if given, unread := spec.Load(name, pipelines.Recipes); unread == nil {
			err = step.BadInput("%s is a spec's file; give the name of its runs, which is %s", name, given.Name)
		}
	}
	return run, p, err
}

func (w *watched) status(ctx context.Context) (plan.Status, error) {
	return w.plan.In(w.store).Status(ctx, w.ID, w.State == store.Running)
}

func (a *app) runsCommand() *cobra.Command {
	cmd := a.withStore(&cobra.Command{
		Use: "runs", Short: "List the store's runs, the latest first", Example: "  ldfpg runs", Args: cobra.NoArgs,
	}, func(ctx context.Context, s *store.Store, _ []string) error {
		runs, err := s.Runs(ctx)
		if err != nil {
			return err
		}
		for i := range runs {
			runs[i].State = workers.State(ctx, runs[i], nil)
		}
		return a.print(append([]store.Run{}, runs...), func(out *table) {
			out.row("run", "state", "submitted", "from", "name")
			for _, r := range runs {
				out.row(r.ID, r.State, r.Submitted.Local().Format(time.DateTime), r.Machine, r.Name)
			}
		})
	})
	a.addStoreFlags(cmd)
	return cmd
}

type statusResult struct {
	store.Run
	Trials   map[string]int      `json:"trials"`
	Stages   map[string]int      `json:"stages"`
	Running  []store.Progress    `json:"running"`
	Failed   []plan.StageOutcome `json:"failed"`
	Unserved []string            `json:"unserved_queues,omitempty"`
}

func (a *app) statusCommand() *cobra.Command {
	return a.withRun(&cobra.Command{
		Use: "status RUN", Short: "Show how far a run is; RUN is its ID or its spec's name", Example: "  ldfpg status denoiser-scan",
	}, func(ctx context.Context, w *watched, _ []string) error {
		status, err := w.status(ctx)
		if err != nil {
			return err
		}
		r := statusResult{w.Run, map[string]int{}, map[string]int{}, append([]store.Progress{}, status.Running...), []plan.StageOutcome{}, nil}
		for _, t := range status.Trials {
			r.Trials[t.State]++
		}
		for _, stage := range status.Stages() {
			if r.Stages[stage.State]++; stage.State == store.Failed {
				r.Failed = append(r.Failed, stage)
			}
		}
		if w.State == store.Running && w.cluster != nil {
			r.Unserved = unserved(ctx, w.cluster, status)
		} else if w.State == store.Running && w.Cluster == "" {
			r.Unserved = slices.DeleteFunc(status.WaitingQueues(), func(queue string) bool { return !plan.ForeignQueue(queue) })
		}
		return a.print(r, r.text)
	})
}

func counts(byState map[string]int) string {
	var parts []string
	for _, state := range []string{store.Done, store.Stopped, store.Running, store.Pending, store.Failed, plan.Skipped} {
		if byState[state] > 0 {
			parts = append(parts, fmt.Sprint(byState[state], " ", state))
		}
	}
	return strings.Join(parts, ", ")
}

func (r statusResult) text(out *table) {
	out.row("run", r.ID)
	out.row("state", r.State)
	out.row("trials", counts(r.Trials))
	out.row("stages", counts(r.Stages))
	for _, p := range r.Running {
		text := p.Name + " on " + p.Machine
		if p.Total > 0 {
			text += fmt.Sprintf(": %.0f/%d%s", p.Done, p.Total, lossText(p.Loss))
		}
		out.row("running", text)
	}
	for _, stage := range r.Failed {
		out.row("failed", stage.Stage.Name+": "+stage.Error)
	}
	for _, queue := range r.Unserved {
		out.row("waiting", unservedText(queue))
	}
	if r.State != store.Running && r.State != store.Done {
		out.row("next", "ldfpg resume "+r.ID)
	}
}

func (a *app) resultsCommand() *cobra.Command {
	var asCSV, asHTML bool
	cmd := a.withRun(&cobra.Command{
		Use: "results RUN", Short: "Show a run's trials, ranked, also while it runs", Example: "  ldfpg results denoiser-scan --csv > scan.csv",
	}, func(ctx context.Context, w *watched, _ []string) error {
		status, err := w.status(ctx)
		if err != nil {
			return err
		}
		result := newRunResult(w.Run, w.plan, status.Results, nil)
		if asHTML {
			return result.printHTML(ctx, w.store, a.stdout)
		}
		if result.rows = 0; asCSV {
			return result.csv(a.stdout)
		}
		return a.print(result, result.text)
	})
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print every parameter and metric as CSV")
	cmd.Flags().BoolVar(&asHTML, "html", false, "print a sweep's report: the ranking, the effect of each axis and the loss curves")
	cmd.MarkFlagsMutuallyExclusive("csv", "html")
	return cmd
}

func (a *app) logsCommand() *cobra.Command {
	return a.withRun(&cobra.Command{
		Use: "logs RUN [LABEL]", Short: "Show what a run's stages wrote, or one step's", Example: "  ldfpg logs denoiser-scan energy", Args: cobra.RangeArgs(1, 2),
	}, func(ctx context.Context, w *watched, labels []string) error {
		for _, label := range labels {
			if err := checkLabel(w.Run, w.plan, label); err != nil {
				return err
			}
		}
		logs, err := w.store.Logs(ctx, w.ID)
		if err != nil {
			return err
		}
		logs = slices.DeleteFunc(logs, func(l store.Log) bool { return len(labels) > 0 && !strings.HasPrefix(l.Name+" ", labels[0]+" ") })
		if len(logs) == 0 {
			fmt.Fprintln(a.stderr, "No stage has written anything.")
		}
		return a.print(append([]store.Log{}, logs...), func(out *table) { writeLogs(out, logs) })
	})
}

func checkLabel(run store.Run, p *plan.Plan, label string) error {
	if p.Template(label) == nil {
		return step.BadInput("%s has no step %q; %s", run.ID, label, spec.Suggest(label, p.Labels()))
	}
	return nil
}

func writeLogs(out io.Writer, logs []store.Log) {
	for _, l := range logs {
		fmt.Fprintln(out, printable(fmt.Sprintf("== %s on %s, %s", l.Name, l.Machine, l.Started.Local().Format(time.DateTime))))
		for line := range strings.Lines(l.Text) {
			fmt.Fprintln(out, printable(strings.TrimRight(line, "\r\n")))
		}
	}
}

func (a *app) cancelCommand() *cobra.Command {
	return a.withRun(&cobra.Command{
		Use: "cancel RUN", Short: "Stop a run; its trainings save a checkpoint", Example: "  ldfpg cancel denoiser-scan",
	}, func(ctx context.Context, w *watched, _ []string) (err error) {
		if w.State == store.Running || w.State == store.Interrupted {
			if err := w.cancel(ctx); err != nil {
				return err
			}
		}
		return a.print(w.Run, func(out *table) { out.row(w.ID, w.State) })
	})
}

func (w *watched) cancel(ctx context.Context) (err error) {
	local := workers.Local{Run: w.Run}
	switch _, known := local.Alive(); {
	case w.cluster != nil:
		err = w.cluster.Cancel(ctx, w.ID)
	case w.Cluster != "":
		return errNeedsCluster(w.Run)
	case !known && w.State == store.Running:
		return step.BadInput("%s belongs to the home %s on %s; cancel it there", w.ID, printable(w.Home), printable(w.Machine))
	default:
		err = local.Cancel(ctx)
	}
	if w.State = store.Cancelled; err != nil {
		return err
	}
	return w.store.EndRun(ctx, w.ID, w.State)
}
