package md

import (
	"math"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ldfpg/ldfpg/internal/geom"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func wrap(x []float32, cell Cell, offset geom.Vec) Frame {
	f, images := Frame{slices.Clone(x), cell}, cell.lattice()
	for i := range len(x) / 3 {
		at := geom.At(x, i).Add(offset)
		geom.Set(f.XYZ, i, at.Add(images.shift(at)))
	}
	return f
}

// dimer returns two copies of a structure, side by side and touching, as chains A and B.
func dimer(p *Protein) *Protein {
	var both Topology
	x := slices.Concat(p.Reference, p.Reference)
	for _, chain := range []string{"A", "B"} {
		for _, atom := range p.Atoms {
			residue := p.Residues[atom.Residue]
			residue.Chain = chain
			both.add(atom, residue)
		}
	}
	for touching := true; touching; {
		for i := len(x) / 2; i < len(x); i += 3 {
			x[i]++
		}
		touching = false
		geom.Pairs(x, 3.5, func(i, j int, _ float64) { touching = touching || i < len(p.Atoms) && j >= len(p.Atoms) })
	}
	return NewProtein(both, x)
}

func TestAWrappedComplexComesOutWhole(t *testing.T) {
	single, _, _ := exampleFrames(t, 1)
	p, dir, outer := dimer(single), t.TempDir(), t
	topology := filepath.Join(dir, "top.pdb")
	OK(t, WriteFile(topology, p, p.Reference))
	Property(t, func(t *rapid.T) {
		cell := cellOf(rapid.SampledFrom([][6]float64{{70, 70, 70, 90, 90, 90}, {80, 80, 80, 60, 60, 90}, {80, 80, 80, 109.47, 109.47, 109.47}}).Draw(t, "cell"))
		var frames []Frame
		for range 3 {
			sin, cos := math.Sincos(float64(rapid.IntRange(0, 6).Draw(t, "turn")))
			x, offset := slices.Clone(p.Reference), rapid.SliceOfN(rapid.IntRange(-50, 50), 3, 3).Draw(t, "offset")
			geom.Move(x, geom.Motion{Rotation: [3]geom.Vec{{X: cos, Y: -sin}, {X: sin, Y: cos}, {Z: 1}}})
			frames = append(frames, wrap(x, cell, geom.At(Flat(offset), 0)))
		}
		for _, x := range Must(visitAll(outer, topology, Scan{Runs: []string{Write(t, dir, "run.xtc", xtcBytes(t, frames...))}}))(t) {
			geom.Superpose(x, p.Reference, nil)
			Tolerance{Abs: 0.01}.Check(t, "rmsd", geom.RMSD(x, p.Reference), 0)
		}
	})
}

func TestMismatchesAreRefused(t *testing.T) {
	p, topology, frames := exampleFrames(t, 2)
	dir := t.TempDir()
	read := func(frames ...[]float32) error {
		_, err := visitAll(t, topology, Scan{Runs: []string{writeRun(t, filepath.Join(dir, "run.xtc"), Cell{}, frames)}})
		return err
	}
	Refused(t, read(frames[1][:300]), "run.xtc", "frame 1", "100 atoms", topology, "154")
	Refused(t, read(frames[0], frames[1][:300]), "run.xtc", "frame 2", "100 atoms", topology, "154")

	gamma, delta := p.Find(1, "CG"), p.Find(1, "CD1")
	swapped := slices.Clone(frames[1])
	geom.Set(swapped, gamma, geom.At(frames[1], delta))
	geom.Set(swapped, delta, geom.At(frames[1], gamma))
	Refused(t, read(swapped), "run.xtc", "frame 1", "between CB of LEU A 2 and CG of LEU A 2", "order")

	_, err := OpenSystem(Write(t, dir, "water.pdb", pdbLine("O", "", "HOH", "A   1 ", 0)))
	Refused(t, err, "water.pdb", "no protein")
	_, err = OpenSystem(filepath.Join(dir, "run.xtc"))
	Refused(t, err, "run.xtc", "topology", ".pdb")
}

func TestPrepareHoldsOutTheEndOfEachRun(t *testing.T) {
	p, topology, frames := exampleFrames(t, 55)
	dir, runs := t.TempDir(), []string{}
	for name, part := range [][][]float32{frames[:30], frames[30:]} {
		runs = append(runs, filepath.Join(dir, string(rune('a'+name))+".xtc"))
		OK(t, WriteFile(runs[name], p, part...))
	}
	d := Must(Prepare(t.Context(), Must(OpenSystem(topology))(t), Scan{Runs: runs}, dir, func(int) {}))(t)
	Equal(t, "held out", d.Frames.HeldOut, []int{27, 28, 29, 53, 54})
	geom.Superpose(frames[40], frames[0], nil)
	Tolerance{Abs: 1e-4}.Check(t, "frame 40", Must(d.Frames.Gather([]int{40}))(t), frames[40])

	sum := 0.0
	for _, row := range d.Frames.Train {
		sum += float64(Must(d.Frames.Gather([]int{row}))(t)[0])
	}
	Tolerance{Abs: 1e-5}.Check(t, "mean of the training frames", d.Mean[0], sum/50)
}

func TestShortRunsStillHoldOutATenth(t *testing.T) {
	runs := slices.Repeat([]Run{{Frames: 2}}, 15)
	holdOut(runs)
	_, heldOut := split(runs)
	Equal(t, "held out", heldOut, []int{27, 28, 29})
}
