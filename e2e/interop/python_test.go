package interop

import (
	"path/filepath"
	"testing"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/md"
)

func TestInteropWithPythonAndTheJudge(t *testing.T) {
	Env(t, "LDFPG_PYTHON")
	d := NewDesk(t)
	demo := Args{"demo", "--json", "--out", "out"}.With(Short...)
	trial := d.Run(demo...).Trial()

	script := InRepository(t, "e2e/testdata/open_outputs.py")
	shapes := Python(t, script, d.Path("out"), trial.Folder("frames"), trial.Folder("pool"))
	Equal(t, "shapes", string(shapes), `ensemble (100, 154, 3)
frames (2000, 154, 3)
latents (2000, 20, 20)
model decoder diffusion relax
`)

	example := Simulation{
		Topology:     d.Path("out/example/topology.pdb"),
		Trajectories: []string{d.Path("out/example/run01.xtc")},
	}
	CheckAgainstJudge(t, d.Figures("out"), Judge(t, example, d.Path("out")))
}

func TestInteropJudgePassesThePentapeptide(t *testing.T) {
	Env(t, "LDFPG_PYTHON")
	d := NewDesk(t)
	peptide := SharedSimulation(t, "pentapeptide")
	d.Run(Args{"fit", "--out", "out"}.With(peptide.Files()...)...)
	judged := Judge(t, peptide, d.Path("out"))
	CheckTargets(t, "tuned", "pentapeptide", judged)

	written := Must(md.ReadTopology(d.Path("out/topology.pdb")))(t)
	given := Must(md.OpenSystem(peptide.Topology))(t)
	Equal(t, "atoms, OT1 and OT2 among them", written.Atoms, given.Heavy.Atoms)
	d.Run("inspect", peptide.Topology, "out/ensemble.xtc").Prints("44 heavy atoms")

	score := Args{"score", "--json"}.With(ScoringFlags(peptide, "out")...)
	CheckAgainstJudge(t, d.Run(score...).Figures(), judged)
}

// summary is a part of what "inspect --json" prints.
type summary struct {
	Frames    int
	Chains    []any
	Residues  int                  `json:"protein_residues"`
	LastFrame struct{ RG float64 } `json:"last_frame"`
}

func inspect(d *Desk, args ...string) summary {
	var s summary
	d.Run(Args{"inspect", "--json"}.With(args...)...).Decode(&s)
	return s
}

func TestInteropAPartOfASolvatedComplexIsFittedAndScored(t *testing.T) {
	d := NewDesk(t)
	solvated := SolvatedComplex(t)
	whole := inspect(d, solvated.Files()...)
	Equal(t, "frames", whole.Frames, 30)
	Equal(t, "chains", len(whole.Chains), 2)
	Expect(t, "the chains are together", 0 < whole.LastFrame.RG && whole.LastFrame.RG < 15)

	choice := Args{"--chains", "B", "--residues", "2-19", "--start", "4", "--superpose-atoms", "CA"}
	part := solvated.Files().With(choice...)
	chosen := inspect(d, part...)
	Equal(t, "frames of the part", chosen.Frames, 26)
	Equal(t, "residues of the part", chosen.Residues, 18)

	fit := Args{"fit", "--out", "out", "--samples", "20"}.With(part...).Set("*.train_steps=20")
	d.Run(fit...).Says("only 26 frames")
	d.Run("sample", "out/model.safetensors", "-n", "20", "--out", "more.cif")

	trajectory := solvated.Trajectories[0]
	score := choice.With("score", "--json", "--top", solvated.Topology, "--ref", trajectory)
	for _, ensemble := range []string{"more.cif", trajectory} {
		bondError := d.Run(score.With("--gen", ensemble)...).Figures()["bond_rms"]
		Expect(t, ensemble+" has sound bonds", 0 < bondError && bondError < 0.1)
	}
}

// pythonFolder returns the folder of the interpreter that LDFPG_PYTHON names, or skips the test.
func pythonFolder(t *testing.T) string { return filepath.Dir(Env(t, "LDFPG_PYTHON")) }

func TestInteropTheOpenMMExampleLowersTheEnergy(t *testing.T) {
	d := NewDesk(t)
	d.Env = []string{SearchFirst(pythonFolder(t))}
	recipe := InRepository(t, "examples/exec-openmm/spec.yaml")
	demo := Short.With("demo", "--json", "--recipe", recipe).Set("energy.params.structures=2")
	metrics := d.Run(demo...).Trial().Metrics
	generated := metrics["energy.kj_per_mol.generated"]
	minimised := metrics["energy.kj_per_mol.minimised"]
	t.Logf("the energy goes from %g to %g kJ/mol", generated, minimised)
	Expect(t, "the energy falls", minimised < generated)
	Expect(t, "the energy ends below zero", minimised < 0)
	Mentions(t, d.Read("ldfpg-demo/minimised.pdb"), " HA ", "ENDMDL")
}
