package cli

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/cli/internal/show"
	"github.com/ldfpg/ldfpg/internal/device"
	"github.com/ldfpg/ldfpg/internal/version"
)

type build struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
	SIMD     bool   `json:"simd"`
	GoMLX    string `json:"gomlx"`
	Temporal string `json:"temporal"`
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Show the version, and whether the build has SIMD",
		Example: examples("ldfpg version --json"),
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			b := build{
				Version:  version.Program(),
				Go:       runtime.Version(),
				Platform: runtime.GOOS + "/" + runtime.GOARCH,
				SIMD:     device.SIMD,
				GoMLX:    version.Module("github.com/gomlx/gomlx"),
				Temporal: version.Module("go.temporal.io/server"),
			}
			if !b.SIMD {
				a.warn(slowBuild)
			}
			return a.print(b, func(out *show.Table) {
				out.Row("ldfpg", b.Version)
				out.Row("go", b.Go+" "+b.Platform)
				out.Row("simd", b.SIMD)
				out.Row("gomlx", b.GoMLX)
				out.Row("temporal", b.Temporal)
			})
		},
	}
}
