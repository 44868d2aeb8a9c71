package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/cli/internal/show"
	"github.com/ldfpg/ldfpg/internal/engine"
	"github.com/ldfpg/ldfpg/internal/steps"
	"github.com/ldfpg/ldfpg/internal/store/artifacts"
	"github.com/ldfpg/ldfpg/step"
)

func (a *app) artifactsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "artifacts",
		Short: "List, show, name, copy, verify and clear out what a store holds",
		Long: "An ARTIFACT is a name, the start of an address, or RUN:LABEL for a step of a run's best trial.\n" +
			runsAreNamed,
		Example: examples(
			"ldfpg artifacts name tuned:sample my-model",
			"ldfpg artifacts copy my-model --to s3://lab/ldfpg",
		),
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	a.addStoreFlags(cmd)
	cmd.AddCommand(a.lsCommand(), a.showCommand(), a.getCommand(), a.nameCommand(), a.unnameCommand())
	cmd.AddCommand(a.copyCommand(), a.verifyCommand(), a.gcCommand())
	return cmd
}

// artifactAction is the work of a command whose first argument is an artifact. It gets the other arguments.
type artifactAction func(ctx context.Context, e *engine.Engine, m *artifacts.Manifest, args []string) error

// withArtifact returns a cobra.Command's RunE.
func (a *app) withArtifact(act artifactAction) func(*cobra.Command, []string) error {
	return a.withEngine(func(ctx context.Context, e *engine.Engine, args []string) error {
		m, err := e.FindArtifact(ctx, args[0])
		if err != nil {
			return err
		}
		return act(ctx, e, m, args[1:])
	})
}

func (a *app) lsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "ls",
		Short:   "List the artifacts, the latest last",
		Example: examples("ldfpg artifacts ls"),
		Args:    cobra.NoArgs,
		RunE: a.withEngine(func(ctx context.Context, e *engine.Engine, _ []string) error {
			all, err := e.Artifacts(ctx)
			if err != nil {
				return err
			}
			return a.print(all, func(out *show.Table) { out.Artifacts(all) })
		}),
	}
}

func (a *app) showCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "show ARTIFACT",
		Short:   "Show an artifact, and its lineage back to the input files",
		Example: examples("ldfpg artifacts show my-model"),
		Args:    cobra.ExactArgs(1),
		RunE: a.withArtifact(func(ctx context.Context, e *engine.Engine, m *artifacts.Manifest, _ []string) error {
			artifact, err := e.Describe(ctx, m)
			if err != nil {
				return err
			}
			return a.print(artifact, func(out *show.Table) { out.Artifact(artifact) })
		}),
	}
}

func (a *app) getCommand() *cobra.Command {
	var dir string
	var force bool
	cmd := &cobra.Command{
		Use:     "get ARTIFACT --out DIR",
		Short:   "Copy an artifact's files to a folder",
		Example: examples("ldfpg artifacts get my-model --out model"),
		Args:    cobra.ExactArgs(1),
		RunE: a.withArtifact(func(ctx context.Context, e *engine.Engine, m *artifacts.Manifest, _ []string) error {
			paths, err := e.Get(ctx, m, dir, force)
			if err != nil {
				return err
			}
			return a.print(map[string][]string{"files": paths}, func(out *show.Table) {
				for _, path := range paths {
					out.Row(path)
				}
			})
		}),
	}
	cmd.Flags().StringVar(&dir, "out", "", "`folder` for the files")
	cmd.Flags().BoolVar(&force, "force", false, "replace files that are there")
	require(cmd, "out")
	return cmd
}

func (a *app) nameCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:     "name ARTIFACT NAME",
		Short:   "Name an artifact, for sample and for specs; gc keeps it",
		Example: examples("ldfpg artifacts name tuned:sample my-model"),
		Args:    cobra.ExactArgs(2),
		RunE: a.withArtifact(func(ctx context.Context, e *engine.Engine, m *artifacts.Manifest, args []string) error {
			name := args[0]
			if err := e.Name(ctx, m, name, force); err != nil {
				return err
			}
			named := map[string]string{"name": name, "address": m.Address}
			return a.print(named, func(out *show.Table) { out.Row(name, m.Address) })
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, "take the name from another artifact")
	return cmd
}

func (a *app) unnameCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "unname NAME",
		Short:   "Remove a name",
		Example: examples("ldfpg artifacts unname my-model"),
		Args:    cobra.ExactArgs(1),
		RunE: a.withEngine(func(ctx context.Context, e *engine.Engine, args []string) error {
			return e.Unname(ctx, args[0])
		}),
	}
}

