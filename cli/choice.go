package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/step"
)

// choice is the atoms and frames of the MD that a command is to use. Its flags are the frames step's parameters.
type choice struct {
	md.Selection
	md.Span
}

func (c *choice) targets() map[string]any {
	return map[string]any{
		"chains": &c.Chains, "residues": &c.Residues, "superpose_atoms": &c.SuperposeAtoms, "superpose_residues": &c.SuperposeResidues,
		"start": &c.Start, "stop": &c.Stop, "stride": &c.Stride, "drop_partial": &c.DropPartial,
	}
}

func flagFor(param string) string { return strings.ReplaceAll(param, "_", "-") }

func (a *app) addChoiceFlags(cmd *cobra.Command, c *choice) {
	c.Stride = 1
	for name, target := range c.targets() {
		usage := step.FindParam(a.steps["frames"].Params, name).Tag.Get("doc")
		switch target := target.(type) {
		case *[]string:
			cmd.Flags().StringSliceVar(target, flagFor(name), nil, usage)
		case *int:
			cmd.Flags().IntVar(target, flagFor(name), *target, usage)
		case *bool:
			cmd.Flags().BoolVar(target, flagFor(name), false, usage)
		}
	}
}

// give sets in a spec the flags that were given.
func (c *choice) give(cmd *cobra.Command, s *spec.Spec) (err error) {
	for name, value := range c.targets() {
		if cmd.Flags().Changed(flagFor(name)) {
			err = errors.Join(err, s.Give("--"+flagFor(name), "frames."+name, value))
		}
	}
	return err
}

func (a *app) scanOf(c choice, runs []string) md.Scan {
	return md.Scan{Runs: runs, Span: c.Span, Warn: a.warn}
}
