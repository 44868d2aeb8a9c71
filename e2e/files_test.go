package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

var briefFit = sets("*.train_steps=10", "frames.stride=20", "sample.samples=8")

// visible returns the names of a folder's files, without the hidden ones.
func (d *desk) visible(folder string) (names []string) {
	for _, path := range d.glob(folder + "/[^.]*") {
		names = append(names, filepath.Base(path))
	}
	return names
}

func TestNoCommandReplacesAFileOfTheUsers(t *testing.T) {
	d := newDesk(t)
	d.write("out/example/run01.xtc", "my own run")
	d.write("out/report.html", "my own page")
	demo := with([]string{"demo", "--out", "out"}, briefFit...)
	Mentions(t, d.run(2, demo...).stderr.String(), "run01.xtc exists", "--force")
	OK(t, os.Remove(d.path("out/example/run01.xtc")))
	Mentions(t, d.run(2, demo...).stderr.String(), "report.html exists", "--force")
	Equal(t, "before anything is trained", exists(d.path(".ldfpg")), false)
	d.run(0, with(demo, "--force")...)

	before := d.digests("out")
	sample := []string{"sample", "out/model.safetensors", "-n", "2"}
	for _, outputs := range [][]string{
		{"--out", "out/example/run01.xtc"}, {"--out", "out/ensemble.xtc"}, {"--out", "out/new.xtc", "--out-top", "out/example/topology.pdb"},
	} {
		Mentions(t, d.run(2, with(sample, outputs...)...).stderr.String(), outputs[len(outputs)-1]+" exists", "--force")
	}
	Mentions(t, d.run(2, "artifacts", "get", "out:score", "--out", "out/report.html").stderr.String(), "cannot be written")
	d.run(0, with(sample, "--out", "more.xtc", "--out-top", "out/topology.pdb")...)
	Equal(t, "the folder", d.digests("out"), before)
	d.write("mine.pdb", "mine")
	d.run(0, with(sample, "--out", "mine.pdb", "--force")...)
	Mentions(t, string(Read(t, d.path("mine.pdb"))), "ENDMDL")

	t.Run("a copy of a model holds no MD", func(t *testing.T) {
		d.run(0, "artifacts", "name", "out:sample", "mine")
		Mentions(t, d.run(0, "artifacts", "copy", "mine", "--to", "theirs").stderr.String(), "--with-data")
		var there []struct{ Step string }
		d.run(0, "artifacts", "ls", "--json", "--store", "theirs").decode(&there)
		Equal(t, "artifacts", len(there), 4)
		Equal(t, "arrays", d.glob("theirs/artifacts/*/*/*.zarr"), d.glob("theirs/artifacts/*/*/latents.zarr")[:1]) // the samples' own
		Mentions(t, d.run(0, "artifacts", "show", "mine", "--store", "theirs").stdout.String(), "regression-pool", "not in this store", "sha256:")
		d.run(0, "sample", "mine", "--store", "theirs", "-n", "2", "--out", "theirs.xtc")
		Equal(t, "structures", Read(t, d.path("theirs.xtc")), Read(t, d.path("more.xtc")))
		d.run(0, "artifacts", "copy", "mine", "--to", "theirs", "--with-data")
		Equal(t, "frames, once asked for", len(d.glob("theirs/artifacts/*/*/frames.zarr")), 1)
	})
	t.Run("runs shows the protein and the folder", func(t *testing.T) {
		Mentions(t, d.run(0, "runs").stdout.String(), "tuned  out/example/topology.pdb  out\n")
	})
}

func TestAFolderHoldsOneRunsFiles(t *testing.T) {
	d := newDesk(t)
	d.write("base.yaml", "steps: {a: {uses: probe, retries: 0}}\noutputs: {best.json: a/metrics.json}")
	d.write("out/notes.txt", "mine")
	d.run(0, "run", d.write("scan.yaml", "extends: base.yaml\nsweep: {grid: {a.value: [1, 2]}, objective: a.sum}"), "--out", "out")
	before := d.digests("out")

	d.write("lost.yaml", "extends: base.yaml\nsweep: {grid: {a.value: [3, 4], a.panic: true}, objective: a.sum}")
	Mentions(t, d.run(1, "run", "lost.yaml", "--out", "out").stderr.String(), "left as it was")
	Mentions(t, d.run(2, "artifacts", "name", "lost:a", "x").stderr.String(), "no best trial")
	Mentions(t, d.run(2, "run", d.write("typo.yaml", "extends: base.yaml\noutputs: {z: a/none}"), "--out", "out").stderr.String(), "no such file")
	d.write("unranked.yaml", "extends: base.yaml\nsweep: {grid: {a.value: [5, 6]}}")
	Mentions(t, d.run(0, "run", "unranked.yaml", "--out", "out").stderr.String(), "left as it was")
	Equal(t, "the folder", d.digests("out"), before)
	Mentions(t, d.run(0, "artifacts", "show", "out:a").stdout.String(), `"value":1`)
	Mentions(t, d.run(0, "status", "out").stderr.String(), "taken for lost-", "still those of scan-")

	d.run(0, "run", "base.yaml", "--out", "out")
	Equal(t, "after another run", d.visible("out"), []string{"best.json", "notes.txt", "pipeline.yaml"})
	d.write("out/pipeline.yaml", string(Read(t, d.path("out/pipeline.yaml")))+"# edited\n")
	Mentions(t, d.run(2, "run", "scan.yaml", "--out", "out").stderr.String(), "pipeline.yaml exists", "--force")
	d.run(0, "run", "out/pipeline.yaml", "--out", "out")
	Mentions(t, string(Read(t, d.path("out/pipeline.yaml"))), "# edited")
}

