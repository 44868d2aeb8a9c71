package formats

import (
	"bufio"
	"compress/gzip"
	"errors"
	"io"
	"os"

	"github.com/ldfpg/ldfpg/internal/formats/codec"
)

// source is an open file, unpacked if its name ends in .gz.
type source struct {
	file    *os.File
	content *bufio.Reader
}

func openSource(path string) (*source, error) {
	const bufferBytes = 64 << 10
	file, err := os.Open(path)
	if err != nil {
		return nil, Fault(path, "%w; check the path", codec.WithoutPath(err))
	}
	var content io.Reader = file
	if gzipped(path) {
		content, err = gzip.NewReader(file)
		if err != nil {
			refusal := Fault(path, "is not a gzip file (%w); drop .gz from its name", err)
			return nil, errors.Join(refusal, file.Close())
		}
	}
	return &source{file: file, content: bufio.NewReaderSize(content, bufferBytes)}, nil
}

// ReadTopology reads every atom of a file, solvent and hydrogens included.
func ReadTopology(path string) (*codec.Topology, error) {
	f, err := topologyFormat(path)
	if err != nil {
		return nil, err
	}
	in, err := openSource(path)
	if err != nil {
		return nil, err
	}
	defer in.file.Close()
	topology, err := f.readTopology(in.content)
	if errors.Is(err, io.EOF) {
		return nil, Fault(path, "holds no atoms; "+checkTheFile)
	}
	if err != nil {
		return nil, &FileError{Path: path, Err: codec.WithoutPath(codec.InHeader(err))}
	}
	return topology, nil
}

const checkTheFile = "check that it is the right file and was copied whole"

// Reader reads the frames of one file, as they are stored.
type Reader struct {
	path    string
	in      *source
	decoder codec.Decoder
	frames  int
}

// Open opens a trajectory.
func Open(path string) (*Reader, error) {
	in, err := openSource(path)
	if err != nil {
		return nil, err
	}
	decoder, err := newDecoder(path, in.content)
	if err != nil {
		return nil, errors.Join(err, in.file.Close())
	}
	return &Reader{path: path, in: in, decoder: decoder}, nil
}

func newDecoder(path string, in *bufio.Reader) (codec.Decoder, error) {
	f, err := trajectoryFormat(path, in)
	if err != nil {
		return nil, err
	}
	decoder, err := f.newDecoder(in)
	if err != nil {
		return nil, &FileError{Path: path, Err: err}
	}
	return decoder, nil
}

// Next reads the next frame into f, reusing its memory. It returns io.EOF after the last one.
// Messages count frames from 1.
func (r *Reader) Next(f *codec.Frame) error {
	err := r.decoder.Next(f)
	switch {
	case err == nil:
		r.frames++
		return nil
	case errors.Is(err, io.EOF) && r.frames == 0:
		return Fault(r.path, "holds no frames; "+checkTheFile)
	case errors.Is(err, io.EOF):
		return io.EOF
	case errors.Is(err, io.ErrUnexpectedEOF):
		return Fault(r.path, "%w in frame %d; copy it again, or take its %d complete frames "+
			"with --drop-partial (in a spec, drop_partial: true)", ErrCutShort, r.frames+1, r.frames)
	default:
		return Fault(r.path, "frame %d: %w", r.frames+1, codec.WithoutPath(err))
	}
}

// Path returns the path that the file was opened by.
func (r *Reader) Path() string { return r.path }

// Frames returns how many frames have been read. That is also the last one's number in messages.
func (r *Reader) Frames() int { return r.frames }

// ClaimedFrames returns the number of frames in the file's header, if its format has one there.
func (r *Reader) ClaimedFrames() (frames int, counted bool) {
	if counter, ok := r.decoder.(codec.Counter); ok {
		return counter.ClaimedFrames(), true
	}
	return 0, false
}

// Names returns the atoms of the frame that was read last, or nil if the format does not name them.
func (r *Reader) Names() *codec.Topology {
	if namer, ok := r.decoder.(codec.Namer); ok {
		return namer.Names()
	}
	return nil
}

// Close closes the file.
func (r *Reader) Close() error {
	if closer, ok := r.decoder.(io.Closer); ok {
		return errors.Join(closer.Close(), r.in.file.Close())
	}
	return r.in.file.Close()
}
