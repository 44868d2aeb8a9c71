package cli

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/internal/example"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/userfiles"
	"github.com/ldfpg/ldfpg/pipelines"
	"github.com/ldfpg/ldfpg/step"
)

type fitOptions struct {
	runOptions
	choice  choice
	recipe  string
	samples int
	seed    int64
}

func (a *app) addFitFlags(cmd *cobra.Command, o *fitOptions, defaultOut string) {
	a.addRunFlags(cmd, &o.runOptions, defaultOut)
	a.addChoiceFlags(cmd, &o.choice)
	cmd.Flags().StringVar(&o.recipe, "recipe", "tuned", "a spec's path, or one of: "+strings.Join(spec.Recipes(pipelines.Recipes), ", "))
	cmd.Flags().IntVar(&o.samples, "samples", 1000, "structures to generate")
	cmd.Flags().Int64Var(&o.seed, "seed", 1, "seed of every step")
}

func (a *app) fitCommand() *cobra.Command {
	var o fitOptions
	cmd := &cobra.Command{
		Use:   "fit TOPOLOGY [TRAJECTORY...] --out DIR",
		Short: "Train a model on MD of one protein, and generate an ensemble",
		Long: "Train a model on MD of one protein, and generate an ensemble. Each trajectory is one run.\n" +
			"The same command again resumes, or returns at once if all is done.",
		Example: "  ldfpg fit topology.pdb run*.xtc --out results\n  ldfpg fit topology.pdb run.xtc --set diffusion.train_steps=12000 --out longer",
		Args:    cobra.MinimumNArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.fit(cmd, &o, args[0], args[1:]) },
	}
	a.addFitFlags(cmd, &o, "")
	require(cmd, "out")
	return cmd
}

func (a *app) demoCommand() *cobra.Command {
	var o fitOptions
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Fit the example: 2,000 frames of Trp-cage, embedded in the program",
		Example: "  ldfpg demo --out demo",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			folder := userfiles.Folder{Dir: filepath.Join(o.out, "example"), Force: o.force}
			var files []userfiles.File
			for name, content := range example.Files() {
				files = append(files, userfiles.Bytes(name, content))
			}
			if err := folder.Add(files); err != nil {
				return err
			}
			return a.fit(cmd, &o, filepath.Join(folder.Dir, example.Topology), []string{filepath.Join(folder.Dir, example.Trajectory)})
		},
	}
	a.addFitFlags(cmd, &o, "ldfpg-demo")
	return cmd
}

func (a *app) fit(cmd *cobra.Command, o *fitOptions, topology string, trajectories []string) error {
	if o.out == "" {
		return step.BadInput("--out is empty; name a folder for the results")
	}
	s, err := spec.Load(o.recipe, pipelines.Recipes)
	if err != nil {
		return err
	}
	err = errors.Join(s.Give("TOPOLOGY", "frames.topology", topology), s.Give("TRAJECTORY", "frames.trajectories", trajectories), o.choice.give(cmd, s))
	// A flag that was not given leaves a recipe's own value alone.
	if cmd.Flags().Changed("samples") {
		err = errors.Join(err, s.Give("--samples", "sample.samples", o.samples))
	}
	if cmd.Flags().Changed("seed") {
		err = errors.Join(err, s.Give("--seed", "*.seed", o.seed))
	}
	if err != nil {
		return err
	}
	return a.run(cmd.Context(), &o.runOptions, s)
}
