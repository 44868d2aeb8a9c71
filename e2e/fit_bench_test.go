package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/md"
)

func seconds(f func()) float64 {
	start := time.Now()
	f()
	return time.Since(start).Seconds()
}

func prepared(d *desk, files []string) *md.Dataset {
	return Must(md.Prepare(d.Context(), Must(md.OpenSystem(files[0]))(d), md.Scan{Runs: files[1:]}, d.TempDir(), func(int) {}))(d)
}

// contest fits one protein with several tools, and prints a row of the judge's figures for each.
type contest struct {
	*desk
	files, heldOut []string
}

func newContest(d *desk, files []string) contest {
	data := prepared(d, files)
	frames := Must(data.Frames.Gather(data.Frames.HeldOut))(d)
	OK(d, md.WriteFile(d.path("held-out.xtc"), data.Protein, slices.Collect(slices.Chunk(frames, len(data.Mean)))...))
	OK(d, md.WriteFile(d.path("heavy.pdb"), data.Protein, data.Reference))
	return contest{d, files, []string{d.path("heavy.pdb"), d.path("held-out.xtc")}}
}

func (c contest) row(name, out string, took float64) (figures map[string]float64) {
	figures, unseen := judge(c, c.files, out), judge(c, c.heldOut, out)
	fmt.Printf("| %s | %.0f s |", name, took)
	for _, figure := range []string{
		"jsd_bb_each", "jsd_sc_each", "jsd_bb_sum", "jsd_sc_sum", "rmwd", "rmsf_ratio", "pca_w2", "angle_rms", "clashes_2.1", "inverted_centres", "novelty",
	} {
		fmt.Printf(" %s %g |", figure, figures[figure])
	}
	fmt.Printf(" held out: %g, %g, %g |\n", unseen["jsd_bb_each"], unseen["jsd_sc_each"], unseen["rmwd"])
	return figures
}

// baseline returns the PyTorch baseline's own timings, which leave out Python's start.
func (c contest) baseline() (laps map[string]float64) {
	out := c.path("peer")
	OK(c, os.Mkdir(out, 0o777))
	OK(c, os.Link(c.path("heavy.pdb"), out+"/topology.pdb"))
	OK(c, json.Unmarshal(Python(c, with([]string{Shared(c, "peer/tuned.py"), "--out", out + "/ensemble.xtc"}, c.files...)...), &laps))
	c.row("PyTorch", out, laps["total"])
	return laps
}

// fit starts from an empty store.
func (c contest) fit(recipe string, seed int) (d *desk, took float64, figures map[string]float64) {
	d = newDesk(c.TB)
	var p *process
	took = seconds(func() {
		p = d.run(0, with([]string{"fit", "--recipe", recipe, "--seed", strconv.Itoa(seed), "--device", "cpu", "--out", "out"}, c.files...)...)
	})
	if p.peakMiB() > 2048 {
		c.Errorf("%s took %.0f MiB", recipe, p.peakMiB())
	}
	name := fmt.Sprintf("%s, seed %d, %.0f MiB, %.1f%% outside the steps", recipe, seed, p.peakMiB(), 100*(1-inSteps(d)/took))
	return d, took, c.row(name, d.path("out"), took)
}

// inSteps returns the seconds in which any step of the store's artifacts was at work.
func inSteps(d *desk) (busy float64) {
	type span struct {
		Finished time.Time
		Seconds  float64
	}
	var spans []span
	d.run(0, "artifacts", "ls", "--json").decode(&spans)
	slices.SortFunc(spans, func(a, b span) int { return b.Finished.Compare(a.Finished) })
	covered := 0.0 // in seconds back from the end
	for _, s := range spans {
		end := spans[0].Finished.Sub(s.Finished).Seconds()
		busy += max(0, end+s.Seconds-max(end, covered))
		covered = max(covered, end+s.Seconds)
	}
	return busy
}

// BenchmarkFit runs the PyTorch baseline, the quick recipe and three seeds of the default one after the other.
func BenchmarkFit(b *testing.B) {
	for _, protein := range []string{"trypsin", "pentapeptide"} {
		b.Run(protein, func(b *testing.B) {
			for b.Loop() {
				c := newContest(newDesk(b), dataset(b, protein))
				theirs := c.baseline()
				d, took, judged := c.fit("quick", 1)
				checkTargets(b, "quick "+protein, judged)
				var score *process
				sampling := seconds(func() { d.run(0, "sample", "out/model.safetensors", "--device", "cpu", "--out", "more.xtc") })
				scoring := seconds(func() { score = d.run(0, scoreArgs(c.files, "out")...) })
				judging := seconds(func() { judge(b, c.files, d.path("out")) })
				fmt.Printf("quick takes %.2f of PyTorch's time; sample %.2f s against %.1f s; score %.2f s against %.2f s\n",
					took/theirs["total"], sampling, theirs["sample"], scoring, judging)
				var own map[string]float64
				score.decode(&own)
				checkAgainstJudge(b, own, judged)
				for seed := 1; seed <= 3; seed++ {
					_, _, judged := c.fit("tuned", seed)
					checkTargets(b, "tuned "+protein, judged)
				}
			}
		})
	}
}

// BenchmarkUntuned compares the default fit with the baseline on proteins that have no targets of their own.
func BenchmarkUntuned(b *testing.B) {
	for name, files := range map[string]func(*desk) []string{
		"trpcage":   func(d *desk) []string { return dataset(d, "trpcage") },
		"rhodopsin": func(d *desk) []string { return dataset(d, "rhodopsin") },
		"floppy": func(d *desk) []string {
			topology, _ := Example(d)
			Python(d, "testdata/floppy.py", topology, d.path("floppy"))
			return []string{d.path("floppy.pdb"), d.path("floppy.xtc")}
		},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				d := newDesk(b)
				c := newContest(d, files(d))
				c.baseline()
				c.fit("tuned", 1)
			}
		})
	}
}
