// Package version says which build this is, and refuses stored data that only a later one can read.
package version

import (
	"cmp"
	"runtime/debug"
)

const module = "github.com/ldfpg/ldfpg"

// stamped is set by the linker in a release.
var stamped string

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
func Program() string { return cmp.Or(stamped, Module(module)) }
