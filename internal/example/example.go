// Package example embeds a short simulation of Trp-cage. trpcage/SOURCE.txt gives its origin.
package example

import _ "embed" // for the directives below

// The names of the files to fit.
const (
	Topology   = "topology.pdb"
	Trajectory = "run01.xtc"
)

var (
	//go:embed trpcage/topology.pdb
	topology []byte
	//go:embed trpcage/run01.xtc
	trajectory []byte
	//go:embed trpcage/SOURCE.txt
	source []byte
)

// Files returns the example and the note of its origin, by name.
func Files() map[string][]byte {
	return map[string][]byte{Topology: topology, Trajectory: trajectory, "SOURCE.txt": source}
}
