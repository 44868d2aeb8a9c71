package cli

import (
	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/cli/internal/show"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/pipelines"
	"github.com/ldfpg/ldfpg/step"
)

func (a *app) stepsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "steps [STEP...]",
		Short:   "List the steps, with their inputs, parameters and defaults",
		Example: examples("ldfpg steps ddpm exec"),
		RunE: func(_ *cobra.Command, names []string) error {
			if len(names) == 0 {
				names = a.steps.Names()
			}
			var shown []show.Step
			for _, name := range names {
				if a.steps[name] == nil {
					return a.noSuchStep(name)
				}
				shown = append(shown, show.NewStep(a.steps[name]))
			}
			return a.print(shown, func(out *show.Table) { out.Steps(shown) })
		},
	}
}

// noSuchStep knows the default recipe's labels, since people learn those first, from progress lines and --set.
func (a *app) noSuchStep(name string) error {
	recipe, err := spec.Load(defaultRecipe, pipelines.Recipes)
	if err != nil {
		return err
	}
	if template := recipe.Find(name); template != nil {
		return step.BadInput("%s is a label, which the recipe %s gives to the step %s; see 'ldfpg steps %[3]s'",
			name, defaultRecipe, template.Uses.Text())
	}
	return step.BadInput("this program has no step %q; %s", name, spec.Suggest(name, a.steps.Names()))
}

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print a JSON Schema of specs, for editors",
		Example: examples("ldfpg schema > ldfpg.schema.json    " +
			"# then start a spec with: # yaml-language-server: $schema=ldfpg.schema.json"),
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			schema, err := spec.Schema(a.steps, pipelines.Recipes)
			if err != nil {
				return err
			}
			a.json = true
			return a.print(schema, nil)
		},
	}
}
