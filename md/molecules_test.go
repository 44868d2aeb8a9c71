package md

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ldfpg/ldfpg/internal/geom"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// solvated returns a protein with a hydrogen on each residue, among water, a ligand and an ion.
func solvated(protein *scene) *scene {
	s := &scene{frames: make([][]float32, len(protein.frames))}
	addMolecule := func(name string, atoms ...string) {
		residue := Residue{Name: name, Number: strconv.Itoa(len(s.Residues) + 1)}
		for i, atom := range atoms {
			s.addAtom(atom, residue, func(int) geom.Vec { return geom.Vec{X: 25, Y: float64(i)} })
		}
	}
	addMolecule("SOL", "OW", "HW1", "HW2", "MW")
	for _, residue := range protein.Residues {
		for i := residue.First; i < residue.End; i++ {
			at := func(f int) geom.Vec { return geom.At(protein.frames[f], i) }
			s.addAtom(protein.Atoms[i].Name, residue, at)
		}
		s.addAtom("H", residue, func(int) geom.Vec { return geom.Vec{} })
	}
	addMolecule("LIG", "C1", "O1", "H1")
	addMolecule("NA", "NA")
	return s
}

// framesWithout returns the frames without the atoms and the residues that have some names.
func (s *scene) framesWithout(names ...string) [][]float32 {
	dropped := func(i int) bool {
		atom := s.Atoms[i]
		residue := s.Residues[atom.Residue]
		return slices.Contains(names, atom.Name) || slices.Contains(names, residue.Name)
	}
	kept := slices.DeleteFunc(Sequence(len(s.Atoms)), dropped)
	var frames [][]float32
	for _, x := range s.frames {
		frames = append(frames, geom.Select(x, kept))
	}
	return frames
}

func TestATrajectoryWithoutTheSolventGoesWithTheWholeTopology(t *testing.T) {
	protein := newScene(t, 3)
	s := solvated(protein)
	c := s.command(t, "md.gro")
	want := wholeFrames(t, c.topology, c.options())

	var saved []string
	for _, dropped := range []string{"SOL", "SOL NA", "SOL NA LIG", "SOL NA LIG H"} {
		frames := s.framesWithout(strings.Fields(dropped)...)
		saved = append(saved, writeXTC(t, "md.xtc", s.cell, frames))
	}
	Equal(t, "frames", wholeFrames(t, c.topology, from(saved...)), slices.Repeat(want, len(saved)))

	// Generated frames escape the check of bonds, but not when their atoms are only guessed.
	protein.swap(1, "O", "CB")
	generated := protein.command(t, "other.pdb").options()
	generated.Generated = true
	_, err := visitAll(t, c.topology, generated)
	Refused(t, err, "frame 1", "order")
}

// tail is a flat chain of atoms on the side chain of a serine. Its angles are 111°.
type tail struct {
	names      []string
	bondLength float64
	// squeezed, if not 0, is the angle in degrees that places the third atom in the first frame.
	squeezed float64
}

// command returns the example with the tail, under a topology that has no elements.
func (tail tail) command(t testing.TB) command {
	const serine = 19
	s := newScene(t, 3)
	s.Residues[serine].Name = "SPL"
	chain := []int{s.Find(serine, "CA"), s.Find(serine, "CB"), s.Find(serine, "OG")}
	for k, name := range tail.names {
		s.addAtom(name, s.Residues[serine], func(f int) geom.Vec {
			degrees := 111.0
			if f == 0 && k == 2 {
				degrees = cmp.Or(tail.squeezed, degrees)
			}
			sin, cos := math.Sincos(degrees * math.Pi / 180)
			angle := [2]float64{cos, sin}
			trans := [2]float64{-1, 0}
			at := func(i int) geom.Vec { return geom.At(s.frames[f], chain[k+i]) }
			return geom.Place(at(0), at(1), at(2), tail.bondLength, angle, trans)
		})
		chain = append(chain, len(s.Atoms)-1)
	}
	return s.command(t, "top.gro")
}

