package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/activities"
	"github.com/ldfpg/ldfpg/internal/model"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/train"
)

type sampleOptions struct {
	Model    string `json:"model"`
	Samples  int    `json:"samples"`
	Seed     int64  `json:"seed"`
	Out      string `json:"out"`
	Topology string `json:"topology,omitempty"`
	Device   string `json:"device"`
}

func (a *app) sampleCommand() *cobra.Command {
	var o sampleOptions
	cmd := &cobra.Command{
		Use:     "sample MODEL -n N --out FILE",
		Short:   "Generate structures from a model file; needs no server and no store",
		Example: "  ldfpg sample results/model.safetensors -n 10000 --seed 2 --out more.xtc --out-top more.pdb",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Model = args[0]
			return a.sample(cmd.Context(), &o)
		},
	}
	cmd.Flags().IntVarP(&o.Samples, "samples", "n", 1000, "structures to generate")
	cmd.Flags().Int64Var(&o.Seed, "seed", 1, "the same seed gives the same structures, and another gives others")
	cmd.Flags().StringVar(&o.Out, "out", "", "`file` for the structures, in the format that its name gives")
	cmd.Flags().StringVar(&o.Topology, "out-top", "", "`file` for the topology that goes with them")
	addDeviceFlag(cmd, &o.Device)
	require(cmd, "out")
	return cmd
}

func (a *app) sample(ctx context.Context, o *sampleOptions) (err error) {
	if o.Samples < 1 {
		return step.BadInput("-n must be at least 1, not %d", o.Samples)
	}
	if o.Out == o.Topology {
		return step.BadInput("--out and --out-top are both %q; give each a name of its own", o.Out)
	}
	if o.Device, err = a.resolveDevice(o.Device); err != nil {
		return err
	}
	bundle, err := train.Load(o.Model)
	if err != nil {
		return step.BadInput("%w; name the model.safetensors that fit leaves", err)
	}
	generator, err := model.NewGenerator(o.Device, bundle)
	if err != nil {
		return step.BadInput("%s: %w", o.Model, err)
	}
	defer generator.Close()
	out, err := md.Create(o.Out, generator.Protein, o.Samples)
	if err != nil {
		return err
	}
	defer out.Close()
	if o.Topology != "" {
		if err := md.WriteFile(o.Topology, generator.Protein, generator.Protein.Reference); err != nil {
			return err
		}
	}

	display, done := newProgress(a.stderr, []string{"sample"}), 0
	display.observe(activities.Event{Kind: activities.Started})
	err = generator.Generate(ctx, o.Seed, o.Samples, func(s model.Sample) error {
		done++
		display.observe(activities.Event{Kind: activities.Advanced, Done: done, Total: o.Samples})
		return out.Write(s.Structure)
	})
	display.close()
	if err == nil {
		err = out.Commit()
	}
	if err != nil {
		return err
	}
	return a.print(o, func(out *table) {
		out.row(fmt.Sprintf("%s: %d structures of %d atoms, seed %d", o.Out, o.Samples, len(generator.Protein.Atoms), o.Seed))
	})
}
