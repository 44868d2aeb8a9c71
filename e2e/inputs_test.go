package e2e

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ldfpg/ldfpg/internal/geom"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/md"
)

// solvatedComplex simulates two Trp-cages in a dodecahedron of water, for 30 frames.
func solvatedComplex(d *desk) []string {
	topology, _ := Example(d)
	Python(d, "testdata/simulate.py", topology, d.path("complex"))
	return []string{d.path("complex.cif"), d.path("complex.dcd")}
}

func TestInteropAPartOfASolvatedComplexIsFittedAndScored(t *testing.T) {
	d := newDesk(t)
	files, part := solvatedComplex(d), []string{"--chains", "B", "--residues", "2-19", "--start", "4", "--superpose-atoms", "CA"}
	var whole, chosen md.Summary
	d.run(0, with([]string{"inspect", "--json"}, files...)...).decode(&whole)
	d.run(0, slices.Concat([]string{"inspect", "--json"}, files, part)...).decode(&chosen)
	Equal(t, "frames, chains and residues", []int{whole.Frames, len(whole.Chains), chosen.Frames, chosen.ProteinResidues}, []int{30, 2, 26, 18})
	Equal(t, "the chains are together", whole.LastFrame.Gyration < 15, true)

	p := d.run(0, slices.Concat([]string{"fit", "--out", "out", "--samples", "20"}, files, part, sets("*.train_steps=20"))...)
	Mentions(t, p.stderr.String(), "only 26 frames")
	d.run(0, "sample", "out/model.safetensors", "-n", "20", "--out", "more.cif")
	for _, ensemble := range []string{"more.cif", files[1]} {
		var figures map[string]float64
		d.run(0, with(part, "score", "--json", "--top", files[0], "--ref", files[1], "--gen", ensemble)...).decode(&figures)
		Equal(t, ensemble+" has sound bonds", figures["bond_rms"] > 0 && figures["bond_rms"] < 0.1, true)
	}
}

// BenchmarkOtherSystems fits systems of other kinds with no options.
func BenchmarkOtherSystems(b *testing.B) {
	for name, files := range map[string]func(*desk) []string{
		"complex": solvatedComplex,
		"capped": func(d *desk) []string {
			return []string{Shared(d, "formats/native.pdb"), Shared(d, "formats/frame0.xtc")}
		},
		"rhodopsin": func(d *desk) []string { return dataset(d, "rhodopsin") },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				d := newDesk(b)
				p := d.run(0, with([]string{"fit", "--out", "out"}, files(d)...)...)
				var figures map[string]float64
				OK(b, json.Unmarshal(Read(b, d.path("out/metrics.json")), &figures))
				for _, name := range []string{"bond_rms", "clashes_2.1", "jsd_bb_each", "novelty"} {
					b.ReportMetric(figures[name], name)
				}
				b.ReportMetric(p.peakMiB(), "peak-MiB")
			}
		})
	}
}

func TestABackboneAndACappedPeptideAreFitted(t *testing.T) {
	d := newDesk(t)
	topology, trajectory := Example(t)
	system := Must(md.OpenSystem(topology))(t)
	var models strings.Builder
	OK(t, system.Visit(t.Context(), md.Scan{Runs: []string{trajectory}, Span: md.Span{Stride: 50}}, func(_ int, x []float32) error {
		text, err := md.NewProtein(system.Heavy, x).MarshalText()
		models.WriteString(strings.Join(regexp.MustCompile(`(?m)^(ATOM.{9}(N|CA|C) |END).*\n`).FindAllString(string(text), -1), ""))
		return err
	}))
	fit := func(files ...string) *md.Topology {
		d.run(0, slices.Concat([]string{"fit", "--out", "out", "--samples", "20"}, sets("*.train_steps=20"), files)...)
		Mentions(t, string(Read(t, d.path("out/report.html"))), "jsd_bb_each")
		return Must(md.ReadTopology(d.path("out/topology.pdb")))(t)
	}
	Equal(t, "atoms of the backbone", len(fit(d.write("backbone.pdb", models.String())).Atoms), 3*20)
	Equal(t, "the cap", fit(Shared(t, "formats/native.pdb"), Shared(t, "formats/frame0.xtc")).Residues[0].Name, "ACE")
}

func TestScoreTakesAtomsByName(t *testing.T) {
	d := newDesk(t)
	topology, trajectory := Example(t)
	system := Must(md.OpenSystem(topology))(t)
	oxygen, nitrogen := system.Heavy.Find(0, "OD1"), system.Heavy.Find(0, "ND2")
	order := md.Sequence(len(system.Kept))
	order[oxygen], order[nitrogen] = nitrogen, oxygen
	other := md.Topology{Residues: system.Heavy.Residues}
	for _, atom := range order {
		other.Atoms = append(other.Atoms, system.Heavy.Atoms[atom])
	}
	var usual, swapped [][]float32
	scan := md.Scan{Runs: []string{trajectory}, Span: md.Span{Stride: 50}}
	OK(t, system.Visit(t.Context(), scan, func(_ int, x []float32) error {
		usual = append(usual, slices.Clone(x))
		swapped = append(swapped, geom.Select(x, order))
		return nil
	}))
	OK(t, md.WriteFile(d.path("usual.pdb"), md.NewProtein(system.Heavy, usual[0]), usual...))
	OK(t, md.WriteFile(d.path("swapped.pdb"), md.NewProtein(other, swapped[0]), swapped...))
	d.write("both.pdb", string(Read(t, d.path("usual.pdb")))+string(Read(t, d.path("swapped.pdb"))))

	for ref, gen := range map[string]string{"swapped.pdb": "usual.pdb", "usual.pdb": "both.pdb"} {
		var figures map[string]float64
		d.run(0, "score", "--json", "--top", topology, "--ref", ref, "--gen", gen).decode(&figures)
		Tolerance{Abs: 0.02}.Check(t, gen+" against "+ref, figures["rmwd"], 0)
	}
	p := d.run(2, "fit", topology, "swapped.pdb", "--out", "out")
	Mentions(t, p.stderr.String(), "swapped.pdb", "ND2", "OD1", "another order")
}