func TestCarbonsNamedLikeChlorine(t *testing.T) {
	lastElement := func(c command) string {
		atoms := datasetOf(t, c.topology, c.trajectories...).Atoms
		return atoms[len(atoms)-1].Element
	}
	carbons := []string{"CLA", "CLB", "CLC", "CLD"}

	narrow := tail{names: carbons, bondLength: 1.52, squeezed: 100}.command(t)
	Equal(t, "atoms", narrow.accepted(t).ProteinHeavyAtoms, 158)
	Equal(t, "a carbon", lastElement(narrow), "C")

	chlorine := tail{names: []string{"CL1"}, bondLength: 1.75}.command(t)
	chlorine.accepted(t)
	Equal(t, "a chlorine", lastElement(chlorine), "CL")

	wide := tail{names: carbons, bondLength: 1.52}.command(t)
	wide.warned(t, "CLA of SPL 20", "with elements")
	Equal(t, "the element that stored datasets have", lastElement(wide), "CL")
}

func TestAminoAcidsInTheSolventAreRefusedAndTheRemedyWorks(t *testing.T) {
	const glycine = 9
	for _, chain := range []string{"A", "B"} {
		for _, topology := range []string{"top.pdb", "top.gro"} {
			s := newScene(t, 30)
			for n := range 6 {
				free := Residue{Name: "GLY", Chain: chain, Number: strconv.Itoa(101 + n)}
				s.addCopy(glycine, free, func(f int) geom.Vec {
					return geom.Vec{X: float64(10*n + 3*f), Y: float64(7 * f), Z: 30}
				})
			}
			c := s.command(t, topology)
			message := c.refused(t, topology, "GLY", "101", "solvent", "no chain: 6")
			Equal(t, "residues", c.following(t, message, "--chains").ProteinResidues, 20)
		}
	}
}

func TestBoundAndChosenLoneResiduesAreKept(t *testing.T) {
	c := twoChains(t, 30, always).command(t, "top.pdb")
	c.Residues = []string{"A:1-2", "B:12"}
	Equal(t, "a residue chosen alone", c.accepted(t).ProteinResidues, 3)

	s := newScene(t, 30)
	ligand := Residue{Name: "ASN", Chain: "L", Number: "1"}
	outwards := func(f int) geom.Vec { return geom.At(s.frames[f], 0).Unit().Scale(7) }
	s.addCopy(0, ligand, outwards)
	Equal(t, "a ligand", s.command(t, "top.pdb").accepted(t).ProteinResidues, 21)
}

// makeChromophore renames some residues and their atoms, as in GFP's chromophore.
func (s *scene) makeChromophore(residues ...int) {
	for _, r := range residues {
		s.Residues[r].Name = "CRO"
		for i := s.Residues[r].First; i < s.Residues[r].End; i++ {
			s.Atoms[i].Name += "1"
		}
	}
}

func TestAResidueCutFromAChainIsRefusedAndEachRemedyWorks(t *testing.T) {
	s := newScene(t, 3)
	s.makeChromophore(9)
	s.command(t, "top.pdb").refused(t, "top.pdb", "CRO A 10", "between ASP A 9 and GLY A 11",
		"its atom N1 N, its C1 C", "after N1 CA")
	for _, name := range []string{"N", "CA", "C"} {
		s.rename(9, name+"1", name)
	}
	whole := s.command(t, "top.pdb").accepted(t)
	Equal(t, "atoms", whole.ProteinHeavyAtoms, 154)
	Equal(t, "chains", len(whole.Chains), 1)

	s = newScene(t, 3)
	s.makeChromophore(9, 10, 14)
	c := s.command(t, "top.gro")
	c.Residues = []string{"2-19"}
	message := c.refused(t, "CRO 10", "--residues 2-9,12-14,16-19")
	Equal(t, "pieces", len(c.following(t, message, "--residues").Chains), 3)
	c.Residues = []string{"1-9"}
	c.accepted(t)
}

func TestAResidueIsNotCutFromAChainByATrajectoryThatLacksIt(t *testing.T) {
	s := newScene(t, 3)
	s.makeChromophore(9)
	lacking := writeXTC(t, "run.xtc", s.cell, s.framesWithout("CRO"))
	s.command(t, "top.pdb").reading(lacking).refused(t, "CRO A 10")
}

func TestUnknownCapsAreNoCut(t *testing.T) {
	const endOfA, startOfB = 19, 20
	s := twoChains(t, 3, always)
	s.makeChromophore(endOfA, startOfB)
	Equal(t, "residues", s.command(t, "top.pdb").accepted(t).ProteinResidues, 38)
}
