package md

import (
	"bufio"
	"fmt"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/ldfpg/ldfpg/internal/formats"
	"github.com/ldfpg/ldfpg/internal/formats/codec"
)

// Writer writes structures in the format that its file's name gives. The file appears, or replaces
// an older one, only on Commit.
type Writer struct {
	file    *renameio.PendingFile
	out     *bufio.Writer
	encoder codec.Encoder
	atoms   int
}

// Create starts a file of that many structures of the protein. Close it when done.
func Create(path string, p *Protein, frames int) (*Writer, error) {
	const bufferBytes = 64 << 10
	newEncoder, err := formats.EncoderFor(path)
	if err != nil {
		return nil, err
	}
	file, err := renameio.NewPendingFile(path,
		renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666))
	if err != nil {
		return nil, formats.Fault(path,
			"cannot be written: %w; check that its folder exists and is yours", codec.WithoutPath(err))
	}
	out := bufio.NewWriterSize(file, bufferBytes)
	return &Writer{
		file:    file,
		out:     out,
		encoder: newEncoder(out, p.ensemble(frames)),
		atoms:   len(p.Atoms),
	}, nil
}

// ensemble tells an encoder what it needs to know of the protein.
func (p *Protein) ensemble(structures int) codec.Ensemble {
	return codec.Ensemble{Topology: p.listing(), Structures: structures, EndsChain: p.endsChain}
}

// Write appends one structure.
func (w *Writer) Write(x []float32) error {
	if len(x) != 3*w.atoms {
		return fmt.Errorf("a structure of %d atoms was given for a protein of %d", len(x)/3, w.atoms)
	}
	return w.encoder.Write(x)
}

// Commit puts the finished file in its place.
func (w *Writer) Commit() error {
	if err := w.encoder.Finish(); err != nil {
		return err
	}
	if err := w.out.Flush(); err != nil {
		return err
	}
	return w.file.CloseAtomicallyReplace()
}

// Close discards the file unless it was committed.
func (w *Writer) Close() error { return w.file.Cleanup() }

// WriteFile writes a few structures at once.
func WriteFile(path string, p *Protein, structures ...[]float32) error {
	w, err := Create(path, p, len(structures))
	if err != nil {
		return err
	}
	defer w.Close()
	for _, x := range structures {
		if err := w.Write(x); err != nil {
			return err
		}
	}
	return w.Commit()
}
