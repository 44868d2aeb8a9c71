package md

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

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
	if gzipped(path) {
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
	f, err := formatToRead(path, "read as a topology, which names the atoms and comes first", format.namesAtoms)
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
	in, err := openSource(path)
	if err != nil {
		return nil, err
	}
	f, err := trajectoryFormat(path, in)
	if err != nil {
		return nil, errors.Join(err, in.file.Close())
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

// names returns the atoms of the frame that was read last, or nil if the format does not name them.
func (r *Reader) names() *Topology {
	if named, ok := r.decoder.(interface{ names() *Topology }); ok {
		return named.names()
	}
	return nil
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
