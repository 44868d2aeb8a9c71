package md

import (
	"bufio"
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Frame is one set of coordinates.
type Frame struct {
	XYZ  []float32
	Cell Cell
}

func (f *Frame) resize(atoms int) { f.XYZ = slices.Grow(f.XYZ[:0], 3*atoms)[:3*atoms] }

// decoder reads a file's frames in order. After the last it returns io.EOF, and within one, io.ErrUnexpectedEOF.
type decoder interface {
	next(f *Frame) error
}

// encoder writes structures of one protein.
type encoder interface {
	write(x []float32) error
	finish() error
}

// format holds what can be done with one type of file; the rest is nil.
type format struct {
	topology func(in *source) (*Topology, error)
	decoder  func(in *source) (decoder, error)
	encoder  func(out *bufio.Writer, p *Protein, frames int) encoder
}

func (f format) namesAtoms() bool { return f.topology != nil }
func (f format) hasFrames() bool  { return f.decoder != nil }

var formats = map[string]format{
	".pdb":    {readPDBTopology, newPDBDecoder, newPDBEncoder},
	".cif":    {readCIFTopology, newCIFDecoder, newCIFEncoder},
	".gro":    {readGROTopology, newGRODecoder, nil},
	".psf":    {readPSFTopology, nil, nil},
	".prmtop": {readPrmtopTopology, nil, nil},
	".json":   {nil, newResidueJSON, nil},
	".xtc":    {nil, newXTCDecoder, newXTCEncoder},
	".trr":    {nil, newTRRDecoder, nil},
	".dcd":    {nil, newDCDDecoder, newDCDEncoder},
	".nc":     {nil, newNetCDFDecoder, nil},
}

var otherExtensions = map[string]string{
	".ent": ".pdb", ".mmcif": ".cif", ".pdbx": ".cif", ".parm7": ".prmtop", ".parm": ".prmtop", ".top": ".prmtop", ".ncdf": ".nc", ".netcdf": ".nc",
}

func extension(path string) string {
	written := filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))
	return cmp.Or(otherExtensions[written], written)
}

func gzipped(path string) bool { return strings.EqualFold(filepath.Ext(path), ".gz") }

// formatFor returns the format that a file's name stands for, if it can serve the purpose.
func formatFor(path, purpose string, serves func(format) bool) (format, error) {
	if f := formats[extension(path)]; serves(f) {
		return f, nil
	}
	known := slices.DeleteFunc(slices.Sorted(maps.Keys(formats)), func(name string) bool { return !serves(formats[name]) })
	return format{}, fault(path, "cannot be %s; use a file whose name ends in %s", purpose, strings.Join(known, ", "))
}

// advice says what to do with files that are often given and cannot be read.
var advice = map[string]string{
	".tpr":    "is a GROMACS run input, which cannot be read; give the GRO file from 'gmx editconf -f md.tpr -o md.gro'",
	".itp":    "is part of a GROMACS topology, which cannot be read; give the simulation's .gro or .pdb",
	".cpt":    "is a GROMACS checkpoint, which cannot be read; give the simulation's .gro, and then its .xtc or .trr",
	".tng":    "is in GROMACS's TNG format, which cannot be read; convert it with 'gmx trjconv -f md.tng -o md.xtc'",
	".mdcrd":  amberAdvice,
	".inpcrd": amberAdvice,
	".rst7":   amberAdvice,
}

const amberAdvice = "has Amber coordinates, which are read only as a NetCDF trajectory; " +
	"give the prmtop first, and convert text with 'cpptraj -p md.prmtop -y md.mdcrd -x md.nc'"

// formatToRead is formatFor with advice on the formats that cannot be read.
func formatToRead(path, purpose string, serves func(format) bool) (format, error) {
	if text, known := advice[extension(path)]; known {
		return format{}, fault(path, "%s", text)
	}
	return formatFor(path, purpose, serves)
}

// signatures are the bytes by which a binary trajectory shows its format.
var signatures = []struct {
	extension string
	offset    int
	bytes     string
}{
	{".nc", 0, "CDF\x01"},
	{".nc", 0, "CDF\x02"},
	{".nc", 0, "CDF\x05"},
	{".xtc", 0, "\x00\x00\x07\xcb"},
	{".trr", 0, "\x00\x00\x07\xc9"},
	{".dcd", 4, "CORD"},
	{".dcd", 8, "CORD"},
}

// trajectoryFormat goes by a file's name, and by its first bytes if the name stands for no format.
// Amber, for one, writes NetCDF under any name.
func trajectoryFormat(path string, in *source) (format, error) {
	if _, named := formats[extension(path)]; !named {
		head, _ := in.Peek(12) // a file that is shorter has no signature
		for _, s := range signatures {
			if len(head) > s.offset && strings.HasPrefix(string(head[s.offset:]), s.bytes) {
				return formats[s.extension], nil
			}
		}
	}
	return formatToRead(path, "read as a trajectory", format.hasFrames)
}

// NamesAtoms reports whether a file's format lists the atoms, so that it can be its own topology.
func NamesAtoms(path string) bool { return formats[extension(path)].namesAtoms() }

// TopologyExtensions returns how the names of topologies can end, without the dot.
func TopologyExtensions() []string { return extensionsOf(format.namesAtoms) }

// TrajectoryExtensions returns the same for trajectories.
func TrajectoryExtensions() []string { return extensionsOf(format.hasFrames) }

func extensionsOf(serves func(format) bool) []string {
	all := []string{"gz"}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(formats)), slices.Sorted(maps.Keys(otherExtensions))) {
		if serves(formats[extension(name)]) {
			all = append(all, name[1:])
		}
	}
	return all
}
