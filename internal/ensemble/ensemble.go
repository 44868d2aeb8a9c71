// Package ensemble writes a generator's structures among the user's files: all of them, or nothing.
package ensemble

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/model"
)

// Guard protects the user's own files.
type Guard struct {
	// Check refuses a path that must not be written over.
	Check func(path string) error
	// Mark notes that the program has written a file.
	Mark func(path string)
}

// Request says which structures to write, and where.
type Request struct {
	Samples int
	Seed    int64
	// Filter, if set, chooses among the seed's samples.
	Filter *model.Filter
	// Out is the file of the structures. Topology, if set, is that of the first MD frame.
	Out, Topology string
	Guard         Guard
}

// Writer holds the files of a request, which do not have their names until Write has succeeded.
type Writer struct {
	generator *model.Generator
	request   Request
	files     []file // the structures come first
}

type file struct {
	path string
	*md.Writer
}

// Prepare refuses, before anything is generated, a request whose files cannot be written. Close the
// writer when done.
func Prepare(generator *model.Generator, request Request) (*Writer, error) {
	w := &Writer{generator: generator, request: request}
	if err := w.createFiles(); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (w *Writer) createFiles() error {
	protein := w.generator.Protein
	structures, err := md.Create(w.request.Out, protein, w.request.Samples)
	if err != nil {
		return err
	}
	w.files = append(w.files, file{w.request.Out, structures})
	if path := w.request.Topology; path != "" && !holdsTopology(path, protein) {
		topology, err := md.Create(path, protein, 1)
		if err != nil {
			return err
		}
		w.files = append(w.files, file{path, topology})
		if err := topology.Write(protein.Reference); err != nil {
			return err
		}
	}
	return w.checkPaths()
}

func (w *Writer) checkPaths() error {
	byPath := func(a, b file) int { return strings.Compare(a.path, b.path) }
	for _, f := range slices.SortedFunc(slices.Values(w.files), byPath) {
		if err := w.request.Guard.Check(f.path); err != nil {
			return err
		}
	}
	return nil
}

// Close removes what was not finished.
func (w *Writer) Close() {
	for _, f := range w.files {
		f.Close()
	}
}

// Write generates the structures, and then gives the files their names. It tells progress how many are
// done. With a filter it returns the yield, also beside model.ErrOutOfReach.
func (w *Writer) Write(ctx context.Context, progress func(done float64)) (*model.Yield, error) {
	yield, err := w.generate(ctx, progress)
	if err != nil {
		return yield, err
	}
	// A file may have appeared while the structures were made.
	if err := w.checkPaths(); err != nil {
		return yield, err
	}
	for _, f := range w.files {
		if err := f.Commit(); err != nil {
			return yield, err
		}
		w.request.Guard.Mark(f.path)
	}
	return yield, nil
}

func (w *Writer) generate(ctx context.Context, progress func(done float64)) (*model.Yield, error) {
	r := w.request
	write := func(s model.Sample) error { return w.files[0].Write(s.Structure) }
	if r.Filter == nil {
		w.generator.Progress = progress
		return nil, w.generator.Generate(ctx, r.Seed, 0, r.Samples, write)
	}
	kept := 0.0
	yield, err := w.generator.GenerateWithin(ctx, r.Seed, r.Samples, *r.Filter, func(s model.Sample) error {
		kept++
		progress(kept)
		return write(s)
	})
	return &yield, err
}

// holdsTopology reports whether a file is already just what would be written to it, as a fit's
// topology.pdb is. Such a file is left alone.
func holdsTopology(path string, protein *md.Protein) bool {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	wanted, err := topologyBytes(filepath.Base(path), protein)
	if err != nil || info.Size() != int64(len(wanted)) {
		return false
	}
	there, err := os.ReadFile(path)
	return err == nil && bytes.Equal(there, wanted)
}

// topologyBytes returns a protein's topology in the format that a file's name gives.
func topologyBytes(name string, protein *md.Protein) ([]byte, error) {
	scratch, err := os.MkdirTemp("", "ldfpg-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	path := filepath.Join(scratch, name)
	if err := md.WriteFile(path, protein, protein.Reference); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}
