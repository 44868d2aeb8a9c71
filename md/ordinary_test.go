package md

import (
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ldfpg/ldfpg/internal/geom"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestATrajectoryWithoutTheSolventGoesWithTheWholeTopology(t *testing.T) {
	s := &scene{frames: make([][]float32, 3)}
	protein := newScene(t, 3)
	add := func(name string, atoms ...string) {
		residue := Residue{Name: name, Number: strconv.Itoa(len(s.Residues) + 1)}
		s.addResidue(residue, atoms, func(_, atom int) geom.Vec { return geom.Vec{X: 25, Y: float64(atom)} })
	}
	add("SOL", "OW", "HW1", "HW2", "MW")
	for _, r := range protein.Residues {
		for i := r.First; i < r.End; i++ {
			s.addResidue(r, []string{protein.Atoms[i].Name}, func(f, _ int) geom.Vec {
				return geom.At(protein.frames[f], i)
			})
		}
		s.addResidue(r, []string{"H"}, func(int, int) geom.Vec { return geom.Vec{} })
	}
	add("LIG", "C1", "O1", "H1")
	add("NA", "NA")
	c := s.command(t, "md.gro")
	want := Must(visitAll(t, c.topology, Scan{Runs: c.runs}))(t)

	var saved []string
	for _, dropped := range []string{"SOL", "SOL NA", "SOL NA LIG", "SOL NA LIG H"} {
		names := strings.Fields(dropped)
		atoms := slices.DeleteFunc(Sequence(len(s.Atoms)), func(i int) bool {
			return slices.Contains(names, s.Atoms[i].Name) || slices.Contains(names, s.Residues[s.Atoms[i].Residue].Name)
		})
		var frames [][]float32
		for _, x := range s.frames {
			frames = append(frames, geom.Select(x, atoms))
		}
		saved = append(saved, writeRun(t, filepath.Join(t.TempDir(), "md.xtc"), s.cell, frames))
	}
	Equal(t, "frames", Must(visitAll(t, c.topology, Scan{Runs: saved}))(t), slices.Repeat(want, len(saved)))

	// Generated frames escape the check of bonds, but not when their atoms are only guessed.
	protein.swap(protein.Find(1, "O"), protein.Find(1, "CB"))
	_, err := visitAll(t, c.topology, Scan{Runs: protein.command(t, "other.pdb").runs, Generated: true})
	Refused(t, err, "frame 1", "order")
}

// withTail returns the example with atoms on the side chain of a serine. Their first frame has one angle of its own.
func withTail(t testing.TB, length, firstAngle float64, names ...string) *scene {
	const serine = 19
	s := newScene(t, 3)
	s.Residues[serine].Name = "SPL"
	behind := []int{s.Find(serine, "CA"), s.Find(serine, "CB"), s.Find(serine, "OG")}
	for k, name := range names {
		s.addResidue(s.Residues[serine], []string{name}, func(f, _ int) geom.Vec {
			angle := 111.0
			if f == 0 && k == 2 {
				angle = firstAngle
			}
			x := s.frames[f]
			a, b, c := geom.At(x, behind[k]), geom.At(x, behind[k+1]), geom.At(x, behind[k+2])
			along := c.Sub(b).Unit()
			aside := b.Sub(a).Cross(along).Cross(along).Unit()
			sin, cos := math.Sincos(angle * math.Pi / 180)
			return c.Sub(along.Scale(length * cos)).Sub(aside.Scale(length * sin))
		})
		behind = append(behind, len(s.Atoms)-1)
	}
	return s
}

func TestCarbonsNamedLikeChlorine(t *testing.T) {
	lastElement := func(c command) string {
		system := Must(OpenSystem(c.topology))(t)
		d := Must(Prepare(t.Context(), system, Scan{Runs: c.runs}, t.TempDir(), func(int) {}))(t)
		return d.Atoms[len(d.Atoms)-1].Element
	}
	narrow := withTail(t, 1.52, 100, "CLA", "CLB", "CLC", "CLD").command(t, "top.gro")
	Equal(t, "atoms", narrow.accepted(t).ProteinHeavyAtoms, 158)
	Equal(t, "a carbon", lastElement(narrow), "C")

	chlorine := withTail(t, 1.75, 111, "CL1").command(t, "top.gro")
	chlorine.accepted(t)
	Equal(t, "a chlorine", lastElement(chlorine), "CL")

	wide := withTail(t, 1.52, 111, "CLA", "CLB", "CLC", "CLD").command(t, "top.gro")
	wide.warned(t, "CLA of SPL 20", "with elements")
	Equal(t, "the element that stored datasets have", lastElement(wide), "CL")
}

