package md

import (
	"github.com/ldfpg/ldfpg/internal/formats"
	"github.com/ldfpg/ldfpg/internal/formats/codec"
	"github.com/ldfpg/ldfpg/internal/periodic"
)

// Frame is one set of coordinates. Its fields are:
//
//	XYZ  []float32
//	Cell Cell
type Frame = codec.Frame

// Cell is a periodic cell: a [9]float64 with its three edge vectors, one after another. The zero
// value means none. Its method Periodic reports whether there is a cell, and Parameters returns the
// edge lengths and then the angles α, β and γ in degrees.
type Cell = periodic.Cell

// FileError is a fault in one of the user's files, so that another attempt does not help. Its
// method BadInput marks it as such. Its fields are:
//
//	Path string
//	Err  error
type FileError = formats.FileError

// NamesAtoms reports whether a file's format lists the atoms, so that it can be its own topology.
func NamesAtoms(path string) bool { return formats.NamesAtoms(path) }

// TopologyExtensions returns how the names of topologies can end, without the dot.
func TopologyExtensions() []string { return formats.TopologyExtensions() }

// TrajectoryExtensions returns how the names of trajectories can end, without the dot.
func TrajectoryExtensions() []string { return formats.TrajectoryExtensions() }

// ReadTopology reads every atom of a file, solvent and hydrogens included.
func ReadTopology(path string) (*Topology, error) {
	listing, err := formats.ReadTopology(path)
	if err != nil {
		return nil, err
	}
	return (*Topology)(listing), nil
}

// Reader reads the frames of one file as they are stored, with all atoms and no checks.
// System.Visit reads the protein alone, made whole.
type Reader struct {
	file *formats.Reader
}

// Open opens a trajectory.
func Open(path string) (*Reader, error) {
	file, err := formats.Open(path)
	if err != nil {
		return nil, err
	}
	return &Reader{file: file}, nil
}

// Next reads the next frame into f, reusing its memory. It returns io.EOF after the last one.
// Messages count frames from 1.
func (r *Reader) Next(f *Frame) error { return r.file.Next(f) }

// Close closes the file.
func (r *Reader) Close() error { return r.file.Close() }
