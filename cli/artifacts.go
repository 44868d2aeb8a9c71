package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/steps"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/userfiles"
	"github.com/ldfpg/ldfpg/step"
)

func (a *app) artifactsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "artifacts", Short: "List, show, name, copy, verify and clear out what a store holds",
		Long:    "An ARTIFACT is a name, the start of an address, or RUN:LABEL for a step of a run's best trial.\n" + runsAreNamed,
		Example: "  ldfpg artifacts name tuned:sample my-model\n  ldfpg artifacts copy my-model --to s3://lab/ldfpg",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	a.addStoreFlags(cmd)
	cmd.AddCommand(a.lsCommand(), a.showCommand(), a.getCommand(), a.nameCommand(), a.unnameCommand(), a.copyCommand(), a.verifyCommand(), a.gcCommand())
	return cmd
}

// resolve returns an artifact's address, also if the artifact is too damaged for findArtifact.
func (a *app) resolve(ctx context.Context, s *store.Store, reference string) (string, error) {
	if !strings.Contains(reference, ":") {
		return s.Resolve(ctx, reference)
	}
	_, m, err := a.findArtifact(ctx, reference)
	if err != nil {
		return "", err
	}
	return m.Address, nil
}

// withArtifact makes a command whose first argument is an artifact.
func (a *app) withArtifact(cmd *cobra.Command, arguments int, act func(ctx context.Context, s *store.Store, m *store.Manifest, rest []string) error) *cobra.Command {
	cmd.Args = cobra.ExactArgs(arguments)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, m, err := a.findArtifact(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return act(cmd.Context(), s, m, args[1:])
	}
	return cmd
}

// withStore makes a command that works on the store.
func (a *app) withStore(cmd *cobra.Command, act func(ctx context.Context, s *store.Store, args []string) error) *cobra.Command {
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := a.openStore()
		if err != nil {
			return err
		}
		return act(cmd.Context(), s, args)
	}
	return cmd
}

