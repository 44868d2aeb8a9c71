package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/internal/device"
	"github.com/ldfpg/ldfpg/step"
)

func addSetFlag(cmd *cobra.Command, sets *[]string) {
	cmd.Flags().StringArrayVar(sets, "set", nil, "set `STEP.PARAM=VALUE`; '*' stands for every step that has the parameter")
}

func addDeviceFlag(cmd *cobra.Command, choice *string) {
	cmd.Flags().StringVar(choice, "device", device.Auto, "where models run: auto, cpu, cuda or xla")
}

const slowBuild = "this build has no SIMD and trains up to 10 times slower; take a release archive, or build it again: GOEXPERIMENT=simd go install ./cmd/ldfpg"

// resolveDevice refuses a device that was asked for and is missing.
func (a *app) resolveDevice(choice string) (string, error) {
	name, err := device.Resolve(choice)
	if err != nil {
		return "", step.BadInput("%w", err)
	}
	for _, warning := range deviceWarnings(choice, name) {
		a.warn(warning)
	}
	return name, nil
}

// deviceWarnings says what makes a choice of device slower than the user may expect.
func deviceWarnings(choice, name string) (warnings []string) {
	if name != device.CPU {
		return nil
	}
	if choice == device.Auto {
		if reason, hasDriver := device.WhyNotGPU(); hasDriver {
			warnings = append(warnings, "computing on the CPU: "+reason.Error())
		}
	}
	if !device.SIMD {
		warnings = append(warnings, slowBuild)
	}
	return warnings
}

func deviceCheck(name string) func() error {
	return func() error { return device.Check(name) }
}

func (a *app) warn(message string) { fmt.Fprintln(a.stderr, "warning:", printable(message)) }

func require(cmd *cobra.Command, flags ...string) {
	for _, name := range flags {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
}

// spreadLists repeats --ref and --gen before each file that follows them, as a shell pattern gives several.
func spreadLists(args []string) []string {
	var out []string
	list, bare := "", false
	for _, arg := range args {
		name, _, joined := strings.Cut(arg, "=")
		switch {
		case slices.Contains([]string{"--ref", "--gen"}, name):
			list, bare = name, !joined
		case strings.HasPrefix(arg, "-"):
			list = ""
		case list != "" && !bare:
			out = append(out, list)
		default:
			bare = false
		}
		out = append(out, arg)
	}
	return out
}
