package md

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ldfpg/ldfpg/internal/geom"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// scene is a simulation that a test puts together.
type scene struct {
	Topology
	frames [][]float32
	cell   Cell
}

// newScene returns frames of the example, each superposed on the first and centred, in a cube of 60 Å.
func newScene(t testing.TB, frames int) *scene {
	p, _, all := exampleFrames(t, frames)
	for _, x := range all {
		geom.Superpose(x, p.Reference, nil)
		translate(x, geom.Centroid(x).Scale(-1))
	}
	return &scene{p.Topology, all, cellOf([6]float64{60, 60, 60, 90, 90, 90})}
}

func translate(x []float32, by geom.Vec) {
	for i := range len(x) / 3 {
		geom.Set(x, i, geom.At(x, i).Add(by))
	}
}

// addResidue appends a residue, with each atom where a function puts it in each frame.
func (s *scene) addResidue(r Residue, names []string, at func(frame, atom int) geom.Vec) {
	for atom, name := range names {
		s.add(Atom{Name: name}, r)
		for f := range s.frames {
			v := at(f, atom)
			s.frames[f] = append(s.frames[f], float32(v.X), float32(v.Y), float32(v.Z))
		}
	}
}

// addCopy appends a copy of one of its residues under another name, moved in each frame.
func (s *scene) addCopy(of int, r Residue, move func(frame int) geom.Vec) {
	from := s.Residues[of]
	var names []string
	for _, atom := range s.Atoms[from.First:from.End] {
		names = append(names, atom.Name)
	}
	s.addResidue(r, names, func(f, atom int) geom.Vec { return geom.At(s.frames[f], from.First+atom).Add(move(f)) })
}

// swap makes two atoms change places in the files, with their names.
func (s *scene) swap(i, j int) {
	s.Atoms[i], s.Atoms[j] = s.Atoms[j], s.Atoms[i]
	for _, x := range s.frames {
		first := geom.At(x, i)
		geom.Set(x, i, geom.At(x, j))
		geom.Set(x, j, first)
	}
}

// write saves some frames in a format that names the atoms. A GRO file has no elements.
func (s *scene) write(t testing.TB, name string, frames ...[]float32) string {
	path := filepath.Join(t.TempDir(), name)
	if extension(name) != ".gro" {
		OK(t, WriteFile(path, &Protein{Topology: s.Topology, Bonded: make([][]int, len(s.Atoms))}, frames...))
		return path
	}
	var text strings.Builder
	for _, x := range frames {
		fmt.Fprintf(&text, "scene\n%d\n", len(s.Atoms))
		for i, atom := range s.Atoms {
			r := s.Residues[atom.Residue]
			at := geom.At(x, i).Scale(1.0 / nanometre)
			fmt.Fprintf(&text, "%5s%-5s%5s%5d%10.5f%10.5f%10.5f\n", r.Number, r.Name, atom.Name, i+1, at.X, at.Y, at.Z)
		}
		text.WriteString("0 0 0\n")
	}
	return Write(t, filepath.Dir(path), name, text.String())
}

// command returns the scene as a topology of that name and one XTC file.
func (s *scene) command(t testing.TB, topology string) command {
	run := writeRun(t, filepath.Join(t.TempDir(), "run.xtc"), s.cell, s.frames)
	return command{topology: s.write(t, topology, s.frames[0]), runs: []string{run}}
}

func writeRun(t testing.TB, path string, cell Cell, frames [][]float32) string {
	var all []Frame
	for _, x := range frames {
		all = append(all, Frame{x, cell})
	}
	return Write(t, filepath.Dir(path), filepath.Base(path), xtcBytes(t, all...))
}

// command is what a user gives to inspect or fit.
type command struct {
	topology string
	runs     []string
	Selection
	Span
}

// inspect returns the summary, the warnings and the error.
func (c command) inspect(t testing.TB) (*Summary, string, error) {
	s, err := c.Open(c.topology)
	if err != nil {
		return nil, "", err
	}
	var warnings []string
	scan := Scan{Runs: c.runs, Span: c.Span, Warn: func(message string) { warnings = append(warnings, message) }}
	summary, err := s.Summarise(t.Context(), scan)
	return summary, strings.Join(warnings, "\n"), err
}

// accepted fails on an error or a warning.
func (c command) accepted(t testing.TB) *Summary {
	t.Helper()
	summary, warnings, err := c.inspect(t)
	OK(t, err)
	Equal(t, "warnings", warnings, "")
	return summary
}

// warned fails unless the input is read with a warning that has the parts.
func (c command) warned(t testing.TB, parts ...string) {
	t.Helper()
	_, warnings, err := c.inspect(t)
	OK(t, err)
	Mentions(t, warnings, parts...)
}

// refused fails unless inspect and Prepare refuse the input alike. It returns the message.
func (c command) refused(t testing.TB, parts ...string) string {
	t.Helper()
	_, _, err := c.inspect(t)
	Refused(t, err, parts...)
	system := Must(c.Open(c.topology))(t)
	_, again := Prepare(t.Context(), system, Scan{Runs: c.runs, Span: c.Span}, t.TempDir(), func(int) {})
	Refused(t, again, err.Error())
	return err.Error()
}

// following returns the command with a flag as a message gives it.
func (c command) following(t testing.TB, message, flag string) command {
	t.Helper()
	found := regexp.MustCompile(flag + ` ([\w:,-]*\w)`).FindStringSubmatch(message)
	if found == nil {
		t.Fatalf("%s is not offered in: %s", flag, message)
	}
	switch flag {
	case "--start":
		c.Start = Must(strconv.Atoi(found[1]))(t)
	case "--stop":
		c.Stop = Must(strconv.Atoi(found[1]))(t)
	case "--chains":
		c.Chains = strings.Split(found[1], ",")
	case "--residues":
		c.Residues = strings.Split(found[1], ",")
	}
	return c
}

func (c command) withRuns(runs ...string) command {
	c.runs = slices.Clone(runs)
	return c
}
