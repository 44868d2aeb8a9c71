package md

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// readAll returns a file's frames as stored.
func readAll(path string) ([]Frame, error) {
	r, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	var frames []Frame
	for {
		var f Frame
		if err := r.Next(&f); errors.Is(err, io.EOF) {
			return frames, nil
		} else if err != nil {
			return frames, err
		}
		frames = append(frames, f)
	}
}

// visitAll returns the protein's frames, made whole.
func visitAll(t testing.TB, topology string, scan Scan) (frames [][]float32, err error) {
	s, err := OpenSystem(topology)
	if err != nil {
		return nil, err
	}
	return frames, s.Visit(t.Context(), scan, func(_ int, x []float32) error {
		frames = append(frames, slices.Clone(x))
		return nil
	})
}

func openProtein(t testing.TB, topology string) *Protein {
	return NewProtein(Must(OpenSystem(topology))(t).Heavy, Must(visitAll(t, topology, Scan{}))(t)[0])
}

// exampleFrames returns the embedded protein and some of its frames.
func exampleFrames(t testing.TB, n int) (p *Protein, topology string, frames [][]float32) {
	topology, trajectory := Example(t)
	return openProtein(t, topology), topology, Must(visitAll(t, topology, Scan{Runs: []string{trajectory}}))(t)[:n]
}

// xtcBytes encodes frames, with their cells.
func xtcBytes(t rapid.TB, frames ...Frame) []byte {
	var all []byte
	for _, f := range frames {
		var one bytes.Buffer
		out := bufio.NewWriter(&one)
		OK(t, newXTCEncoder(out, nil, 1).write(f.XYZ))
		OK(t, out.Flush())
		for i, v := range f.Cell {
			binary.BigEndian.PutUint32(one.Bytes()[16+4*i:], math.Float32bits(float32(v/nanometre)))
		}
		all = append(all, one.Bytes()...)
	}
	return all
}