func (a *app) copyCommand() *cobra.Command {
	var location string
	var withData bool
	cmd := &cobra.Command{
		Use:   "copy ARTIFACT --to STORE",
		Short: "Copy an artifact, its names and its lineage to another store",
		Long: "Copy an artifact, its names and its lineage to another store.\n" +
			"Of what it came from, only trained weights go along. For the MD frames, the latents and the rest,\n" +
			"the other store gets the record of how they were made, and their files only with --with-data.",
		Example: examples("ldfpg artifacts copy my-model --to s3://lab/ldfpg"),
		Args:    cobra.ExactArgs(1),
		RunE: a.withArtifact(func(ctx context.Context, e *engine.Engine, m *artifacts.Manifest, _ []string) error {
			withFiles := func(ancestor *artifacts.Manifest) bool { return withData || holdsWeights(ancestor) }
			copied, err := e.Copy(ctx, m, location, withFiles)
			if err != nil {
				return err
			}
			return a.printCopied(copied, withData)
		}),
	}
	cmd.Flags().StringVar(&location, "to", "", "a `folder` or s3://bucket/prefix")
	cmd.Flags().BoolVar(&withData, "with-data", false,
		"also copy the MD frames, the latents and all else that it came from")
	require(cmd, "to")
	return cmd
}

// holdsWeights reports whether an artifact is a built-in training's. Nothing is known of what a plugin or a
// command writes.
func holdsWeights(m *artifacts.Manifest) bool {
	return slices.ContainsFunc(steps.All(), func(s *step.Step) bool { return s.Name == m.Step && s.Resumable })
}

func (a *app) printCopied(copied engine.Copied, withData bool) error {
	a.observe.Note(fmt.Sprintf("Copied %d artifacts; %s had %d.",
		len(copied.Sent), copied.Location, len(copied.Present)))
	left := len(copied.Described)
	if left > 0 && withData {
		a.observe.Note(fmt.Sprintf("This store does not have the files of %d that it came from.", left))
	} else if left > 0 {
		a.observe.Note(fmt.Sprintf("The files of %d that it came from stay here; --with-data sends those too.", left))
	}
	addresses := map[string][]string{"copied": addressesOf(copied.Sent), "left": addressesOf(copied.Described)}
	return a.print(addresses, func(out *show.Table) {
		for _, sent := range copied.Sent {
			out.Row(show.Short(sent.Address), sent.Step)
		}
	})
}

func addressesOf(manifests []*artifacts.Manifest) []string {
	addresses := make([]string, len(manifests))
	for i, m := range manifests {
		addresses[i] = m.Address
	}
	return addresses
}

func (a *app) verifyCommand() *cobra.Command {
	var forget bool
	cmd := &cobra.Command{
		Use:     "verify [ARTIFACT...]",
		Short:   "Read artifacts, or all of them, and check every digest",
		Example: examples("ldfpg artifacts verify"),
		RunE: a.withEngine(func(ctx context.Context, e *engine.Engine, references []string) error {
			verified, err := e.Verify(ctx, references, forget)
			if err != nil {
				return err
			}
			if err := a.print(verified, func(out *show.Table) { out.Verified(verified) }); err != nil {
				return err
			}
			if len(verified.Damaged) > 0 && !forget {
				return errors.New("the store is damaged; " +
					"pass --forget, and the next run computes those artifacts again")
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&forget, "forget", false,
		"drop damaged artifacts, so that they are computed again, and damaged checkpoints")
	return cmd
}

func (a *app) gcCommand() *cobra.Command {
	var days float64
	var yes bool
	cmd := &cobra.Command{
		Use:   "gc",
		Short: "Show what can be deleted and, with --yes, delete it",
		Long: "It keeps what is named, what was made or used in the last --days, " +
			"what a run that has not ended needs,\n" +
			"what is being written, and all that those came from. It is safe beside running work, and deletes only\n" +
			"what ldfpg wrote.",
		Example: examples("ldfpg artifacts gc", "ldfpg artifacts gc --days 30 --yes"),
		Args:    cobra.NoArgs,
		RunE: a.withEngine(func(ctx context.Context, e *engine.Engine, _ []string) error {
			if isInRange := days >= 0 && days < 1e5; !isInRange {
				return step.BadInput("--days must be from 0 to 100000")
			}
			kept := time.Duration(days * 24 * float64(time.Hour))
			collected, err := e.Collect(ctx, time.Now().Add(-kept), yes)
			if err != nil {
				return err
			}
			return a.print(collected, func(out *show.Table) { out.Collected(collected) })
		}),
	}
	cmd.Flags().Float64Var(&days, "days", 14, "keep all that was made or used since")
	cmd.Flags().BoolVar(&yes, "yes", false, "delete, rather than show the plan")
	return cmd
}
