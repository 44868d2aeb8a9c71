package cli

import (
	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/internal/device"
	"github.com/ldfpg/ldfpg/internal/engine"
	"github.com/ldfpg/ldfpg/step"
)

func require(cmd *cobra.Command, flags ...string) {
	for _, name := range flags {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
}

func addSetFlag(cmd *cobra.Command, sets *[]string) {
	cmd.Flags().StringArrayVar(sets, "set", nil,
		"set `STEP.PARAM=VALUE`; '*' stands for every step that has the parameter")
}

func addDeviceFlag(cmd *cobra.Command, choice *string) {
	cmd.Flags().StringVar(choice, "device", device.Auto, "where models run: auto, cpu, cuda or xla")
}

const slowBuild = "this build has no SIMD and trains up to 10 times slower; take a release archive, " +
	"or build it again: GOEXPERIMENT=simd go install ./cmd/ldfpg"

// resolveDevice refuses a device that was asked for and is missing. It warns of what makes the one that it
// returns slower than the user may expect.
func (a *app) resolveDevice(choice string) (string, error) {
	name, err := device.Resolve(choice)
	if err != nil {
		return "", step.BadInput("%w", err)
	}
	if name != device.CPU {
		return name, nil
	}
	if choice == device.Auto {
		if reason, hasDriver := device.WhyNotGPU(); hasDriver {
			a.warn("computing on the CPU: " + reason.Error())
		}
	}
	if !device.SIMD {
		a.warn(slowBuild)
	}
	return name, nil
}

func engineDevice(name string) engine.DeviceInfo {
	return engine.DeviceInfo{
		Name:  name,
		IsGPU: device.Accelerated(name),
		Check: func() error { return device.Check(name) },
	}
}