type namedManifest struct {
	*store.Manifest
	Names   []string          `json:"names,omitempty"`
	Lineage []*store.Manifest `json:"lineage,omitempty"`
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

func (a *app) lsCommand() *cobra.Command {
	return a.withStore(&cobra.Command{
		Use: "ls", Short: "List the artifacts, the latest last", Example: "  ldfpg artifacts ls", Args: cobra.NoArgs,
	}, func(ctx context.Context, s *store.Store, _ []string) error {
		manifests, err := s.Manifests(ctx)
		if err != nil {
			return err
		}
		names, err := s.Names(ctx)
		if err != nil {
			return err
		}
		all := []namedManifest{}
		for _, m := range manifests {
			all = append(all, namedManifest{Manifest: m, Names: names[m.Address]})
		}
		return a.print(all, func(out *table) {
			out.row("address", "step", "size", "finished", "names")
			for _, m := range all {
				out.row(fmt.Sprintf("%.12s", m.Address), m.Step, size(m.Size()), m.Finished.Local().Format(time.DateTime), strings.Join(m.Names, ", "))
			}
		})
	})
}

func (a *app) showCommand() *cobra.Command {
	return a.withArtifact(&cobra.Command{
		Use: "show ARTIFACT", Short: "Show an artifact, and its lineage back to the input files", Example: "  ldfpg artifacts show my-model",
	}, 1, func(ctx context.Context, s *store.Store, m *store.Manifest, _ []string) error {
		names, err := s.Names(ctx)
		if err != nil {
			return err
		}
		lineage, err := s.Lineage(ctx, m.Address)
		if err != nil {
			return err
		}
		return a.print(namedManifest{m, names[m.Address], lineage}, func(out *table) {
			out.row("address", m.Address)
			out.row("names", strings.Join(names[m.Address], ", "))
			out.row("step", fmt.Sprintf("%s, version %d", m.Step, m.Version))
			if m.Share > 0 {
				out.row("trained", fmt.Sprintf("%.3g%% of its length, as an early look", 100*m.Share))
			}
			out.row("params", plan.Show(m.Params))
			out.row("made", fmt.Sprintf("%s on %s in %.1f s, by ldfpg %s", m.Finished.Local().Format(time.DateTime), m.Device, m.Seconds, m.Program))
			for _, f := range m.Files {
				out.row("file", f.Name+", "+size(f.Size))
			}
			out.row()
			out.row("lineage", "step", "from")
			for _, stage := range slices.Backward(lineage) {
				var from []string
				for _, name := range slices.Sorted(maps.Keys(stage.Inputs)) {
					from = append(from, fmt.Sprintf("%s %.12s", name, stage.Inputs[name]))
				}
				if stage.Absent {
					from = append(from, "(its files are not in this store)")
				}
				out.row(fmt.Sprintf("%.12s", stage.Address), stage.Step, strings.Join(from, ", "))
				for _, f := range stage.Sources {
					out.row("", "", f.Name+" sha256:"+f.SHA256)
				}
			}
		})
	})
}

func (a *app) getCommand() *cobra.Command {
	var dir string
	var force bool
	cmd := a.withArtifact(&cobra.Command{
		Use: "get ARTIFACT --out DIR", Short: "Copy an artifact's files to a folder", Example: "  ldfpg artifacts get my-model --out model",
	}, 1, func(ctx context.Context, s *store.Store, m *store.Manifest, _ []string) error {
		paths, files := []string{}, []userfiles.File{}
		for _, f := range m.Files {
			paths = append(paths, filepath.Join(dir, f.Name))
			files = append(files, storedFile(ctx, s, m, f, f.Name))
		}
		if err := (userfiles.Folder{Dir: dir, Force: force}).Add(files); err != nil {
			return err
		}
		return a.printLines("files", paths)
	})
	cmd.Flags().StringVar(&dir, "out", "", "`folder` for the files")
	cmd.Flags().BoolVar(&force, "force", false, "replace files that are there")
	require(cmd, "out")
	return cmd
}

func (a *app) printLines(key string, lines []string) error {
	return a.print(map[string][]string{key: lines}, func(out *table) {
		for _, line := range lines {
			out.row(line)
		}
	})
}

func (a *app) nameCommand() *cobra.Command {
	var force bool
	cmd := a.withArtifact(&cobra.Command{
		Use: "name ARTIFACT NAME", Short: "Name an artifact, for sample and for specs; gc keeps it", Example: "  ldfpg artifacts name tuned:sample my-model",
	}, 2, func(ctx context.Context, s *store.Store, m *store.Manifest, name []string) error {
		if err := s.SetName(ctx, name[0], m.Address, force); err != nil {
			return err
		}
		return a.print(map[string]string{"name": name[0], "address": m.Address}, func(out *table) { out.row(name[0], m.Address) })
	})
	cmd.Flags().BoolVar(&force, "force", false, "take the name from another artifact")
	return cmd
}

func (a *app) unnameCommand() *cobra.Command {
	return a.withStore(&cobra.Command{
		Use: "unname NAME", Short: "Remove a name", Example: "  ldfpg artifacts unname my-model", Args: cobra.ExactArgs(1),
	}, func(ctx context.Context, s *store.Store, name []string) error { return s.RemoveName(ctx, name[0]) })
}

func (a *app) copyCommand() *cobra.Command {
	var location string
	var withData bool
	cmd := a.withArtifact(&cobra.Command{
		Use: "copy ARTIFACT --to STORE", Short: "Copy an artifact, its names and its lineage to another store",
		Long: "Copy an artifact, its names and its lineage to another store.\n" +
			"Of what it came from, only trained weights go along. For the MD frames, the latents and the rest,\n" +
			"the other store gets the record of how they were made, and their files only with --with-data.",
		Example: "  ldfpg artifacts copy my-model --to s3://lab/ldfpg",
	}, 1, func(ctx context.Context, s *store.Store, m *store.Manifest, _ []string) error {
		to, err := a.openOther(location)
		if err != nil {
			return err
		}
		result, err := s.CopyTo(ctx, to, m.Address, func(from *store.Manifest) bool { return withData || holdsWeights(from) })
		if err != nil {
			return err
		}
		fmt.Fprintf(a.stderr, "Copied %d artifacts; %s had %d.\n", len(result.Sent), to.Location, len(result.Present))
		if left := len(result.Described); left > 0 && withData {
			fmt.Fprintf(a.stderr, "This store does not have the files of %d that it came from.\n", left)
		} else if left > 0 {
			fmt.Fprintf(a.stderr, "The files of %d that it came from stay here; --with-data sends those too.\n", left)
		}
		return a.print(map[string][]string{"copied": addressesOf(result.Sent), "left": addressesOf(result.Described)}, func(out *table) {
			for _, sent := range result.Sent {
				out.row(fmt.Sprintf("%.12s", sent.Address), sent.Step)
			}
		})
	})
	cmd.Flags().StringVar(&location, "to", "", "a `folder` or s3://bucket/prefix")
	cmd.Flags().BoolVar(&withData, "with-data", false, "also copy the MD frames, the latents and all else that it came from")
	require(cmd, "to")
	return cmd
}

// holdsWeights reports whether an artifact is a built-in training's. Nothing is known of what a plugin or a command writes.
func holdsWeights(m *store.Manifest) bool {
	return slices.ContainsFunc(steps.All(), func(s *step.Step) bool { return s.Name == m.Step && s.Resumable })
}

func addressesOf(manifests []*store.Manifest) []string {
	all := []string{}
	for _, m := range manifests {
		all = append(all, m.Address)
	}
	return all
}

func (a *app) verifyCommand() *cobra.Command {
	var forget bool
	cmd := a.withStore(&cobra.Command{
		Use: "verify [ARTIFACT...]", Short: "Read artifacts, or all of them, and check every digest", Example: "  ldfpg artifacts verify",
	}, func(ctx context.Context, s *store.Store, references []string) (err error) {
		addresses := make([]string, len(references))
		for i := 0; i < len(references) && err == nil; i++ {
			addresses[i], err = a.resolve(ctx, s, references[i])
		}
		if len(references) == 0 {
			addresses, err = s.Addresses(ctx)
		}
		if err != nil {
			return err
		}
		faults := make([]string, len(addresses))
		if err := parallel.For(ctx, len(addresses), func(i int) error {
			err := s.Verify(ctx, addresses[i], forget)
			if !errors.Is(err, store.ErrDamaged) {
				return err
			}
			faults[i] = err.Error()
			return nil
		}); err != nil {
			return err
		}
		faults = slices.DeleteFunc(faults, func(fault string) bool { return fault == "" })
		err = a.print(map[string]any{"checked": len(addresses), "damaged": faults}, func(out *table) {
			for _, fault := range faults {
				out.row(fault)
			}
			out.row(fmt.Sprintf("%d artifacts checked, %d damaged", len(addresses), len(faults)))
		})
		if len(faults) > 0 && !forget {
			return errors.Join(err, errors.New("the store is damaged; pass --forget, and the next run computes those artifacts again"))
		}
		return err
	})
	cmd.Flags().BoolVar(&forget, "forget", false, "drop damaged artifacts, so that they are computed again, and damaged checkpoints")
	return cmd
}
