package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/internal/device"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/workers"
)

type finding struct {
	Check  string `json:"check"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"` // for a fault, with its remedy
}

func (a *app) doctorCommand() *cobra.Command {
	var choice string
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check the build, the device, the store and the server, and name each remedy",
		Example: "  ldfpg doctor --device cuda", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var findings []finding
			faults := 0
			add := func(check string) func(detail string, err error) {
				return func(detail string, err error) {
					if err != nil {
						detail, faults = err.Error(), faults+1
					}
					findings = append(findings, finding{check, err == nil, detail})
				}
			}
			add("simd")(checkBuild())
			add("device")(checkDevice(choice))
			add("store")(a.checkStore(cmd.Context()))
			add("server")(a.checkServer(cmd.Context()))
			err := a.print(findings, func(out *table) {
				for _, f := range findings {
					out.row(f.Check, map[bool]string{true: "ok", false: "FAULT"}[f.OK], f.Detail)
				}
			})
			if faults > 0 {
				err = errors.Join(err, fmt.Errorf("%d of %d checks failed", faults, len(findings)))
			}
			return err
		},
	}
	a.addFlags(cmd)
	addDeviceFlag(cmd, &choice)
	return cmd
}

func checkBuild() (string, error) {
	if !device.SIMD {
		return "", errors.New(slowBuild)
	}
	return "built with GOEXPERIMENT=simd", nil
}

func checkDevice(choice string) (string, error) {
	name, err := device.Resolve(choice)
	if choice == device.Auto && name == device.CPU {
		reason, _ := device.WhyNotGPU()
		name += " (" + reason.Error() + ")"
	}
	return name, err
}

func (a *app) checkStore(ctx context.Context) (string, error) {
	s, err := a.openStore()
	if err != nil {
		return "", err
	}
	return s.Location + " can be written, read, listed and cleared, and honours conditional writes", s.Probe(ctx)
}

func (a *app) checkServer(ctx context.Context) (string, error) {
	cluster, closer, err := a.dial(ctx)
	if err != nil {
		return "", err
	}
	defer closer()
	if cluster == nil {
		return "the embedded server starts in " + workers.ServerFolder(a.home), errors.Join(os.MkdirAll(a.home, 0o777), workers.CheckEmbedded(ctx, a.home))
	}
	detail := "Temporal answers at " + cluster.Address
	for _, queue := range []string{plan.CPUQueue, plan.GPUQueue} {
		served, err := cluster.Served(ctx, queue)
		if err != nil {
			return "", fmt.Errorf("%w; check TEMPORAL_NAMESPACE, and that the keys give access to it", err)
		}
		if !served {
			detail += fmt.Sprintf("; no worker is free on %s (ldfpg worker --queue %[1]s)", queue)
		}
	}
	return detail, nil
}
