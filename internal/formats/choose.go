package formats

import (
	"bufio"
	"strings"
)

// EncoderFor returns the encoder of the format that a file's name stands for.
func EncoderFor(path string) (NewEncoder, error) {
	f, err := formatByName(path, "written", format.canBeWritten)
	if err != nil {
		return nil, err
	}
	if gzipped(path) {
		return nil, Fault(path, "cannot be written packed; drop .gz from its name")
	}
	return f.newEncoder, nil
}

func topologyFormat(path string) (format, error) {
	const purpose = "read as a topology, which names the atoms and comes first"
	return formatToRead(path, purpose, format.namesAtoms)
}

// trajectoryFormat goes by a file's name, and by its first bytes if the name stands for no format.
// Amber, for one, writes NetCDF under any name.
func trajectoryFormat(path string, in *bufio.Reader) (format, error) {
	if _, known := byExtension[extension(path)]; !known {
		if f, found := formatBySignature(in); found {
			return f, nil
		}
	}
	return formatToRead(path, "read as a trajectory", format.hasFrames)
}

// formatToRead is formatByName with advice on the formats that cannot be read.
func formatToRead(path, purpose string, serves func(format) bool) (format, error) {
	if text, known := advice[extension(path)]; known {
		return format{}, Fault(path, "%s", text)
	}
	return formatByName(path, purpose, serves)
}

// formatByName returns the format that a file's name stands for, if it serves the purpose.
func formatByName(path, purpose string, serves func(format) bool) (format, error) {
	if f := byExtension[extension(path)]; serves(f) {
		return f, nil
	}
	choices := strings.Join(usualExtensions(serves), ", ")
	return format{}, Fault(path, "cannot be %s; use a file whose name ends in %s", purpose, choices)
}

// signatures are the bytes by which a binary trajectory shows its format.
var signatures = []struct {
	extension string
	offset    int
	bytes     string
}{
	{extension: ".nc", bytes: "CDF\x01"},
	{extension: ".nc", bytes: "CDF\x02"},
	{extension: ".nc", bytes: "CDF\x05"},
	{extension: ".xtc", bytes: "\x00\x00\x07\xcb"},
	{extension: ".trr", bytes: "\x00\x00\x07\xc9"},
	{extension: ".dcd", offset: 4, bytes: "CORD"},
	{extension: ".dcd", offset: 8, bytes: "CORD"},
}

func formatBySignature(in *bufio.Reader) (f format, found bool) {
	const longest = 12 // the bytes up to the end of any signature
	// A file that is too short for this is compared as far as it goes.
	head, _ := in.Peek(longest)
	for _, s := range signatures {
		if len(head) > s.offset && strings.HasPrefix(string(head[s.offset:]), s.bytes) {
			return byExtension[s.extension], true
		}
	}
	return format{}, false
}

// advice says what to do with files that are often given and cannot be read.
var advice = map[string]string{
	".tpr": "is a GROMACS run input, which cannot be read; " +
		"give the GRO file from 'gmx editconf -f md.tpr -o md.gro'",
	".itp": "is part of a GROMACS topology, which cannot be read; " +
		"give the simulation's .gro or .pdb",
	".cpt": "is a GROMACS checkpoint, which cannot be read; " +
		"give the simulation's .gro, and then its .xtc or .trr",
	".tng": "is in GROMACS's TNG format, which cannot be read; " +
		"convert it with 'gmx trjconv -f md.tng -o md.xtc'",
	".mdcrd":  amberAdvice,
	".inpcrd": amberAdvice,
	".rst7":   amberAdvice,
}

const amberAdvice = "has Amber coordinates, which are read only as a NetCDF trajectory; " +
	"give the prmtop first, and convert text with 'cpptraj -p md.prmtop -y md.mdcrd -x md.nc'"
