package cli

import (
	"context"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ldfpg/ldfpg/internal/device"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/pipelines"
)

// addCompletion completes each argument by the word that stands for it in its command's usage line, and each flag
// by its name. A completion has nowhere to show an error, and then offers nothing.
func (a *app) addCompletion(root *cobra.Command) {
	topologies, trajectories := files(md.TopologyExtensions()...), files(md.TrajectoryExtensions()...)
	specs := orFiles(func(context.Context, []string) []string { return builtInSpecs() }, "yaml", "yml")
	byWord := map[string]cobra.CompletionFunc{
		"TOPOLOGY": topologies, "TRAJECTORY": trajectories, "SPEC": specs, "RUN": words(a.runIDs), "LABEL": words(a.runLabels),
		"MODEL": orFiles(a.artifactNames, "safetensors"), "ARTIFACT": words(a.artifactNames), "NAME": words(a.artifactNames),
		"STEP": fixed(a.steps.Names()...),
	}
	byFlag := map[string]cobra.CompletionFunc{
		"top": topologies, "gen-top": topologies, "ref": trajectories, "gen": trajectories, "recipe": specs, "set": a.completeSet,
		"device": fixed(device.Choices...), "queue": fixed(plan.CPUQueue, plan.GPUQueue),
	}
	byKind := map[string]cobra.CompletionFunc{
		"folder": cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs), "file": cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
	}
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		cmd.ValidArgsFunction = positional(cmd.Use, byWord)
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			kind, _ := pflag.UnquoteUsage(flag)
			complete := byFlag[flag.Name]
			if complete == nil {
				complete = byKind[kind]
			}
			if complete != nil {
				cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag.Name, complete))
			}
		})
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	for _, cmd := range root.Commands() {
		visit(cmd)
	}
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
}

func positional(usage string, byWord map[string]cobra.CompletionFunc) cobra.CompletionFunc {
	usage, _, _ = strings.Cut(usage, " -")
	expected := strings.Fields(usage)[1:]
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		at := len(args)
		if strings.HasSuffix(usage, "...]") {
			at = min(at, len(expected)-1)
		}
		if at >= len(expected) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return byWord[strings.Trim(expected[at], "[].")](cmd, args, typed)
	}
}

// lister returns what may follow some arguments, each with an optional tab and description.
type lister func(ctx context.Context, args []string) []string

func words(list lister) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		return startingWith(typed, list(cmd.Context(), args)), cobra.ShellCompDirectiveNoFileComp
	}
}

func startingWith(typed string, all []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(word string) bool { return !strings.HasPrefix(word, typed) })
}

func fixed(all ...string) cobra.CompletionFunc {
	return words(func(context.Context, []string) []string { return all })
}

func files(extensions ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(extensions, cobra.ShellCompDirectiveFilterFileExt)
}

// orFiles offers a list together with the files here that fit, and leaves paths into folders to the shell. A shell
// can be asked for only one of the two.
func orFiles(list lister, extensions ...string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		known := startingWith(typed, list(cmd.Context(), args))
		if len(known) == 0 {
			return extensions, cobra.ShellCompDirectiveFilterFileExt
		}
		for _, extension := range extensions {
			here, _ := filepath.Glob(typed + "*." + extension)
			known = append(known, here...)
		}
		return known, cobra.ShellCompDirectiveNoFileComp
	}
}

func builtInSpecs() []string {
	names := spec.Recipes(pipelines.Recipes)
	scans, _ := fs.Glob(pipelines.Recipes, "*/*.yaml")
	for _, scan := range scans {
		names = append(names, strings.TrimSuffix(scan, ".yaml"))
	}
	return names
}

// completionStore returns nil if there is none to ask.
func (a *app) completionStore() *store.Store {
	s, err := a.openStore()
	if err != nil {
		return nil
	}
	s.Warn = nil
	return s
}

func (a *app) runIDs(ctx context.Context, _ []string) (ids []string) {
	if s := a.completionStore(); s != nil {
		runs, _ := s.Runs(ctx)
		for _, run := range runs {
			ids = append(ids, cobra.CompletionWithDesc(printable(run.ID), printable(run.Name+", "+run.Submitted.Local().Format(time.DateTime))))
		}
	}
	return ids
}

func (a *app) runLabels(ctx context.Context, args []string) (labels []string) {
	if s := a.completionStore(); s != nil {
		if _, p, err := a.loadRun(ctx, s, args[0]); err == nil {
			for _, label := range p.Labels() {
				labels = append(labels, printable(label))
			}
		}
	}
	return labels
}

func (a *app) artifactNames(ctx context.Context, _ []string) (all []string) {
	if s := a.completionStore(); s != nil {
		names, _ := s.Names(ctx)
		for _, name := range slices.Concat(slices.Collect(maps.Values(names))...) {
			all = append(all, printable(name))
		}
	}
	slices.Sort(all)
	return all
}

// completeSet offers the labels of the command's recipe or spec, then a step's parameters, and then their choices.
func (a *app) completeSet(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	name, err := cmd.Flags().GetString("recipe")
	if err != nil && len(args) > 0 {
		name = args[0]
	}
	s, err := spec.Load(name, pipelines.Recipes)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	var offers []string
	for _, use := range s.Steps {
		label, definition := use.Label.Text()+".", a.steps[use.Uses.Text()]
		if definition == nil || !strings.HasPrefix(typed, label) {
			offers = append(offers, label)
			continue
		}
		for _, p := range definition.Params {
			target := label + p.Name + "="
			if !strings.HasPrefix(typed, target) {
				offers = append(offers, cobra.CompletionWithDesc(target, p.Tag.Get("doc")))
				continue
			}
			for _, choice := range p.Choices() {
				offers = append(offers, target+choice)
			}
		}
	}
	return startingWith(typed, offers), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
