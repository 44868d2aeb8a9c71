// Package version says which build this is.
package version

import "runtime/debug"

const module = "github.com/ldfpg/ldfpg"

// Module returns the version of a module in this build, or "unknown".
func Module(path string) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == path && m.Version != "" {
				return m.Version
			}
		}
	}
	return "unknown"
}

// Program returns the version of ldfpg, also within a plugin author's binary.
func Program() string { return Module(module) }
