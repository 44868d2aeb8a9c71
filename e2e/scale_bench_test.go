package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/ldfpg/ldfpg/internal/geom"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// enlarged writes a dataset's frames several times over, slightly shaken, as chains side by side that each
// go through them in another order.
func enlarged(d *desk, data *md.Dataset, times, chains int) []string {
	var topology md.Topology
	for chain := range chains {
		atoms, residues := len(topology.Atoms), len(topology.Residues)
		for _, atom := range data.Atoms {
			atom.Residue += residues
			topology.Atoms = append(topology.Atoms, atom)
		}
		for _, r := range data.Residues {
			r.Chain, r.First, r.End = string(rune('A'+chain)), r.First+atoms, r.End+atoms
			topology.Residues = append(topology.Residues, r)
		}
	}
	x, rng, count := make([]float32, chains*len(data.Mean)), train.Random(1, "shake", 0), data.Frames.Len()
	fill := func(frame int) {
		for chain := range chains {
			own := x[chain*len(data.Mean):][:len(data.Mean)]
			OK(d, data.Frames.Read((frame+chain*count/chains)%count, own))
			for i := range own {
				own[i] += 0.03 * (rng.Float32() - 0.5)
			}
			geom.Move(own, geom.Motion{Rotation: [3]geom.Vec{{X: 1}, {Y: 1}, {Z: 1}}, Translation: geom.Vec{X: 4 * geom.Gyration(data.Mean) * float64(chain)}})
		}
	}
	fill(0)
	p := md.NewProtein(topology, x)
	OK(d, md.WriteFile(d.path("large.pdb"), p, x))
	out := Must(md.Create(d.path("large.xtc"), p, times*count))(d)
	defer out.Close()
	for frame := range times * count {
		fill(frame)
		OK(d, out.Write(x))
	}
	OK(d, out.Commit())
	return []string{"large.pdb", "large.xtc"}
}

// BenchmarkScale gives the default recipe the same short trainings on trypsin, on ten times its frames and on
// five times its atoms. A training's memory and its cost for a step do not depend on its length.
func BenchmarkScale(b *testing.B) {
	for _, size := range []struct{ frames, atoms int }{{1, 1}, {10, 1}, {1, 5}} {
		b.Run(fmt.Sprintf("frames=%d,atoms=%d", size.frames, size.atoms), func(b *testing.B) {
			for b.Loop() {
				d := newDesk(b)
				files := enlarged(d, prepared(d, dataset(b, "trypsin")), size.frames, size.atoms)
				var p *process
				b.ReportMetric(seconds(func() {
					p = d.run(0, slices.Concat([]string{"fit", "--device", "cpu", "--out", "out"}, sets("*.train_steps=100"), files)...)
				}), "fit-s")
				b.ReportMetric(p.peakMiB(), "peak-MiB")
			}
		})
	}
}

// BenchmarkManySamples draws a thousand and a million structures of the pentapeptide.
func BenchmarkManySamples(b *testing.B) {
	for b.Loop() {
		d := newDesk(b)
		d.run(0, with([]string{"fit", "--recipe", "quick", "--device", "cpu", "--out", "out"}, dataset(b, "pentapeptide")...)...)
		for _, n := range []string{"1000", "1000000"} {
			var p *process
			took := seconds(func() { p = d.run(0, "sample", "out/model.safetensors", "--device", "cpu", "-n", n, "--out", n+".xtc") })
			fmt.Printf("| %s samples | %.1f s | %.0f MiB |\n", n, took, p.peakMiB())
		}
	}
}
