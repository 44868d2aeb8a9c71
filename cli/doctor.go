package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/cli/internal/show"
	"github.com/ldfpg/ldfpg/internal/device"
	"github.com/ldfpg/ldfpg/internal/engine"
)

type finding struct {
	Check string `json:"check"`
	OK    bool   `json:"ok"`
	// Detail says what was found. For a fault it also names the remedy.
	Detail string `json:"detail"`
}

func (a *app) doctorCommand() *cobra.Command {
	var deviceChoice string
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Check the build, the device, the store and the server, and name each remedy",
		Example: examples("ldfpg doctor --device cuda"),
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.doctor(cmd.Context(), deviceChoice) },
	}
	a.addPlaceFlags(cmd)
	addDeviceFlag(cmd, &deviceChoice)
	return cmd
}

func (a *app) doctor(ctx context.Context, deviceChoice string) error {
	findings := []finding{
		check("simd", checkBuild),
		check("device", func() (string, error) { return checkDevice(deviceChoice) }),
		check("store", func() (string, error) { return engine.CheckStore(ctx, a.engineConfig()) }),
		check("server", func() (string, error) { return engine.CheckServer(ctx, a.engineConfig()) }),
	}
	err := a.print(findings, func(out *show.Table) {
		for _, f := range findings {
			verdict := "ok"
			if !f.OK {
				verdict = "FAULT"
			}
			out.Row(f.Check, verdict, f.Detail)
		}
	})
	if err != nil {
		return err
	}
	faults := 0
	for _, f := range findings {
		if !f.OK {
			faults++
		}
	}
	if faults > 0 {
		return fmt.Errorf("%d of %d checks failed", faults, len(findings))
	}
	return nil
}

func check(name string, find func() (detail string, fault error)) finding {
	detail, fault := find()
	if fault != nil {
		return finding{Check: name, Detail: fault.Error()}
	}
	return finding{Check: name, OK: true, Detail: detail}
}

func checkBuild() (string, error) {
	if !device.SIMD {
		return "", errors.New(slowBuild)
	}
	return "built with GOEXPERIMENT=simd", nil
}

func checkDevice(choice string) (string, error) {
	name, err := device.Resolve(choice)
	if err != nil {
		return "", err
	}
	if choice == device.Auto && name == device.CPU {
		reason, _ := device.WhyNotGPU()
		name += " (" + reason.Error() + ")"
	}
	return name, nil
}
