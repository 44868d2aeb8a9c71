package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/cli/internal/show"
	"github.com/ldfpg/ldfpg/internal/engine"
	"github.com/ldfpg/ldfpg/internal/ensemble"
	"github.com/ldfpg/ldfpg/internal/event"
	"github.com/ldfpg/ldfpg/internal/metrics"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/steps"
	"github.com/ldfpg/ldfpg/internal/userfiles"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/model"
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
		Example: examples(
			"ldfpg sample results/model.safetensors -n 10000 --seed 2 --out more.xtc --out-top more.pdb",
			"ldfpg sample my-model --store s3://lab/ldfpg -n 100 --seed 2 --out theirs.pdb",
			"ldfpg sample results/model.safetensors -n 200 --variable 'distance: [1, 20]' --min 14 --out open.pdb",
		),
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Model = args[0]
			if err := a.sample(cmd.Context(), &o); err != nil {
				return err
			}
			a.printSamplingHints(&o, cmd.Flags().Changed("seed"))
			return nil
		},
	}
	flags := cmd.Flags()
	flags.IntVarP(&o.Samples, "samples", "n", 1000, "structures to generate")
	flags.Int64Var(&o.Seed, "seed", 1, "the same seed gives the same structures, and another gives others")
	flags.StringVar(&o.Out, "out", "", "`file` for the structures, in the format that its name gives")
	flags.StringVar(&o.Topology, "out-top", "", "`file` for the topology that goes with them")
	flags.StringVar(&o.Variable, "variable", "",
		"keep only structures with this collective variable in a range: `YAML`, or a file of it")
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
	if o.Samples < 1 || o.filter.MaxDraws < 0 {
		return step.BadInput("-n and --max-draws must be at least 1")
	}
	if filepath.Clean(o.Out) == filepath.Clean(o.Topology) || userfiles.SameFile(o.Out, o.Topology) {
		return step.BadInput("--out and --out-top are both %q; give each a name of its own", o.Out)
	}
	hasRange := !math.IsInf(o.filter.Low, -1) || !math.IsInf(o.filter.High, 1)
	hasVariable := o.Variable != ""
	if hasRange != hasVariable {
		return step.BadInput("--variable and a range go together; give it with --min, --max or both")
	}
	return nil
}

func (a *app) sample(ctx context.Context, o *sampling) error {
	if err := o.check(); err != nil {
		return err
	}
	device, err := a.resolveDevice(o.Device)
	if err != nil {
		return err
	}
	o.Device = device
	file, err := a.loadModel(ctx, o.Model)
	if err != nil {
		return err
	}
	generator, err := model.NewGenerator(device, steps.Parts(a.steps), file)
	if err != nil {
		return step.BadInput("%s: %w", o.Model, err)
	}
	defer generator.Close()
	if err := a.writeEnsemble(ctx, o, generator); err != nil {
		return err
	}
	atoms := len(generator.Protein.Atoms)
	return a.print(o, func(out *show.Table) {
		out.Linef("%s: %d structures of %d atoms, seed %d", o.Out, o.Samples, atoms, o.Seed)
		if o.Yield != nil {
			out.Linef("%s: %v", o.Variable, o.Yield)
		}
	})
}

// writeEnsemble shows its progress, and notes the filter's yield in the result.
func (a *app) writeEnsemble(ctx context.Context, o *sampling, generator *model.Generator) error {
	request := ensemble.Request{Samples: o.Samples, Seed: o.Seed, Out: o.Out, Topology: o.Topology}
	request.Guard = ensemble.Guard{
		Check: func(path string) error { return userfiles.CheckSingle(path, o.force) },
		Mark:  userfiles.Mark,
	}
	if o.Variable != "" {
		if err := a.resolveFilter(o, generator.Protein); err != nil {
			return err
		}
		request.Filter = &o.filter
	}
	writer, err := ensemble.Prepare(generator, request)
	if err != nil {
		return err
	}
	defer writer.Close()

	a.observe(event.Event{Kind: event.Started, Name: "sample"})
	o.Yield, err = writer.Write(ctx, func(done float64) {
		a.observe(event.Event{Kind: event.Advanced, Name: "sample", Done: done, Total: o.Samples})
	})
	if errors.Is(err, model.ErrOutOfReach) {
		return fmt.Errorf("%w %g to %g of %s: %v; "+
			"widen the range, or raise --max-draws if some were kept. %s was not written",
			err, o.filter.Low, o.filter.High, o.Variable, o.Yield, o.Out)
	}
	return err
}

// resolveFilter completes the filter from --variable, and replaces that option by its formula.
func (a *app) resolveFilter(o *sampling, protein *md.Protein) error {
	const usualDrawsForEach = 1000
	definition, err := spec.Decode[metrics.VariableSpec]("--variable", o.Variable)
	if err != nil {
		return err
	}
	variable, err := definition.Resolve(&protein.Topology)
	if err != nil {
		return step.BadInput("--variable: %w", err)
	}
	inOrder := o.filter.Low <= o.filter.High
	if !inOrder && !variable.Circular {
		return step.BadInput("--min is above --max; swap them")
	}
	for _, warning := range variable.Warnings {
		a.warn(warning)
	}
	o.Variable = variable.Formula
	o.filter.Measure = variable.Measure
	o.filter.Circular = variable.Circular
	o.filter.MaxDraws = cmp.Or(o.filter.MaxDraws, usualDrawsForEach*o.Samples)
	return nil
}

func (a *app) printSamplingHints(o *sampling, seedGiven bool) {
	if !seedGiven {
		a.observe.Note("Seed 1 is also a fit's default, so these may repeat its ensemble.xtc. " +
			"Another --seed gives new structures.")
	}
	format := strings.ToLower(filepath.Ext(o.Out))
	namesNoAtoms := format == ".xtc" || format == ".dcd"
	if namesNoAtoms && o.Topology == "" {
		a.observe.Note(o.Out + " names no atoms. Open it with the fit's topology.pdb, which --out-top also writes.")
	}
}

// loadModel reads the argument MODEL: a file or, if there is none of that name, a stored artifact.
func (a *app) loadModel(ctx context.Context, name string) (*train.Weights, error) {
	if strings.HasPrefix(name, "s3://") {
		return nil, step.BadInput("give the model's name and its store apart, " +
			"as in 'ldfpg sample my-model --store s3://lab/ldfpg'")
	}
	if namesModelFile(name) {
		return readModelFile(name)
	}
	e, err := engine.Open(a.engineConfig())
	if err != nil {
		return nil, fmt.Errorf("there is no file %s, and %w", name, err)
	}
	defer e.Close()
	manifest, err := e.FindArtifact(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("there is no file %s, and %w", name, err)
	}
	if !manifest.Has(model.BundleFile) {
		return nil, step.BadInput("%s is an artifact of %s, which has no %s; name that of a sample step",
			name, manifest.Step, model.BundleFile)
	}
	stored, err := e.OpenFile(ctx, manifest, model.BundleFile)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	return readModelFile(stored.Name())
}

// namesModelFile reports whether a file of that name exists, or the name looks like a path.
func namesModelFile(name string) bool {
	if _, err := os.Stat(name); err == nil {
		return true
	}
	// A folder before a colon is a run's, as in results/best:sample.
	inFolder := strings.Contains(name, "/") && !strings.Contains(name, ":")
	return inFolder || strings.HasSuffix(name, ".safetensors")
}

func readModelFile(path string) (*train.Weights, error) {
	file, err := train.Load(path)
	if err != nil {
		return nil, step.BadInput("%w; name the %s that fit leaves", err, model.BundleFile)
	}
	return file, nil
}
