package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/internal/device"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
)

// places says where the server's file and the results are.
type places struct{ home, store string }

func (p *places) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&p.home, "home", cmp.Or(os.Getenv("LDFPG_HOME"), ".ldfpg"), "`folder` of the embedded server and the default store ($LDFPG_HOME)")
	cmd.Flags().StringVar(&p.store, "store", os.Getenv("LDFPG_STORE"), "`folder` of the artifacts and checkpoints, if not in the home ($LDFPG_STORE)")
}

func (p *places) open() (*store.Store, error) {
	if info, err := os.Stat(p.home); err == nil && !info.IsDir() {
		return nil, step.BadInput("the home %s is a file; set LDFPG_HOME to a folder", p.home)
	}
	return store.Open(cmp.Or(p.store, filepath.Join(p.home, "store")))
}

func addSetFlag(cmd *cobra.Command, sets *[]string) {
	cmd.Flags().StringArrayVar(sets, "set", nil, "set `STEP.PARAM=VALUE`; '*' stands for every step that has the parameter")
}

func addDeviceFlag(cmd *cobra.Command, choice *string) {
	cmd.Flags().StringVar(choice, "device", device.Auto, "where models run: auto, cpu or cuda")
}

const slowBuild = "this build has no SIMD and trains up to 10 times slower; build it with GOEXPERIMENT=simd"

// resolveDevice refuses a device that was asked for and is missing.
func (a *app) resolveDevice(choice string) (string, error) {
	name, err := device.Resolve(choice)
	if err != nil {
		return "", step.BadInput("%w", err)
	}
	if name == device.CPU && !device.SIMD {
		a.warn(slowBuild)
	}
	return name, nil
}

func (a *app) warn(message string) { fmt.Fprintln(a.stderr, "warning:", message) }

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
