// Package formats reads and writes the files of simulations. It knows no chemistry: atoms are only
// names and coordinates.
//
// This package tells a file's format, opens it, and puts its path and frame into messages. The
// codecs are below it: topologies has the formats that name their atoms, trajectories has those
// with coordinates alone, and codec has what they all share. A new format is a file in one of the
// first two, and an entry in the table here.
package formats

import (
	"bufio"
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/formats/codec"
	"github.com/ldfpg/ldfpg/internal/formats/topologies"
	"github.com/ldfpg/ldfpg/internal/formats/trajectories"
)

// NewEncoder starts a file of an ensemble.
type NewEncoder func(out *bufio.Writer, ensemble codec.Ensemble) codec.Encoder

// format holds what can be done with one type of file. What cannot be done is nil.
type format struct {
	readTopology func(in *bufio.Reader) (*codec.Topology, error)
	newDecoder   func(in *bufio.Reader) (codec.Decoder, error)
	newEncoder   NewEncoder
}

func (f format) namesAtoms() bool   { return f.readTopology != nil }
func (f format) hasFrames() bool    { return f.newDecoder != nil }
func (f format) canBeWritten() bool { return f.newEncoder != nil }

// byExtension has each format under its usual extension.
var byExtension = map[string]format{
	".pdb": {
		readTopology: topologies.ReadPDB,
		newDecoder:   topologies.NewPDBDecoder,
		newEncoder:   topologies.NewPDBEncoder,
	},
	".cif": {
		readTopology: topologies.ReadCIF,
		newDecoder:   topologies.NewCIFDecoder,
		newEncoder:   topologies.NewCIFEncoder,
	},
	".gro":    {readTopology: topologies.ReadGRO, newDecoder: topologies.NewGRODecoder},
	".psf":    {readTopology: topologies.ReadPSF},
	".prmtop": {readTopology: topologies.ReadPrmtop},
	".xtc":    {newDecoder: trajectories.NewXTCDecoder, newEncoder: trajectories.NewXTCEncoder},
	".dcd":    {newDecoder: trajectories.NewDCDDecoder, newEncoder: trajectories.NewDCDEncoder},
	".trr":    {newDecoder: trajectories.NewTRRDecoder},
	".nc":     {newDecoder: trajectories.NewNetCDFDecoder},
	".json":   {newDecoder: trajectories.NewResidueJSONDecoder},
}

// otherExtensions gives the usual extension for each of the less usual ones.
var otherExtensions = map[string]string{
	".ent":    ".pdb",
	".mmcif":  ".cif",
	".pdbx":   ".cif",
	".parm7":  ".prmtop",
	".parm":   ".prmtop",
	".top":    ".prmtop",
	".ncdf":   ".nc",
	".netcdf": ".nc",
}

// extension returns the usual extension of the format that a file's name stands for.
func extension(path string) string {
	unpacked := strings.TrimSuffix(strings.ToLower(path), ".gz")
	written := filepath.Ext(unpacked)
	return cmp.Or(otherExtensions[written], written)
}

func gzipped(path string) bool { return strings.EqualFold(filepath.Ext(path), ".gz") }

// NamesAtoms reports whether a file's format lists the atoms, so that it can be a topology.
func NamesAtoms(path string) bool { return byExtension[extension(path)].namesAtoms() }

// HasFrames reports whether a file's format has coordinates, so that it can be a trajectory.
func HasFrames(path string) bool { return byExtension[extension(path)].hasFrames() }

// TopologyExtensions returns how the names of topologies can end, without the dot.
func TopologyExtensions() []string { return allExtensions(format.namesAtoms) }

// TrajectoryExtensions returns how the names of trajectories can end, without the dot.
func TrajectoryExtensions() []string { return allExtensions(format.hasFrames) }

func allExtensions(serves func(format) bool) []string {
	extensions := usualExtensions(serves)
	for _, other := range slices.Sorted(maps.Keys(otherExtensions)) {
		if serves(byExtension[otherExtensions[other]]) {
			extensions = append(extensions, other)
		}
	}
	all := []string{"gz"}
	for _, dotted := range extensions {
		all = append(all, strings.TrimPrefix(dotted, "."))
	}
	return all
}

func usualExtensions(serves func(format) bool) []string {
	var extensions []string
	for _, usual := range slices.Sorted(maps.Keys(byExtension)) {
		if serves(byExtension[usual]) {
			extensions = append(extensions, usual)
		}
	}
	return extensions
}
