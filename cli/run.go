package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/internal/device"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/pipelines"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/workers"
)

type runOptions struct {
	sets    []string
	out     string
	slots   int
	device  string
	detach  bool
	force   bool
	silence time.Duration
}

const clusterSlots = 64

func (a *app) addExecutionFlags(cmd *cobra.Command, o *runOptions, defaultOut string) {
	a.addFlags(cmd)
	addDeviceFlag(cmd, &o.device)
	cmd.Flags().StringVar(&o.out, "out", defaultOut, "`folder` for the results; of a sweep, its best trial's")
	cmd.Flags().BoolVar(&o.force, "force", false, "replace files in that folder that ldfpg did not write, or that were changed since")
	cmd.Flags().IntVar(&o.slots, "slots", 0, fmt.Sprintf("stages at once, which share the cores (default: one for each core and at least 2; %d on a cluster)", clusterSlots))
	cmd.Flags().BoolVar(&o.detach, "detach", false, "start the run, print its ID, and return")
	cmd.Flags().DurationVar(&o.silence, "worker-timeout", workers.UsualSilence, "how long a team's worker may go unheard before its stage goes to another")
}

func (a *app) addRunFlags(cmd *cobra.Command, o *runOptions, defaultOut string) {
	a.addExecutionFlags(cmd, o, defaultOut)
	addSetFlag(cmd, &o.sets)
}

func (a *app) runCommand() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:     "run SPEC",
		Short:   "Run a YAML spec or scan, computing only what the store lacks",
		Example: "  ldfpg run spec.yaml --out results\n  ldfpg run scan.yaml --set '*.train_steps=200' --slots 4 --detach",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := spec.Load(args[0], pipelines.Recipes)
			if err != nil {
				return err
			}
			return a.run(cmd.Context(), &o, s)
		},
	}
	a.addRunFlags(cmd, &o, "")
	return cmd
}

func (a *app) buildPlan(ctx context.Context, s *spec.Spec, sets []string, setting plan.Setting) (*plan.Plan, error) {
	var errs []error
	for _, text := range sets {
		errs = append(errs, s.Set(text))
	}
	setting.Steps = a.steps
	p, err := plan.Build(ctx, s, setting)
	return p, errors.Join(append(errs, err)...)
}

// open prepares to execute. On a cluster the device is the workers' matter, and only cuda and xla ask for a GPU.
func (a *app) open(ctx context.Context, o *runOptions) (e *execution, closer func(), err error) {
	if o.slots < 0 || o.silence < 2*time.Second {
		return nil, nil, step.BadInput("--slots must be at least 1, and --worker-timeout at least 2s")
	}
	e = &execution{app: a, runOptions: o, waits: storeWaits{out: a.stderr}}
	if e.store, err = a.openStore(); err != nil {
		return nil, nil, err
	}
	if !a.temporal.Named() || o.device != device.Auto && !device.Accelerated(o.device) {
		if o.device, err = a.resolveDevice(o.device); err != nil {
			return nil, nil, err
		}
	}
	e.cluster, closer, err = a.dial(ctx)
	return e, closer, err
}

func (a *app) run(ctx context.Context, o *runOptions, s *spec.Spec) error {
	e, closer, err := a.open(ctx, o)
	if err != nil {
		return err
	}
	defer closer()
	if e.plan, err = a.buildPlan(ctx, s, o.sets, plan.Setting{Store: e.store, GPU: device.Accelerated(o.device)}); err != nil {
		return err
	}
	e.record = store.Run{Name: e.plan.Name, Plan: e.plan.Digest(), Subject: subjectOf(e.plan)}
	for _, path := range s.Files {
		if path, err := filepath.Abs(path); err == nil {
			e.record.Specs = append(e.record.Specs, path)
		}
	}
	return e.execute(ctx)
}

// subjectOf returns the path of the topology that a plan reads, if it reads one.
func subjectOf(p *plan.Plan) string {
	files := p.UserFiles(func(t *plan.Template) bool { return t.Step == "frames" })
	if len(files) == 0 {
		return ""
	}
	return files[0].Path
}

var notInID = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// claim makes the run this user's. The same plan from the same home is the same run; anyone else's is another,
// so that cancelling one leaves the other.
func (e *execution) claim() (err error) {
	r := &e.record
	if r.Machine, err = os.Hostname(); err != nil {
		return err
	}
	usual := max(2, runtime.GOMAXPROCS(0))
	if r.Home, r.Cluster = e.home, ""; e.cluster != nil {
		usual, r.Cluster = clusterSlots, e.cluster.Address
	}
	if r.Slots = cmp.Or(e.slots, r.Slots, usual); e.out != "" {
		r.Out, err = filepath.Abs(e.out)
	}
	if r.ID == "" {
		name := strings.Trim(notInID.ReplaceAllString(r.Name, "-"), "-")
		r.ID = cmp.Or(name[:min(len(name), 40)], "run") + "-" + store.Digest(fmt.Append(nil, r.Plan, r.Machine, r.Home, r.Cluster, e.store.Location))[:8]
	}
	return err
}

func (a *app) resumeCommand() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:     "resume RUN",
		Short:   "Go on with a run, trying its failed stages again; or follow one that is under way",
		Example: "  ldfpg resume denoiser-scan",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			e, closer, err := a.open(ctx, &o)
			if err != nil {
				return err
			}
			defer closer()
			if e.record, e.plan, err = a.loadRun(ctx, e.store, args[0]); err != nil {
				return err
			}
			if _, byFolder := runOfFolder([]store.Run{e.record}, args[0]); byFolder {
				e.out = cmp.Or(e.out, args[0]) // it may have been moved, and another run may have its old place
			}
			if err := e.upgrade(ctx); err != nil {
				return err
			}
			if err := e.checkResumable(); err != nil {
				return err
			}
			return e.execute(ctx)
		},
	}
	a.addExecutionFlags(cmd, &o, "")
	return cmd
}

// upgrade moves an unfinished run of another build to this build's steps. Stages whose steps are the same keep
// their results and checkpoints.
func (e *execution) upgrade(ctx context.Context) error {
	upgraded, changed := e.plan.Upgraded(e.steps)
	if !changed || workers.Assess(ctx, e.store, e.record, e.cluster).IsDriven() {
		return nil
	}
	results, err := e.plan.In(e.store).Results(ctx, nil)
	if err != nil || results.Complete {
		return err
	}
	e.plan, e.record.Plan = upgraded, upgraded.Digest()
	return nil
}

// checkResumable makes someone else's run a new one of this user's, so that its paths are never written to.
func (e *execution) checkResumable() error {
	r := &e.record
	if r.Cluster != "" && e.cluster == nil {
		return errNeedsCluster(*r)
	}
	if machine, _ := os.Hostname(); r.Machine == machine && r.Home == e.home && (r.Cluster == "") == (e.cluster == nil) {
		e.out = cmp.Or(e.out, r.Out)
		return nil
	}
	r.ID, r.Out = "", ""
	return nil
}

func errNeedsCluster(r store.Run) error {
	return step.BadInput("%s is a run of the cluster at %s; set TEMPORAL_ADDRESS", r.ID, printable(r.Cluster))
}
