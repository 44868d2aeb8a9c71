package md

import (
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ldfpg/ldfpg/internal/formats/codec"
	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/periodic"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// scene is a simulation that a test puts together.
type scene struct {
	Topology
	frames [][]float32
	cell   Cell
}

// newScene returns frames of the example, superposed and centred, in a cube of 60 Å.
func newScene(t testing.TB, frames int) *scene {
	e := openExample(t, frames)
	for _, x := range e.frames {
		geom.Superpose(x, e.Reference, nil)
		centre(x)
	}
	cube := periodic.CellOf([6]float64{60, 60, 60, 90, 90, 90})
	return &scene{Topology: e.Topology, frames: e.frames, cell: cube}
}

func always(int) bool { return true }
func never(int) bool  { return false }

// twoChains returns the example with a copy as chain B. The copy lies 28 Å along z, except in the
// frames in which it is bound, on the opposite side.
func twoChains(t testing.TB, frames int, bound func(frame int) bool) *scene {
	s := newScene(t, frames)
	shifts := make([]geom.Vec, frames)
	for f, x := range s.frames {
		shifts[f].Z = 28
		if bound(f) {
			shifts[f].Z = shiftToTouch(x)
		}
	}
	for r, residue := range slices.Clone(s.Residues) {
		residue.Chain = "B"
		s.addCopy(r, residue, func(f int) geom.Vec { return shifts[f] })
	}
	return s
}

// shiftToTouch returns the negative shift along z that leaves a copy 3 Å from the structure.
func shiftToTouch(x []float32) float64 {
	const gap = 3
	shift := 0.0
	for i := range len(x) / 3 {
		for j := range len(x) / 3 {
			d := geom.At(x, i).Sub(geom.At(x, j))
			if squaredAlongZ := gap*gap - d.X*d.X - d.Y*d.Y; squaredAlongZ > 0 {
				shift = min(shift, d.Z-math.Sqrt(squaredAlongZ))
			}
		}
	}
	return shift
}

// addAtom appends an atom, which is where a function puts it in each frame.
func (s *scene) addAtom(name string, residue Residue, at func(frame int) geom.Vec) {
	s.listing().Add(Atom{Name: name}, residue)
	for f := range s.frames {
		v := at(f)
		s.frames[f] = append(s.frames[f], float32(v.X), float32(v.Y), float32(v.Z))
	}
}

// addCopy appends a copy of one of its residues under another name, moved in each frame.
func (s *scene) addCopy(original int, as Residue, move func(frame int) geom.Vec) {
	residue := s.Residues[original]
	for i := residue.First; i < residue.End; i++ {
		at := func(f int) geom.Vec { return geom.At(s.frames[f], i).Add(move(f)) }
		s.addAtom(s.Atoms[i].Name, as, at)
	}
}

// swap makes two atoms of a residue change places in the files, with their names.
func (s *scene) swap(residue int, a, b string) {
	i, j := s.Find(residue, a), s.Find(residue, b)
	s.Atoms[i], s.Atoms[j] = s.Atoms[j], s.Atoms[i]
	for _, x := range s.frames {
		swapPoints(x, i, j)
	}
}

func (s *scene) rename(residue int, from, to string) { s.Atoms[s.Find(residue, from)].Name = to }

// write saves some frames in a format that names the atoms. A GRO file has no elements.
func (s *scene) write(t testing.TB, name string, frames ...[]float32) string {
	if filepath.Ext(name) != ".gro" {
		unbonded := &Protein{Topology: s.Topology, Bonded: make([][]int, len(s.Atoms))}
		return writeTemporary(t, name, unbonded, frames...)
	}
	var text strings.Builder
	for _, x := range frames {
		fmt.Fprintf(&text, "scene\n%d\n", len(s.Atoms))
		for i, atom := range s.Atoms {
			residue := s.Residues[atom.Residue]
			at := geom.At(x, i).Scale(1.0 / codec.Nanometre)
			fmt.Fprintf(&text, "%5s%-5s%5s%5d%10.5f%10.5f%10.5f\n",
				residue.Number, residue.Name, atom.Name, i+1, at.X, at.Y, at.Z)
		}
		text.WriteString("0 0 0\n")
	}
	return Write(t, t.TempDir(), name, text.String())
}

// command returns the scene as a topology of that name and one XTC file.
func (s *scene) command(t testing.TB, topology string) command {
	return command{
		topology:     s.write(t, topology, s.frames[0]),
		trajectories: []string{writeXTC(t, "run.xtc", s.cell, s.frames)},
	}
}

// command is what a user gives to inspect or fit.
type command struct {
	topology     string
	trajectories []string
	Selection
	Span
}

// reading returns the command with other trajectories.
func (c command) reading(files ...string) command {
	c.trajectories = slices.Clone(files)
	return c
}

func (c command) options() Scan { return Scan{Runs: c.trajectories, Span: c.Span} }

func (c command) inspect(t testing.TB) (summary *Summary, warnings string, err error) {
	system, err := c.Open(c.topology)
	if err != nil {
		return nil, "", err
	}
	options := c.options()
	options.Warn = func(message string) { warnings += message + "\n" }
	summary, err = system.Summarise(t.Context(), options)
	return summary, warnings, err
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
	message := err.Error()

	system := Must(c.Open(c.topology))(t)
	_, err = prepare(t, system, c.options())
	Refused(t, err, message)
	return message
}

// following adds a flag as a message gives it, and fails unless the input is then accepted.
func (c command) following(t testing.TB, message, flag string) *Summary {
	t.Helper()
	found := regexp.MustCompile(flag + ` ([\w:,-]*\w)`).FindStringSubmatch(message)
	if found == nil {
		t.Fatalf("%s is not offered in: %s", flag, message)
	}
	value := found[1]
	switch flag {
	case "--start":
		c.Start = Must(strconv.Atoi(value))(t)
	case "--stop":
		c.Stop = Must(strconv.Atoi(value))(t)
	case "--chains":
		c.Chains = strings.Split(value, ",")
	case "--residues":
		c.Residues = strings.Split(value, ",")
	}
	return c.accepted(t)
}
