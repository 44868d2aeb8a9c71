package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/activities"
	"github.com/ldfpg/ldfpg/internal/metrics"
	"github.com/ldfpg/ldfpg/internal/model"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/userfiles"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/train"
)

// sampling is the sample command's options, and then its result.
type sampling struct {
	Model    string `json:"model"`
	Samples  int    `json:"samples"`
	Seed     int64  `json:"seed"`
	Out      string `json:"out"`
	Topology string `json:"topology,omitempty"`
	Device   string `json:"device"`
	Variable string `json:"variable,omitempty"`
	*model.Yield
	filter model.Filter
	force  bool
}

func (a *app) sampleCommand() *cobra.Command {
	var o sampling
	cmd := &cobra.Command{
		Use:   "sample MODEL -n N --out FILE",
		Short: "Generate structures from a model file, which needs no server and no store, or from a named artifact",
		Example: "  ldfpg sample results/model.safetensors -n 10000 --seed 2 --out more.xtc --out-top more.pdb\n" +
			"  ldfpg sample my-model --store s3://lab/ldfpg -n 100 --seed 2 --out theirs.pdb\n" +
			"  ldfpg sample results/model.safetensors -n 200 --variable 'distance: [1, 20]' --min 14 --out open.pdb",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Model = args[0]
			if err := a.sample(cmd.Context(), &o); err != nil {
				return err
			}
			if !cmd.Flags().Changed("seed") {
				fmt.Fprintln(a.stderr, "Seed 1 is also a fit's default, so these may repeat its ensemble.xtc. Another --seed gives new structures.")
			}
			if format := strings.ToLower(filepath.Ext(o.Out)); o.Topology == "" && (format == ".xtc" || format == ".dcd") {
				fmt.Fprintf(a.stderr, "%s names no atoms. Open it with the fit's topology.pdb, which --out-top also writes.\n", o.Out)
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.IntVarP(&o.Samples, "samples", "n", 1000, "structures to generate")
	flags.Int64Var(&o.Seed, "seed", 1, "the same seed gives the same structures, and another gives others")
	flags.StringVar(&o.Out, "out", "", "`file` for the structures, in the format that its name gives")
	flags.StringVar(&o.Topology, "out-top", "", "`file` for the topology that goes with them")
	flags.StringVar(&o.Variable, "variable", "", "keep only structures with this collective variable in a range: `YAML`, or a file of it")
	flags.Float64Var(&o.filter.Low, "min", math.Inf(-1), "the lowest value to keep")
	flags.Float64Var(&o.filter.High, "max", math.Inf(1), "the highest value to keep")
	flags.IntVar(&o.filter.MaxDraws, "max-draws", 0, "give up after this many draws (default 1000 for each structure)")
	flags.BoolVar(&o.force, "force", false, "replace files that sample did not write, or that were changed since")
	addDeviceFlag(cmd, &o.Device)
	a.addStoreFlags(cmd)
	require(cmd, "out")
	return cmd
}

func (o *sampling) check() error {
	switch ranged := !math.IsInf(o.filter.Low, -1) || !math.IsInf(o.filter.High, 1); {
	case o.Samples < 1 || o.filter.MaxDraws < 0:
		return step.BadInput("-n and --max-draws must be at least 1")
	case filepath.Clean(o.Out) == filepath.Clean(o.Topology) || userfiles.SameFile(o.Out, o.Topology):
		return step.BadInput("--out and --out-top are both %q; give each a name of its own", o.Out)
	case ranged != (o.Variable != ""):
		return step.BadInput("--variable and a range go together; give it with --min, --max or both")
	}
	return nil
}

func (a *app) resolveFilter(o *sampling, protein *md.Protein) error {
	definition, err := spec.Decode[metrics.VariableSpec]("--variable", o.Variable)
	if err != nil {
		return err
	}
	v, err := definition.Resolve(&protein.Topology)
	if err != nil {
		return step.BadInput("--variable: %w", err)
	}
	if !(o.filter.Low <= o.filter.High) && !v.Circular {
		return step.BadInput("--min is above --max; swap them")
	}
	for _, warning := range v.Warnings {
		a.warn(warning)
	}
	o.Variable, o.filter.Measure, o.filter.Circular = v.Formula, v.Measure, v.Circular
	o.filter.MaxDraws = cmp.Or(o.filter.MaxDraws, 1000*o.Samples)
	return nil
}

func (a *app) sample(ctx context.Context, o *sampling) (err error) {
	if err := o.check(); err != nil {
		return err
	}
	if o.Device, err = a.resolveDevice(o.Device); err != nil {
		return err
	}
	bundle, err := a.loadModel(ctx, o.Model)
	if err != nil {
		return err
	}
	generator, err := model.NewGenerator(o.Device, bundle)
	if err != nil {
		return step.BadInput("%s: %w", o.Model, err)
	}
	defer generator.Close()
	if o.Variable != "" {
		if err := a.resolveFilter(o, generator.Protein); err != nil {
			return err
		}
	}
	out, err := md.Create(o.Out, generator.Protein, o.Samples)
	if err != nil {
		return err
	}
	defer out.Close()
	outputs := map[string]*md.Writer{o.Out: out}
	if o.Topology != "" && !holdsTopology(o.Topology, generator.Protein) {
		topology, err := md.Create(o.Topology, generator.Protein, 1)
		if err != nil {
			return err
		}
		defer topology.Close()
		if err := topology.Write(generator.Protein.Reference); err != nil {
			return err
		}
		outputs[o.Topology] = topology
	}
	if err := o.checkOutputs(outputs); err != nil {
		return err
	}
	if err = a.generate(ctx, o, generator, out); errors.Is(err, model.ErrOutOfReach) {
		return fmt.Errorf("%w %g to %g of %s: %v; widen the range, or raise --max-draws if some were kept. %s was not written",
			err, o.filter.Low, o.filter.High, o.Variable, o.Yield, o.Out)
	}
	if err == nil {
		err = o.commit(outputs)
	}
	if err != nil {
		return err
	}
	return a.print(o, func(out *table) {
		out.row(fmt.Sprintf("%s: %d structures of %d atoms, seed %d", o.Out, o.Samples, len(generator.Protein.Atoms), o.Seed))
		if o.Yield != nil {
			out.row(o.Variable + ": " + o.String())
		}
	})
}

// holdsTopology reports whether a file is already just what would be written to it, as a fit's topology.pdb is.
func holdsTopology(path string, protein *md.Protein) bool {
	there, _, err := store.DigestFile(path)
	if err != nil {
		return false
	}
	scratch, err := os.MkdirTemp("", "ldfpg-")
	if err != nil {
		return false
	}
	defer os.RemoveAll(scratch)
	fresh := filepath.Join(scratch, filepath.Base(path))
	if md.WriteFile(fresh, protein, protein.Reference) != nil {
		return false
	}
	wanted, _, err := store.DigestFile(fresh)
	return err == nil && wanted == there
}

func (o *sampling) checkOutputs(outputs map[string]*md.Writer) error {
	for _, path := range slices.Sorted(maps.Keys(outputs)) {
		if err := userfiles.CheckSingle(path, o.force); err != nil {
			return err
		}
	}
	return nil
}

// commit checks again, since a file may have appeared while the structures were made.
func (o *sampling) commit(outputs map[string]*md.Writer) error {
	if err := o.checkOutputs(outputs); err != nil {
		return err
	}
	for _, path := range []string{o.Out, o.Topology} {
		if outputs[path] == nil {
			continue
		}
		if err := outputs[path].Commit(); err != nil {
			return err
		}
		userfiles.Mark(path)
	}
	return nil
}

// loadModel reads a file or, if there is none of that name, the model in a stored artifact.
func (a *app) loadModel(ctx context.Context, name string) (*train.Weights, error) {
	const file = "model.safetensors"
	if strings.HasPrefix(name, "s3://") {
		return nil, step.BadInput("give the model's name and its store apart, as in 'ldfpg sample my-model --store s3://lab/ldfpg'")
	}
	_, unread := os.Stat(name)
	looksLikePath := strings.HasSuffix(name, ".safetensors") || strings.Contains(name, "/") && !strings.Contains(name, ":")
	if unread != nil && !looksLikePath {
		s, m, err := a.findArtifact(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("there is no file %s, and %w", name, err)
		}
		if !m.Has(file) {
			return nil, step.BadInput("%s is an artifact of %s, which has no %s; name that of a sample step", name, m.Step, file)
		}
		local, err := s.Fetch(ctx, m, file)
		if err != nil {
			return nil, err
		}
		defer local.Close()
		name = filepath.Join(local.Dir, file)
	}
	bundle, err := train.Load(name)
	if err != nil {
		return nil, step.BadInput("%w; name the %s that fit leaves", err, file)
	}
	return bundle, nil
}

func (a *app) generate(ctx context.Context, o *sampling, generator *model.Generator, out *md.Writer) error {
	display := newProgress(a.stderr, false)
	defer display.close()
	display.observe(activities.Event{Kind: activities.Started, Name: "sample"})
	show := func(done float64) {
		display.observe(activities.Event{Kind: activities.Advanced, Name: "sample", Done: done, Total: o.Samples})
	}
	if o.Variable == "" {
		generator.Progress = show
		return generator.Generate(ctx, o.Seed, 0, o.Samples, func(s model.Sample) error { return out.Write(s.Structure) })
	}
	kept := 0.0
	yield, err := generator.GenerateWithin(ctx, o.Seed, o.Samples, o.filter, func(s model.Sample) error {
		kept++
		show(kept)
		return out.Write(s.Structure)
	})
	o.Yield = &yield
	return err
}
