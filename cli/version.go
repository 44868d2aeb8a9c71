package cli

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/internal/device"
	"github.com/ldfpg/ldfpg/internal/version"
)

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Show the version, and whether the build has SIMD",
		Example: "  ldfpg version --json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			v := struct {
				Version  string `json:"version"`
				Go       string `json:"go"`
				Platform string `json:"platform"`
				SIMD     bool   `json:"simd"`
				GoMLX    string `json:"gomlx"`
				Temporal string `json:"temporal"`
			}{
				version.Program(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH, device.SIMD,
				version.Module("github.com/gomlx/gomlx"), version.Module("go.temporal.io/server"),
			}
			if !v.SIMD {
				a.warn(slowBuild)
			}
			return a.print(v, func(out *table) {
				out.row("ldfpg", v.Version)
				out.row("go", v.Go+" "+v.Platform)
				out.row("simd", v.SIMD)
				out.row("gomlx", v.GoMLX)
				out.row("temporal", v.Temporal)
			})
		},
	}
}
