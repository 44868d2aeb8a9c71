package cli

import (
	"context"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/cli/internal/completion"
	"github.com/ldfpg/ldfpg/cli/internal/show"
	"github.com/ldfpg/ldfpg/internal/device"
	"github.com/ldfpg/ldfpg/internal/engine"
	"github.com/ldfpg/ldfpg/internal/event"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/pipelines"
	"github.com/ldfpg/ldfpg/step"
)

func (a *app) addCompletion(root *cobra.Command) {
	topologies := completion.Files(md.TopologyExtensions()...)
	trajectories := completion.Files(md.TrajectoryExtensions()...)
	specs := completion.ListedOrFiles(builtInSpecs, "yaml", "yml")
	names := a.askingEngine(artifactNames)
	completion.Rules{
		ByWord: map[string]cobra.CompletionFunc{
			"TOPOLOGY":   topologies,
			"TRAJECTORY": trajectories,
			"SPEC":       specs,
			"RUN":        completion.Listed(a.askingEngine(runIDs)),
			"LABEL":      completion.Listed(a.askingEngine(runLabels)),
			"MODEL":      completion.ListedOrFiles(names, "safetensors"),
			"ARTIFACT":   completion.Listed(names),
			"NAME":       completion.Listed(names),
			"STEP":       completion.Words(a.steps.Names()...),
		},
		ByFlag: map[string]cobra.CompletionFunc{
			"top":     topologies,
			"gen-top": topologies,
			"ref":     trajectories,
			"gen":     trajectories,
			"recipe":  specs,
			"set":     a.completeSet,
			"device":  completion.Words(device.Choices...),
			"queue":   completion.Words(plan.CPUQueue, plan.GPUQueue),
		},
	}.Apply(root)
}

func builtInSpecs(context.Context, []string) []string {
	names := spec.Recipes(pipelines.Recipes)
	sweeps, _ := fs.Glob(pipelines.Recipes, "*/*.yaml") // only a malformed pattern fails
	for _, path := range sweeps {
		names = append(names, strings.TrimSuffix(path, ".yaml"))
	}
	return names
}

// askingEngine gives a lister an engine that prints no warnings, which would garble the user's command line.
func (a *app) askingEngine(list func(context.Context, *engine.Engine, []string) []string) completion.Lister {
	return func(ctx context.Context, args []string) []string {
		config := a.engineConfig()
		config.Observe = func(event.Event) {}
		e, err := engine.Open(config)
		if err != nil {
			return nil
		}
		defer e.Close()
		return list(ctx, e, args)
	}
}

func runIDs(ctx context.Context, e *engine.Engine, _ []string) []string {
	runs, _ := e.RecordedRuns(ctx)
	var offers []string
	for _, run := range runs {
		description := run.Name + ", " + show.Time(run.Submitted)
		offers = append(offers, cobra.CompletionWithDesc(show.Printable(run.ID), show.Printable(description)))
	}
	return offers
}

func runLabels(ctx context.Context, e *engine.Engine, args []string) []string {
	_, p, err := e.Load(ctx, args[0])
	if err != nil {
		return nil
	}
	return allPrintable(p.Labels())
}

func artifactNames(ctx context.Context, e *engine.Engine, _ []string) []string {
	names, _ := e.Names(ctx)
	return allPrintable(names)
}

func allPrintable(texts []string) []string {
	printable := make([]string, len(texts))
	for i, text := range texts {
		printable[i] = show.Printable(text)
	}
	return printable
}

// completeSet offers the labels of the command's recipe or spec, then a step's parameters, and then their choices.
func (a *app) completeSet(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	specName, err := cmd.Flags().GetString("recipe")
	if err != nil && len(args) > 0 {
		specName = args[0]
	}
	s, err := spec.Load(specName, pipelines.Recipes)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	var offers []string
	for _, template := range s.Templates {
		label := template.Label.Text() + "."
		used := a.steps[template.Uses.Text()]
		if used != nil && strings.HasPrefix(typed, label) {
			offers = append(offers, paramOffers(label, used, typed)...)
		} else {
			offers = append(offers, label)
		}
	}
	return completion.StartingWith(typed, offers), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

func paramOffers(label string, used *step.Step, typed string) []string {
	var offers []string
	for _, param := range used.Params {
		target := label + param.Name + "="
		if !strings.HasPrefix(typed, target) {
			offers = append(offers, cobra.CompletionWithDesc(target, param.Tag.Get("doc")))
			continue
		}
		for _, choice := range param.Choices() {
			offers = append(offers, target+choice)
		}
	}
	return offers
}
