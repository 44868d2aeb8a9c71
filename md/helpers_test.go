package md

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ldfpg/ldfpg/internal/formats/codec"
	"github.com/ldfpg/ldfpg/internal/formats/trajectories"
	"github.com/ldfpg/ldfpg/internal/geom"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// readAll returns a file's frames as stored.
func readAll(t testing.TB, path string) []Frame {
	r := Must(Open(path))(t)
	defer r.Close()
	var frames []Frame
	for {
		var f Frame
		err := r.Next(&f)
		if errors.Is(err, io.EOF) {
			return frames
		}
		OK(t, err)
		frames = append(frames, f)
	}
}

// from returns the options that read all frames of some trajectories.
func from(files ...string) Scan { return Scan{Runs: files} }

// visitAll returns the protein's frames, made whole.
func visitAll(t testing.TB, topology string, options Scan) ([][]float32, error) {
	system, err := OpenSystem(topology)
	if err != nil {
		return nil, err
	}
	var frames [][]float32
	err = system.Visit(t.Context(), options, func(_ int, x []float32) error {
		frames = append(frames, slices.Clone(x))
		return nil
	})
	return frames, err
}

// wholeFrames is visitAll for input that must be accepted.
func wholeFrames(t testing.TB, topology string, options Scan) [][]float32 {
	t.Helper()
	return Must(visitAll(t, topology, options))(t)
}

// prepare makes a dataset in a temporary folder.
func prepare(t testing.TB, system *System, options Scan) (*Dataset, error) {
	return Prepare(t.Context(), system, options, t.TempDir(), func(int) {})
}

// datasetOf returns the dataset of a whole protein.
func datasetOf(t testing.TB, topology string, files ...string) *Dataset {
	t.Helper()
	system := Must(OpenSystem(topology))(t)
	return Must(prepare(t, system, from(files...)))(t)
}

// storedFrame returns one row of a dataset.
func storedFrame(t testing.TB, d *Dataset, row int) []float32 {
	t.Helper()
	return Must(d.Frames.Gather([]int{row}))(t)
}

func openProtein(t testing.TB, topology string) *Protein {
	system := Must(OpenSystem(topology))(t)
	return NewProtein(system.Heavy, wholeFrames(t, topology, Scan{})[0])
}

// example is the embedded protein with its first few frames.
type example struct {
	*Protein
	topology string
	frames   [][]float32
}

func openExample(t testing.TB, frames int) example {
	topology, trajectory := Example(t)
	return example{
		Protein:  openProtein(t, topology),
		topology: topology,
		frames:   wholeFrames(t, topology, from(trajectory))[:frames],
	}
}

// writeTemporary is WriteFile in a temporary folder. It returns the path.
func writeTemporary(t testing.TB, name string, p *Protein, structures ...[]float32) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	OK(t, WriteFile(path, p, structures...))
	return path
}

// xtcBytes encodes frames with a cell, which the encoder itself leaves empty.
func xtcBytes(t rapid.TB, cell Cell, frames [][]float32) []byte {
	const cellOffset = 16 // in a frame's header
	var all []byte
	for _, x := range frames {
		var frame bytes.Buffer
		out := bufio.NewWriter(&frame)
		OK(t, trajectories.NewXTCEncoder(out, codec.Ensemble{}).Write(x))
		OK(t, out.Flush())
		for i, length := range cell {
			bits := math.Float32bits(float32(length / codec.Nanometre))
			binary.BigEndian.PutUint32(frame.Bytes()[cellOffset+4*i:], bits)
		}
		all = append(all, frame.Bytes()...)
	}
	return all
}

// writeXTC writes frames with a cell into a temporary folder, and returns the path.
func writeXTC(t testing.TB, name string, cell Cell, frames [][]float32) string {
	return Write(t, t.TempDir(), name, xtcBytes(t, cell, frames))
}

// pdbAtom is an atom on the x axis.
type pdbAtom struct {
	name      string
	alternate string
	residue   string
	number    string
	x         float64
}

// pdbText returns the records of some atoms in chain A.
func pdbText(atoms ...pdbAtom) string {
	var text []byte
	for _, a := range atoms {
		text = fmt.Appendf(text, "ATOM  ***** %-4s%1s%-4sA%4s    %8.3f   0.000   0.000\n",
			a.name, a.alternate, a.residue, a.number, a.x)
	}
	return string(text)
}

func translate(x []float32, by geom.Vec) {
	for i := range len(x) / 3 {
		geom.Set(x, i, geom.At(x, i).Add(by))
	}
}

func centre(x []float32) { translate(x, geom.Centroid(x).Scale(-1)) }

func swapPoints(x []float32, i, j int) {
	first, second := geom.At(x, i), geom.At(x, j)
	geom.Set(x, i, second)
	geom.Set(x, j, first)
}
