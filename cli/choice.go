package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/step"
)

// choice is the atoms and frames of the MD that a command is to use. Its flags are parameters of
// the frames step.
type choice struct {
	md.Selection
	md.Span
}

// fields returns a pointer to each field, by the name of its parameter.
func (c *choice) fields() map[string]any {
	return map[string]any{
		"chains":             &c.Chains,
		"residues":           &c.Residues,
		"superpose_atoms":    &c.SuperposeAtoms,
		"superpose_residues": &c.SuperposeResidues,
		"start":              &c.Start,
		"stop":               &c.Stop,
		"stride":             &c.Stride,
		"drop_partial":       &c.DropPartial,
	}
}

func flagFor(param string) string { return strings.ReplaceAll(param, "_", "-") }

// addChoiceFlags takes each flag's help from its parameter, so that the two cannot differ.
func (a *app) addChoiceFlags(cmd *cobra.Command, c *choice) {
	c.Stride = 1
	params := a.steps["frames"].Params
	for name, field := range c.fields() {
		usage := step.FindParam(params, name).Tag.Get("doc")
		switch field := field.(type) {
		case *[]string:
			cmd.Flags().StringSliceVar(field, flagFor(name), *field, usage)
		case *int:
			cmd.Flags().IntVar(field, flagFor(name), *field, usage)
		case *bool:
			cmd.Flags().BoolVar(field, flagFor(name), *field, usage)
		}
	}
}

// give sets in a spec the flags that were given. The others leave a recipe's own values alone.
func (c *choice) give(cmd *cobra.Command, s *spec.Spec) error {
	for name, field := range c.fields() {
		flag := flagFor(name)
		if !cmd.Flags().Changed(flag) {
			continue
		}
		if err := s.Give("--"+flag, "frames."+name, field); err != nil {
			return err
		}
	}
	return nil
}

// framesOf returns what to read of some trajectories.
func (c *choice) framesOf(trajectories []string, warn func(message string)) md.Scan {
	return md.Scan{Runs: trajectories, Span: c.Span, Warn: warn}
}
