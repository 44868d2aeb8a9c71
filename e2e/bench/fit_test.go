package bench

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/md"
)

// prepared reads a simulation as the step "frames" does.
func prepared(t testing.TB, simulation Simulation) *md.Dataset {
	system := Must(md.OpenSystem(simulation.Topology))(t)
	allFrames := md.Scan{Runs: simulation.Trajectories}
	ignoreProgress := func(int) {}
	return Must(md.Prepare(t.Context(), system, allFrames, t.TempDir(), ignoreProgress))(t)
}

// contest fits one protein with several tools, and prints a row of the judge's figures for each.
type contest struct {
	t       testing.TB
	all     Simulation
	heldOut Simulation // of heavy atoms only
}

func newContest(t testing.TB, simulation Simulation) contest {
	d := NewDesk(t)
	topology := d.Path("heavy.pdb")
	trajectory := d.Path("held-out.xtc")
	data := prepared(t, simulation)
	coordinates := Must(data.Frames.Gather(data.Frames.HeldOut))(t)
	frames := slices.Collect(slices.Chunk(coordinates, len(data.Mean)))
	OK(t, md.WriteFile(trajectory, data.Protein, frames...))
	OK(t, md.WriteFile(topology, data.Protein, data.Reference))
	heldOut := Simulation{Topology: topology, Trajectories: []string{trajectory}}
	return contest{t: t, all: simulation, heldOut: heldOut}
}

var printedFigures = []string{
	"jsd_bb_each", "jsd_sc_each", "jsd_bb_sum", "jsd_sc_sum", "rmwd", "rmsf_ratio", "pca_w2",
	"angle_rms", "clashes_2.1", "inverted_centres", "novelty",
}

// judge prints the row of the ensemble in a folder, and returns its figures against all frames.
func (c contest) judge(name, out string, seconds float64) map[string]float64 {
	figures := Judge(c.t, c.all, out)
	unseen := Judge(c.t, c.heldOut, out)
	cells := []string{name, fmt.Sprintf("%.0f s", seconds)}
	for _, figure := range printedFigures {
		cells = append(cells, fmt.Sprintf("%s %g", figure, figures[figure]))
	}
	cells = append(cells, fmt.Sprintf("held out: %g, %g, %g",
		unseen["jsd_bb_each"], unseen["jsd_sc_each"], unseen["rmwd"]))
	printRow(cells...)
	return figures
}

// baselineSeconds are the PyTorch baseline's own timings, which leave out Python's start.
type baselineSeconds struct{ Total, Sample float64 }

func (c contest) baseline() baselineSeconds {
	d := NewDesk(c.t)
	d.Write("topology.pdb", d.Read(c.heldOut.Topology))
	script := Args{Shared(c.t, "peer/tuned.py"), "--out", d.Path("ensemble.xtc")}
	printed := Python(c.t, script.With(c.all.Files()...)...)
	var took baselineSeconds
	OK(c.t, json.Unmarshal(printed, &took))
	c.judge("PyTorch", d.Dir, took.Total)
	return took
}

// fitted is a finished fit, whose results are in the folder "out" of its desk.
type fitted struct {
	desk    *Desk
	seconds float64
	judged  map[string]float64
}

// fit starts from an empty store.
func (c contest) fit(recipe string, seed int) fitted {
	d := NewDesk(c.t)
	fit := Args{"fit", "--recipe", recipe, "--seed", strconv.Itoa(seed), "--device", "cpu", "--out", "out"}
	took := measure(d, fit.With(c.all.Files()...)...)
	checkMemory(c.t, recipe, took.peakMiB, fitLimitMiB)

	idle := 1 - busySeconds(d.Artifacts())/took.seconds
	name := fmt.Sprintf("%s, seed %d, %.0f MiB, %.1f%% outside the steps",
		recipe, seed, took.peakMiB, 100*idle)
	judged := c.judge(name, d.Path("out"), took.seconds)
	return fitted{desk: d, seconds: took.seconds, judged: judged}
}

