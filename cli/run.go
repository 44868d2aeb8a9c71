package cli

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/activities"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/pipelines"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/workers"
	"github.com/ldfpg/ldfpg/workflows"
)

type runOptions struct {
	places
	sets   []string
	out    string
	slots  int
	device string
}

func (o *runOptions) addFlags(cmd *cobra.Command, defaultOut string) {
	o.places.addFlags(cmd)
	addSetFlag(cmd, &o.sets)
	addDeviceFlag(cmd, &o.device)
	cmd.Flags().StringVar(&o.out, "out", defaultOut, "`folder` for the results")
	cmd.Flags().IntVar(&o.slots, "slots", max(2, runtime.GOMAXPROCS(0)), "stages that run at once")
}

func (a *app) runCommand() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:     "run SPEC",
		Short:   "Run a YAML spec, computing only what the store lacks",
		Example: "  ldfpg run spec.yaml --out results\n  ldfpg run spec.yaml --set '*.train_steps=200'",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := spec.Load(args[0], pipelines.Recipes)
			if err != nil {
				return err
			}
			return a.run(cmd.Context(), &o, s)
		},
	}
	o.addFlags(cmd, "")
	return cmd
}

func (a *app) buildPlan(ctx context.Context, s *spec.Spec, sets []string) (*plan.Plan, error) {
	var errs []error
	for _, text := range sets {
		errs = append(errs, s.Set(text))
	}
	p, err := plan.Build(ctx, s, a.steps)
	return p, errors.Join(append(errs, err)...)
}

func (a *app) run(ctx context.Context, o *runOptions, s *spec.Spec) error {
	if o.slots < 1 {
		return step.BadInput("--slots must be at least 1, not %d", o.slots)
	}
	p, err := a.buildPlan(ctx, s, o.sets)
	if err != nil {
		return err
	}
	out := &exporter{dir: o.out, plan: p, steps: a.steps, specFiles: s.Files}
	if out.store, err = o.open(); err != nil {
		return err
	}
	if o.device, err = a.resolveDevice(o.device); err != nil {
		return err
	}
	if err := out.check(); err != nil {
		return err
	}
	before, err := p.In(out.store).Artifacts(ctx)
	if err != nil {
		return err
	}
	var failures []workflows.Failure
	after := before
	if slices.Contains(before, nil) {
		if failures, err = a.compute(ctx, o, p, out.store, before); err != nil {
			return err
		}
		if after, err = p.In(out.store).Artifacts(ctx); err != nil {
			return err
		}
	} else {
		fmt.Fprintf(a.stderr, "All %d stages are in the store; nothing to compute.\n", len(before))
	}
	err = failureError(p, failures)
	if step.IsBadInput(err) {
		return err
	}
	result := newRunResult(p, out.store, before, after, failures)
	if err == nil {
		result.Files, err = out.export(ctx, p.Trials[0], after)
	}
	return errors.Join(err, a.print(result, result.text))
}

func (a *app) compute(ctx context.Context, o *runOptions, p *plan.Plan, s *store.Store, known []*store.Manifest) ([]workflows.Failure, error) {
	labels := make([]string, len(p.Stages))
	display := newProgress(a.stderr, labels)
	defer display.close()
	for i, stage := range p.Stages {
		if labels[i] = stage.Label; known[i] != nil {
			display.say(i, "cached")
		}
	}
	local := workers.Local{
		Home: o.home, Slots: o.slots,
		Activities: &activities.Activities{Store: s, Steps: a.steps, Device: o.device, Observe: display.observe},
		Waiting:    func() { display.line("Another ldfpg is running the same stages; waiting for it.") },
	}
	return local.Run(ctx, p)
}

// failureError is bad input if any failure was.
func failureError(p *plan.Plan, failures []workflows.Failure) error {
	var errs []error
	for _, f := range failures {
		if f.BadInput {
			errs = append(errs, step.BadInput("%s", f.Message))
		} else {
			errs = append(errs, fmt.Errorf("%s failed: %s", p.Stages[f.Stage].Label, f.Message))
		}
	}
	return errors.Join(errs...)
}