func TestARunIsFoundByItsFolderAndANameIsTheLatest(t *testing.T) {
	d := newDesk(t)
	d.dir = d.path("caf\xe9")
	d.write("spec.yaml", "steps: {a: {uses: probe}}")
	run := func(value int, more ...string) {
		d.run(0, with([]string{"run", "spec.yaml", "--set", fmt.Sprint("a.value=", value)}, more...)...)
	}
	value := func(run string) float64 { return d.run(0, "results", run, "--json").trials()[0].Metrics["a.sum"] }
	run(1, "--out", "one")
	run(2, "--out", "deep/two")
	run(1)
	Equal(t, "results", []float64{value("spec"), value("one"), value("deep/two/"), value(d.path("deep/two"))}, []float64{1, 1, 2, 2})
	Mentions(t, d.run(0, "runs").stdout.String(), " one\n", " deep/two\n")
	Mentions(t, d.run(0, "artifacts", "show", "deep/two:a").stdout.String(), `"value":2`)

	OK(t, os.Rename(d.path("deep/two"), d.path("moved")))
	Equal(t, "a folder that was moved", value("moved"), 2)
	run(3, "--out", "deep/two")
	d.run(0, "resume", "moved")
	Equal(t, "the run that has its old place", value("deep/two"), 3)
	OK(t, os.RemoveAll(d.path("one")))
	d.run(0, "resume", "one")
	Equal(t, "resume writes to the run's folder", d.visible("one"), []string{"pipeline.yaml"})

	d.write(".ldfpg/store/runs/other-00000000.json", "")
	for _, command := range []string{"runs", "status spec", "results spec", "artifacts gc --yes"} {
		Mentions(t, d.run(0, strings.Fields(command)...).stderr.String(), "other-00000000.json", "damaged")
	}
}

func TestACopyOfAFoldersVisibleFilesIsRecognised(t *testing.T) {
	d := newDesk(t)
	d.write("scan.yaml", `steps: {a: {uses: exec, retries: 0, with: {command: [sh, -c, 'test $LDFPG_PARAM_N = 1 -o -e `+d.dir+`/mended']}}}
sweep: {grid: {a.params.n: [1, 2]}}`)
	d.run(1, "run", "scan.yaml", "--out", "out")
	OK(t, os.Remove(d.path("out/.ldfpg-files.json")))
	d.write("mended", "")
	d.run(0, "resume", "scan")
	Equal(t, "failed trials", strings.Count(string(Read(t, d.path("out/results.csv"))), "failed"), 0)

	OK(t, os.Remove(d.path("out/.ldfpg-files.json")))
	d.write("out/sweep.html", string(Read(t, d.path("out/sweep.html")))+"my notes")
	OK(t, os.Chtimes(d.path("out/sweep.html"), time.Time{}, time.Now().Add(time.Hour)))
	Mentions(t, d.run(2, "resume", "scan").stderr.String(), "sweep.html exists")
}

func TestAWorkerLeavesTheUsersOwnFoldersInItsHome(t *testing.T) {
	d := newDesk(t)
	mine := []string{d.write("workers/2024/notes.txt", "mine"), d.write("workers/list.txt", "mine")}
	d.startWorker("--home", ".")
	for _, path := range mine {
		Equal(t, path, exists(path), true)
	}
}

func TestAFullDiskLeavesTheFolderAsItWas(t *testing.T) {
	disk, d := NewDisk(t, 4), newDesk(t)
	if disk == nil {
		t.Skip("no disk can be mounted")
	}
	run := []string{"run", "spec.yaml", "--out", disk.Dir, "--set"}
	d.write("spec.yaml", `steps: {a: {uses: exec, with: {command: [sh, -c, 'cd $LDFPG_OUT; echo $LDFPG_PARAM_N > small; head -c $LDFPG_PARAM_N /dev/zero > large']}}}
outputs: {a: a/small, b: a/large}`)
	d.run(0, with(run, "a.params.n=1000")...)
	onDisk := &desk{TB: t, dir: disk.Dir}
	before := onDisk.digests(".")
	Mentions(t, d.run(2, with(run, "a.params.n=5000000")...).stderr.String(), "no space left", "--out")
	Equal(t, "the folder", onDisk.digests("."), before)
}