func TestABinaryTrajectoryIsKnownUnderAnyOtherName(t *testing.T) {
	dir := t.TempDir()
	files := map[string][]byte{".xtc": xtcBytes(t, Frame{XYZ: sampleXYZ})}
	for _, name := range []string{".nc", ".dcd", ".trr"} {
		files[name] = samples[name]
	}
	for name, data := range files {
		want := Must(readAll(Write(t, dir, "prod"+name, data)))(t)
		for _, other := range []string{"prod.mdcrd", "prod.crd", "prod.trj", "mdcrd"} {
			Equal(t, name+" as "+other, Must(readAll(Write(t, dir, other, data)))(t), want)
		}
	}
}

func TestFormatsThatCannotBeReadGetAdvice(t *testing.T) {
	dir := t.TempDir()
	_, err := OpenSystem(Write(t, dir, "md.tpr", "\x00\x00\x00\x0fVERSION"))
	Refused(t, err, "md.tpr", "GROMACS", "gmx editconf")
	_, err = readAll(Write(t, dir, "prod.mdcrd", "title\n   1.000   2.000   3.000\n"))
	Refused(t, err, "prod.mdcrd", "NetCDF", "cpptraj")
	_, err = readAll(Write(t, dir, "notes.txt", "a"))
	Refused(t, err, "notes.txt", ".xtc")
}

func TestLinesMayEndInACarriageReturn(t *testing.T) {
	s := newScene(t, 8)
	texts := map[string][]byte{".pdb": Read(t, s.write(t, "long.pdb", s.frames...))}
	for _, name := range []string{".gro", ".cif", ".psf", ".prmtop"} {
		texts[name] = samples[name]
	}
	for name, data := range texts {
		usual := Write(t, t.TempDir(), "usual"+name, data)
		text := strings.NewReplacer("\r\n", "\r", "\n", "\r").Replace(string(data))
		returns := Write(t, t.TempDir(), "returns"+name, text)
		Equal(t, name, Must(ReadTopology(returns))(t), Must(ReadTopology(usual))(t))
		if formats[name].hasFrames() {
			Equal(t, name, Must(readAll(returns))(t), Must(readAll(usual))(t))
		}
	}
	doubled := Write(t, t.TempDir(), "doubled.gro", strings.ReplaceAll(string(samples[".gro"]), "\r", "\r\r"))
	Equal(t, "frames with stray returns", len(Must(readAll(doubled))(t)), 2)
}

func TestATopologyWithoutCoordinatesIsDescribed(t *testing.T) {
	psf := "PSF\n 4 !NATOM\n 1 A 1 GLY N N 0 14 0\n 2 A 1 GLY CA C 0 12 0\n" +
		" 3 A 1 GLY C C 0 12 0\n 4 B 7 ALA CA C 0 12 0\n"
	c := command{topology: Write(t, t.TempDir(), "top.psf", psf)}
	summary := c.accepted(t)
	Equal(t, "frames and atoms", []int{summary.Frames, summary.ProteinHeavyAtoms}, []int{0, 4})
	Equal(t, "chains", summary.Chains, []Chain{{1, "GLY 1", "GLY 1", 1}, {2, "ALA 7", "ALA 7", 1}})
	_, err := visitAll(t, c.topology, Scan{})
	Refused(t, err, "top.psf", "no coordinates", "give a trajectory")
}

func TestAnItemOfASelectionMayBeAList(t *testing.T) {
	s := twoChains(t, 1, func(int) bool { return true })
	topology := s.write(t, "top.pdb", s.frames[0])
	joined := Selection{[]string{"A, B"}, []string{"1-5,B:8-12", "15"}, []string{"N,CA"}, []string{"1-2, 4"}}
	apart := Selection{[]string{"A", "B"}, []string{"1-5", "B:8-12", "15"}, []string{"N", "CA"}, []string{"1-2", "4"}}
	Equal(t, "the system", Must(joined.Open(topology))(t), Must(apart.Open(topology))(t))
	Equal(t, "the caller's list", joined.Chains, []string{"A, B"})
}

func TestOneDamagedFrameIsNotBlamedOnTheOrderOfAtoms(t *testing.T) {
	s := newScene(t, 10)
	clear(s.frames[6])
	c := s.command(t, "top.pdb")
	message := c.refused(t, "run.xtc", "frame 7", "damaged")
	Equal(t, "the order is blamed", strings.Contains(message, "order"), false)
	Equal(t, "frames before it", c.following(t, message, "--stop").accepted(t).Frames, 6)

	c.Start = 6
	message = c.refused(t, "frame 7", "damaged")
	Equal(t, "frames after it", c.following(t, message, "--start").accepted(t).Frames, 3)

	s = newScene(t, 3)
	s.cell = Cell{}
	translate(s.frames[2][:3], geom.Vec{X: 60})
	s.command(t, "top.pdb").refused(t, "frame 3", "split across a periodic cell")
}
