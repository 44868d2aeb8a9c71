package bench

import (
	"fmt"
	"testing"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	"github.com/ldfpg/ldfpg/internal/geom"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// size is a multiple of a protein's frames and of its atoms.
type size struct{ frames, atoms int }

func (s size) String() string { return fmt.Sprintf("frames=%d,atoms=%d", s.frames, s.atoms) }

// sideBySide returns a topology with several copies of a protein, each as a chain of its own.
func sideBySide(data *md.Dataset, chains int) md.Topology {
	var topology md.Topology
	for chain := range chains {
		atomsBefore := len(topology.Atoms)
		residuesBefore := len(topology.Residues)
		for _, atom := range data.Atoms {
			atom.Residue += residuesBefore
			topology.Atoms = append(topology.Atoms, atom)
		}
		for _, residue := range data.Residues {
			residue.Chain = string(rune('A' + chain))
			residue.First += atomsBefore
			residue.End += atomsBefore
			topology.Residues = append(topology.Residues, residue)
		}
	}
	return topology
}

// writeEnlarged writes large.pdb and large.xtc. They have a dataset's frames several times over,
// slightly shaken, as chains side by side that each start at another frame.
func writeEnlarged(d *Desk, data *md.Dataset, s size) {
	const shake = 0.03 // in Å
	chains := s.atoms
	frames := data.Frames.Len()
	spacing := 4 * geom.Gyration(data.Mean)
	rng := train.Random(1, "shake", 0)

	x := make([]float32, chains*len(data.Mean))
	fill := func(frame int) {
		for chain := range chains {
			own := x[chain*len(data.Mean) : (chain+1)*len(data.Mean)]
			lead := chain * frames / chains
			OK(d, data.Frames.Read((frame+lead)%frames, own))
			for i := range own {
				own[i] += shake * (rng.Float32() - 0.5)
			}
			shiftAlongX(own, spacing*float64(chain))
		}
	}

	fill(0)
	protein := md.NewProtein(sideBySide(data, chains), x)
	OK(d, md.WriteFile(d.Path("large.pdb"), protein, x))
	out := Must(md.Create(d.Path("large.xtc"), protein, s.frames*frames))(d)
	defer out.Close()
	for frame := range s.frames * frames {
		fill(frame)
		OK(d, out.Write(x))
	}
	OK(d, out.Commit())
}

func shiftAlongX(structure []float32, distance float64) {
	for i := 0; i < len(structure); i += 3 {
		structure[i] = float32(float64(structure[i]) + distance)
	}
}

// fitEnlarged gives the default recipe short trainings on a multiple of trypsin. A training's memory
// and the cost of a training step do not depend on its length.
func fitEnlarged(b *testing.B, s size) cost {
	d := NewDesk(b)
	writeEnlarged(d, prepared(b, SharedSimulation(b, "trypsin")), s)
	fit := Args{"fit", "large.pdb", "large.xtc", "--device", "cpu", "--out", "out"}
	return measure(d, fit.Set("*.train_steps=100")...)
}

// BenchmarkScale fits trypsin, ten times its frames and five times its atoms. Memory follows the
// batch: more frames may take hardly any more, and more atoms may take more in proportion.
func BenchmarkScale(b *testing.B) {
	plainSize := size{frames: 1, atoms: 1}
	var plain cost
	b.Run(plainSize.String(), func(b *testing.B) {
		for b.Loop() {
			plain = fitEnlarged(b, plainSize)
			b.ReportMetric(plain.seconds, "fit-s")
			reportMemory(b, plain.peakMiB, fitLimitMiB)
		}
	})

	larger := []struct {
		size  size
		limit float64 // as a multiple of the plain fit's peak
	}{
		{size{frames: 10, atoms: 1}, growthLimit},
		{size{frames: 1, atoms: 5}, 5},
	}
	for _, c := range larger {
		b.Run(c.size.String(), func(b *testing.B) {
			if plain.peakMiB == 0 { // The pattern of -bench has left it out.
				plain = fitEnlarged(b, plainSize)
			}
			for b.Loop() {
				took := fitEnlarged(b, c.size)
				b.ReportMetric(took.seconds, "fit-s")
				reportMemory(b, took.peakMiB, c.limit*plain.peakMiB)
			}
		})
	}
}

// BenchmarkManySamples draws a thousand and a million structures of the pentapeptide, which may
// take hardly more memory.
func BenchmarkManySamples(b *testing.B) {
	for b.Loop() {
		d := NewDesk(b)
		peptide := SharedSimulation(b, "pentapeptide")
		fit := Args{"fit", "--recipe", "quick", "--device", "cpu", "--out", "out"}
		d.Run(fit.With(peptide.Files()...)...)

		sample := func(count string) cost {
			command := Args{"sample", "out/model.safetensors", "--device", "cpu"}
			took := measure(d, command.With("-n", count, "--out", count+".xtc")...)
			fmt.Printf("| %s samples | %.1f s | %.0f MiB |\n", count, took.seconds, took.peakMiB)
			return took
		}
		few := sample("1000")
		many := sample("1000000")
		reportMemory(b, many.peakMiB, growthLimit*few.peakMiB)
	}
}
