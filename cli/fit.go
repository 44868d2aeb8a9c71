package cli

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/internal/engine"
	"github.com/ldfpg/ldfpg/internal/example"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/userfiles"
	"github.com/ldfpg/ldfpg/pipelines"
	"github.com/ldfpg/ldfpg/step"
)

const defaultRecipe = "tuned"

// fitFlags are those of fit and demo, which run a recipe with some of its parameters given as flags.
type fitFlags struct {
	runFlags
	cmd     *cobra.Command
	choice  choice
	recipe  string
	samples int
	seed    int64
}

func (a *app) addFitFlags(cmd *cobra.Command, f *fitFlags, defaultOut string) {
	f.cmd = cmd
	a.addRunFlags(cmd, &f.runFlags, defaultOut)
	addSetFlag(cmd, &f.sets)
	a.addChoiceFlags(cmd, &f.choice)
	recipes := strings.Join(spec.Recipes(pipelines.Recipes), ", ")
	cmd.Flags().StringVar(&f.recipe, "recipe", defaultRecipe, "a spec's path, or one of: "+recipes)
	cmd.Flags().IntVar(&f.samples, "samples", 1000, "structures to generate")
	cmd.Flags().Int64Var(&f.seed, "seed", 1, "seed of every step")
}

func (a *app) fitCommand() *cobra.Command {
	var f fitFlags
	cmd := &cobra.Command{
		Use:   "fit TOPOLOGY [TRAJECTORY...] --out DIR",
		Short: "Train a model on MD of one protein, and generate an ensemble",
		Long: "Train a model on MD of one protein, and generate an ensemble. Each trajectory is one run.\n" +
			"The same command again resumes, or returns at once if all is done.",
		Example: examples(
			"ldfpg fit topology.pdb run*.xtc --out results",
			"ldfpg fit topology.pdb run.xtc --set diffusion.train_steps=12000 --out longer",
		),
		Args: cobra.MinimumNArgs(1),
		RunE: a.withEngine(func(ctx context.Context, e *engine.Engine, args []string) error {
			return a.fit(ctx, e, &f, args[0], args[1:])
		}),
	}
	a.addFitFlags(cmd, &f, "")
	require(cmd, "out")
	return cmd
}

func (a *app) demoCommand() *cobra.Command {
	var f fitFlags
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Fit the example: 2,000 frames of Trp-cage, embedded in the program",
		Example: examples("ldfpg demo --out demo"),
		Args:    cobra.NoArgs,
		RunE: a.withEngine(func(ctx context.Context, e *engine.Engine, _ []string) error {
			var files []userfiles.File
			for name, content := range example.Files() {
				files = append(files, userfiles.Bytes(name, content))
			}
			folder := userfiles.Folder{Dir: filepath.Join(f.out, "example"), Force: f.force}
			if err := folder.Add(files); err != nil {
				return err
			}
			topology := filepath.Join(folder.Dir, example.Topology)
			trajectory := filepath.Join(folder.Dir, example.Trajectory)
			return a.fit(ctx, e, &f, topology, []string{trajectory})
		}),
	}
	a.addFitFlags(cmd, &f, "ldfpg-demo")
	return cmd
}

func (a *app) fit(ctx context.Context, e *engine.Engine, f *fitFlags, topology string, trajectories []string) error {
	if f.out == "" {
		return step.BadInput("--out is empty; name a folder for the results")
	}
	s, err := spec.Load(f.recipe, pipelines.Recipes)
	if err != nil {
		return err
	}
	// The user sees the faults of all flags at once.
	faults := []error{
		s.Give("TOPOLOGY", "frames.topology", topology),
		s.Give("TRAJECTORY", "frames.trajectories", trajectories),
		f.choice.give(f.cmd, s),
	}
	// A flag that was not given leaves a recipe's own value alone.
	if f.cmd.Flags().Changed("samples") {
		faults = append(faults, s.Give("--samples", "sample.samples", f.samples))
	}
	if f.cmd.Flags().Changed("seed") {
		faults = append(faults, s.Give("--seed", "*.seed", f.seed))
	}
	if err := errors.Join(faults...); err != nil {
		return err
	}
	return a.submit(ctx, e, s, &f.runFlags)
}
