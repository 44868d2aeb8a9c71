package md

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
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

// formatFor returns the format that a file's name stands for, if it can serve the purpose.
func formatFor(path, purpose string, serves func(format) bool) (format, error) {
	if f := formats[extension(path)]; serves(f) {
		return f, nil
	}
	known := slices.DeleteFunc(slices.Sorted(maps.Keys(formats)), func(name string) bool { return !serves(formats[name]) })
	return format{}, fault(path, "cannot be %s; use a file whose name ends in %s", purpose, strings.Join(known, ", "))
}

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

// source is an open file, unpacked if its name ends in .gz.
type source struct {
	*bufio.Reader
	file *os.File
}

func openSource(path string) (*source, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fault(path, "%w; check the path", pathless(err))
	}
	var stream io.Reader = file
	if strings.EqualFold(filepath.Ext(path), ".gz") {
		if stream, err = gzip.NewReader(file); err != nil {
			return nil, errors.Join(fault(path, "is not a gzip file (%w); drop .gz from its name", err), file.Close())
		}
	}
	return &source{bufio.NewReaderSize(stream, 1<<16), file}, nil
}

func pathless(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// ReadTopology reads every atom of a file, solvent and hydrogens included.
func ReadTopology(path string) (*Topology, error) {
	f, err := formatFor(path, "read as a topology, which names the atoms and comes first", format.namesAtoms)
	if err != nil {
		return nil, err
	}
	in, err := openSource(path)
	if err != nil {
		return nil, err
	}
	defer in.file.Close()
	t, err := f.topology(in)
	if errors.Is(err, io.EOF) {
		return nil, fault(path, "holds no atoms; check that it is the right file and was copied whole")
	}
	if err != nil {
		return nil, &FileError{path, pathless(inHeader(err))}
	}
	return t, nil
}

// Reader reads the frames of one file, as they are stored.
type Reader struct {
	path    string
	in      *source
	decoder decoder
	frames  int
}

// Open opens a trajectory.
func Open(path string) (*Reader, error) {
	f, err := formatFor(path, "read as a trajectory", format.hasFrames)
	if err != nil {
		return nil, err
	}
	in, err := openSource(path)
	if err != nil {
		return nil, err
	}
	d, err := f.decoder(in)
	if err != nil {
		return nil, errors.Join(&FileError{path, err}, in.file.Close())
	}
	return &Reader{path: path, in: in, decoder: d}, nil
}

// Next reads the next frame into f, reusing its memory. It returns io.EOF after the last one.
// Messages count frames from 1.
func (r *Reader) Next(f *Frame) error {
	err := r.decoder.next(f)
	switch {
	case err == nil:
		r.frames++
		return nil
	case errors.Is(err, io.EOF) && r.frames == 0:
		return fault(r.path, "holds no frames; check that it is the right file and was copied whole")
	case errors.Is(err, io.EOF):
		return io.EOF
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fault(r.path, "%w in frame %d; copy it again, or take its %d complete frames with --drop-partial (in a spec, drop_partial: true)", errCutShort, r.frames+1, r.frames)
	default:
		return fault(r.path, "frame %d: %w", r.frames+1, pathless(err))
	}
}

var errCutShort = errors.New("is cut short")

// staleCount returns the number of frames in the header of a file that was read to its end, if that is wrong.
func (r *Reader) staleCount() (claimed int, stale bool) {
	if header, ok := r.decoder.(interface{ claimed() int }); ok {
		return header.claimed(), header.claimed() != r.frames
	}
	return 0, false
}

// Close closes the file.
func (r *Reader) Close() (err error) {
	if own, ok := r.decoder.(io.Closer); ok {
		err = own.Close()
	}
	return errors.Join(err, r.in.file.Close())
}

// within turns the end of the input into the error for a frame that is cut short.
func within(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// inHeader explains an end of the input that comes before any frame.
func inHeader(err error) error {
	if errors.Is(within(err), io.ErrUnexpectedEOF) {
		return errors.New("is cut short before its atoms end; copy it again")
	}
	return err
}

func checkAtomCount(atoms int) error {
	if atoms < 1 || atoms > MaxAtoms {
		return fmt.Errorf("the file claims %d atoms, and 1 to %d can be read; it is damaged or too large", atoms, MaxAtoms)
	}
	return nil
}
