package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/workers"
)

// watched is a run that a command looks at. Looking starts no server, and so revives nothing.
type watched struct {
	store.Run
	store     *store.Store
	cluster   *workers.Cluster // nil unless the user named one and the run is a cluster's
	plan      *plan.Plan
	condition workers.Condition
}

const runsAreNamed = "A RUN is its ID, its --out folder, or its spec's name, which stands for the latest run of that name."

// withRun makes a command that takes a run.
func (a *app) withRun(cmd *cobra.Command, act func(ctx context.Context, w *watched, args []string) error) *cobra.Command {
	a.addFlags(cmd)
	cmd.Long = cmd.Short + ".\n" + runsAreNamed
	if cmd.Args == nil {
		cmd.Args = cobra.ExactArgs(1)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		ctx, w := cmd.Context(), &watched{}
		if w.store, err = a.openStore(); err != nil {
			return err
		}
		if w.Run, w.plan, err = a.loadRun(ctx, w.store, args[0]); err != nil {
			return err
		}
		var closer func()
		w.cluster, closer = a.clusterOf(ctx, w.Run)
		defer closer()
		w.condition = a.assess(ctx, w.store, w.Run, w.cluster)
		w.State = w.condition.State
		return act(ctx, w, args[1:])
	}
	return cmd
}

func (w *watched) status(ctx context.Context) (plan.Status, error) {
	return w.plan.In(w.store).Status(ctx, w.ID, w.State == store.Running)
}

// clusterOf connects to the user's cluster if one of some runs may be under way there. Otherwise it returns nil.
func (a *app) clusterOf(ctx context.Context, runs ...store.Run) (*workers.Cluster, func()) {
	if !slices.ContainsFunc(runs, func(r store.Run) bool { return r.Cluster != "" && r.State == store.Running }) {
		return nil, func() {}
	}
	cluster, closer, err := a.dial(ctx)
	if err != nil {
		a.warn(err.Error())
		return nil, func() {}
	}
	return cluster, closer
}

func (a *app) assess(ctx context.Context, s *store.Store, run store.Run, cluster *workers.Cluster) workers.Condition {
	c := workers.Assess(ctx, s, run, cluster)
	if cluster == nil && a.temporal.Named() && run.Cluster != "" && c.State == store.Running {
		c.Trouble = "its cluster does not answer; check Temporal, the network and the keys"
	}
	return c
}

// shownState tells a run that is held up from one that is at work.
func shownState(state, trouble string) string {
	if trouble != "" {
		return "stalled"
	}
	return state
}

type listedRun struct {
	store.Run
	Trouble string `json:"trouble,omitempty"`
}

func (a *app) runsCommand() *cobra.Command {
	cmd := a.withStore(&cobra.Command{
		Use: "runs", Short: "List the store's runs, the latest first", Example: "  ldfpg runs", Args: cobra.NoArgs,
	}, func(ctx context.Context, s *store.Store, _ []string) error {
		runs, err := s.Runs(ctx)
		if err != nil {
			return err
		}
		cluster, closer := a.clusterOf(ctx, runs...)
		defer closer()
		listed := make([]listedRun, len(runs))
		if err := parallel.Waiting(ctx, len(runs), func(i int) error {
			c := a.assess(ctx, s, runs[i], cluster)
			listed[i] = listedRun{runs[i], c.Trouble}
			listed[i].State = c.State
			return nil
		}); err != nil {
			return err
		}
		return a.print(listed, func(out *table) { a.listRuns(out, listed) })
	})
	a.addFlags(cmd)
	return cmd
}

func (a *app) listRuns(out *table, runs []listedRun) {
	out.row("run", "state", "submitted", "from", "name", "protein", "folder")
	for _, r := range runs {
		out.row(r.ID, shownState(r.State, r.Trouble), r.Submitted.Local().Format(time.DateTime), r.Machine, r.Name,
			nearby(r.Subject), nearby(r.Out))
	}
	for _, r := range runs {
		if r.Trouble != "" {
			out.row(r.ID + ": " + r.Trouble)
		} else if r.State == store.Running && r.Cluster != "" && !a.temporal.Named() {
			out.row(r.ID + ": this is its last recorded state; set TEMPORAL_ADDRESS to ask " + r.Cluster)
		}
	}
}

// nearby shortens a path that lies in the working folder.
func nearby(path string) string {
	if path == "" {
		return "-"
	}
	here, err := os.Getwd()
	if err != nil {
		return path
	}
	if relative, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

type statusResult struct {
	store.Run
	Trials   map[string]int      `json:"trials"`
	Stages   map[string]int      `json:"stages"`
	Running  []store.Progress    `json:"running"`
	Failed   []plan.StageOutcome `json:"failed"`
	Unserved []string            `json:"unserved_queues,omitempty"`
	// Trouble is what holds the whole run up, and HandedBack has the stages that some worker could not compute.
	Trouble    string           `json:"trouble,omitempty"`
	HandedBack []store.Progress `json:"handed_back,omitempty"`
}

func (a *app) statusCommand() *cobra.Command {
	return a.withRun(&cobra.Command{
		Use: "status RUN", Short: "Show how far a run is", Example: "  ldfpg status denoiser-scan",
	}, func(ctx context.Context, w *watched, _ []string) error {
		status, err := w.status(ctx)
		if err != nil {
			return err
		}
		r := statusResult{
			Run: w.Run, Trials: map[string]int{}, Stages: map[string]int{}, Failed: []plan.StageOutcome{},
			Running: append([]store.Progress{}, status.Running...), Trouble: w.condition.Trouble, HandedBack: status.HandedBack,
		}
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
	out.row("state", shownState(r.State, r.Trouble))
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
	var waits []string
	for _, p := range r.HandedBack {
		waits = append(waits, p.Name+": "+p.Trouble)
	}
	for _, queue := range r.Unserved {
		waits = append(waits, workers.Unserved(queue))
	}
	if r.Trouble != "" && !slices.Contains(waits, r.Trouble) {
		waits = append(waits, r.Trouble)
	}
	for _, wait := range waits {
		out.row("waiting", wait)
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
	case w.Cluster != "" && w.State == store.Running:
		return errNeedsCluster(w.Run)
	case !known && w.condition.IsDriven():
		return step.BadInput("%s belongs to the home %s on %s; cancel it there", w.ID, printable(w.Home), printable(w.Machine))
	default:
		err = local.Cancel(ctx)
	}
	if w.State = store.Cancelled; err != nil {
		return err
	}
	return w.store.EndRun(ctx, w.ID, w.State)
}