// busySeconds returns the time in which at least one of the artifacts was being computed.
func busySeconds(artifacts []Artifact) float64 {
	started := func(a Artifact) time.Time {
		return a.Finished.Add(-time.Duration(a.Seconds * float64(time.Second)))
	}
	slices.SortFunc(artifacts, func(a, b Artifact) int { return started(a).Compare(started(b)) })

	var busy time.Duration
	var countedUntil time.Time
	for _, artifact := range artifacts {
		from := started(artifact)
		if from.Before(countedUntil) {
			from = countedUntil
		}
		if artifact.Finished.After(from) {
			busy += artifact.Finished.Sub(from)
			countedUntil = artifact.Finished
		}
	}
	return busy.Seconds()
}

// compareSpeeds times the sampling and the scoring of the quick fit beside the baseline and the judge.
func (c contest) compareSpeeds(quick fitted, theirs baselineSeconds) {
	d := quick.desk
	sampling := measure(d, "sample", "out/model.safetensors", "--device", "cpu", "--out", "more.xtc")
	score := Args{"score", "--json"}.With(ScoringFlags(c.all, "out")...)
	var scored *Process
	scoring := seconds(func() { scored = d.Run(score...) })
	judging := seconds(func() { Judge(c.t, c.all, d.Path("out")) })

	fmt.Printf("quick takes %.2f of PyTorch's time; ", quick.seconds/theirs.Total)
	fmt.Printf("sample %.2f s against %.1f s; ", sampling.seconds, theirs.Sample)
	fmt.Printf("score %.2f s against %.2f s\n", scoring, judging)
	CheckAgainstJudge(c.t, scored.Figures(), quick.judged)
}

// BenchmarkFit runs the PyTorch baseline, the quick recipe and three seeds of the default one, one
// after the other.
func BenchmarkFit(b *testing.B) {
	for _, protein := range []string{"trypsin", "pentapeptide"} {
		b.Run(protein, func(b *testing.B) {
			for b.Loop() {
				c := newContest(b, SharedSimulation(b, protein))
				theirs := c.baseline()
				quick := c.fit("quick", 1)
				CheckTargets(b, "quick", protein, quick.judged)
				c.compareSpeeds(quick, theirs)
				for seed := 1; seed <= 3; seed++ {
					tuned := c.fit("tuned", seed)
					CheckTargets(b, "tuned", protein, tuned.judged)
				}
			}
		})
	}
}

func trpCage(t testing.TB) Simulation { return SharedSimulation(t, "trpcage") }

func rhodopsin(t testing.TB) Simulation { return SharedSimulation(t, "rhodopsin") }

// floppyPeptide simulates ten residues of Trp-cage at a high temperature.
func floppyPeptide(t testing.TB) Simulation {
	topology, _ := Example(t)
	stem := filepath.Join(t.TempDir(), "floppy")
	Python(t, InRepository(t, "e2e/testdata/floppy.py"), topology, stem)
	return Simulation{Topology: stem + ".pdb", Trajectories: []string{stem + ".xtc"}}
}

// BenchmarkUntuned compares the default fit with the baseline on proteins that have no targets of
// their own.
func BenchmarkUntuned(b *testing.B) {
	simulations := map[string]func(testing.TB) Simulation{
		"trpcage":   trpCage,
		"rhodopsin": rhodopsin,
		"floppy":    floppyPeptide,
	}
	for name, simulation := range simulations {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				c := newContest(b, simulation(b))
				c.baseline()
				c.fit("tuned", 1)
			}
		})
	}
}

// BenchmarkOtherSystems fits systems of other kinds with no options.
func BenchmarkOtherSystems(b *testing.B) {
	simulations := map[string]func(testing.TB) Simulation{
		"complex":   SolvatedComplex,
		"capped":    CappedPeptide,
		"rhodopsin": rhodopsin,
	}
	for name, simulation := range simulations {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				d := NewDesk(b)
				fit := Args{"fit", "--out", "out"}.With(simulation(b).Files()...)
				took := measure(d, fit...)
				figures := d.Figures("out")
				for _, figure := range []string{"bond_rms", "clashes_2.1", "jsd_bb_each", "novelty"} {
					b.ReportMetric(figures[figure], figure)
				}
				reportMemory(b, took.peakMiB, fitLimitMiB)
			}
		})
	}
}
