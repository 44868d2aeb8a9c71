package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/pipelines"
)

type planResult struct {
	Name   string         `json:"name"`
	Stages []plannedStage `json:"stages"`
	Cached int            `json:"cached"`
}

type plannedStage struct {
	*plan.Stage
	Cached bool `json:"cached"`
}

func (a *app) planCommand() *cobra.Command {
	var where places
	var sets []string
	cmd := &cobra.Command{
		Use:     "plan SPEC",
		Short:   "Check a spec, and show its stages and which are cached; writes nothing",
		Example: "  ldfpg plan spec.yaml --set encoder.latent=16",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := spec.Load(args[0], pipelines.Recipes)
			if err != nil {
				return err
			}
			p, err := a.buildPlan(cmd.Context(), s, sets)
			if err != nil {
				return err
			}
			st, err := where.open()
			if err != nil {
				return err
			}
			artifacts, err := p.In(st).Artifacts(cmd.Context())
			if err != nil {
				return err
			}
			result := planResult{Name: p.Name}
			for i, stage := range p.Stages {
				result.Stages = append(result.Stages, plannedStage{stage, artifacts[i] != nil})
				if artifacts[i] != nil {
					result.Cached++
				}
			}
			return a.print(result, result.text)
		},
	}
	where.addFlags(cmd)
	addSetFlag(cmd, &sets)
	return cmd
}

func (r planResult) text(out *table) {
	out.row("stage", "step", "key", "state", "needs")
	for _, stage := range r.Stages {
		var needs []string
		for _, from := range slices.Sorted(maps.Values(stage.Inputs)) {
			needs = append(needs, r.Stages[from].Label)
		}
		state := "to run"
		if stage.Cached {
			state = stateCached
		}
		out.row(stage.Label, stage.Step, stage.Key[:12], state, strings.Join(needs, ", "))
	}
	out.row()
	out.row(fmt.Sprintf("%s: %d stages, %d cached, %d to run", r.Name, len(r.Stages), r.Cached, len(r.Stages)-r.Cached))
}
