package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/cli/internal/show"
	"github.com/ldfpg/ldfpg/internal/engine"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/pipelines"
)

func (a *app) planCommand() *cobra.Command {
	var sets []string
	var asMermaid bool
	cmd := &cobra.Command{
		Use:     "plan SPEC",
		Short:   "Check a spec, and show its trials, its distinct stages and what is cached; writes nothing",
		Example: examples("ldfpg plan scan.yaml --set encoder.latent=16", "ldfpg plan scan.yaml --mermaid"),
		Args:    cobra.ExactArgs(1),
		RunE: a.withEngine(func(ctx context.Context, e *engine.Engine, args []string) error {
			s, err := spec.Load(args[0], pipelines.Recipes)
			if err != nil {
				return err
			}
			p, results, err := e.Preview(ctx, engine.Source{Spec: s, Sets: sets})
			if err != nil {
				return err
			}
			shown := show.NewPlan(p, results)
			if asMermaid {
				return a.print(shown, shown.Mermaid)
			}
			return a.print(shown, shown.Text)
		}),
	}
	a.addStoreFlags(cmd)
	addSetFlag(cmd, &sets)
	cmd.Flags().BoolVar(&asMermaid, "mermaid", false, "print the stages as a Mermaid flowchart")
	return cmd
}
