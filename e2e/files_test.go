package e2e

import (
	"os"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestARunIsFoundByItsFolderAndANameIsTheLatest(t *testing.T) {
	d := NewDesk(t)
	d.Dir = d.Path("caf\xe9") // This name is not UTF-8.
	d.Write("spec.yaml", "steps: {a: {uses: probe}}")
	valueOf := func(run string) float64 {
		return d.Run("results", run, "--json").Trial().Metrics["a.sum"]
	}
	d.Run("run", "spec.yaml", "--set", "a.value=1", "--out", "one")
	d.Run("run", "spec.yaml", "--set", "a.value=2", "--out", "deep/two")
	d.Run("run", "spec.yaml", "--set", "a.value=1")
	Equal(t, "the latest run of a name", valueOf("spec"), 1)
	Equal(t, "the run of a folder", valueOf("one"), 1)
	Equal(t, "the run of a folder with a slash", valueOf("deep/two/"), 2)
	Equal(t, "the run of an absolute path", valueOf(d.Path("deep/two")), 2)
	d.Run("runs").Prints(" one\n", " deep/two\n")
	d.Run("artifacts", "show", "deep/two:a").Prints(`"value":2`)

	OK(t, os.Rename(d.Path("deep/two"), d.Path("moved")))
	Equal(t, "a folder that was moved", valueOf("moved"), 2)
	d.Run("run", "spec.yaml", "--set", "a.value=3", "--out", "deep/two")
	d.Run("resume", "moved")
	Equal(t, "the run that has its old place", valueOf("deep/two"), 3)

	OK(t, os.RemoveAll(d.Path("one")))
	d.Run("resume", "one")
	visible := d.Glob("one/[^.]*")
	Equal(t, "resume writes to the run's folder", visible, []string{d.Path("one/pipeline.yaml")})

	// A damaged record of another run is a warning, and stops no command.
	d.Write(".ldfpg/store/runs/other-00000000.json", "")
	for _, command := range []string{"runs", "status spec", "results spec", "artifacts gc --yes"} {
		d.Run(strings.Fields(command)...).Says("other-00000000.json", "damaged")
	}
}

func TestAWorkerLeavesTheUsersOwnFoldersInItsHome(t *testing.T) {
	d := NewDesk(t)
	mine := []string{"workers/2024/notes.txt", "workers/list.txt"}
	for _, name := range mine {
		d.Write(name, "mine")
	}
	d.StartWorker("--home", ".")
	for _, name := range mine {
		Expect(t, name+" is still there", d.Has(name))
	}
}

func TestAFullDiskLeavesTheFolderAsItWas(t *testing.T) {
	disk := NewDisk(t, 4)
	if disk == nil {
		t.Skip("no disk can be mounted")
	}
	d := NewDesk(t)
	d.Write("spec.yaml", `steps:
  a:
    uses: exec
    with:
      command:
        - sh
        - -c
        - cd $LDFPG_OUT; echo $LDFPG_PARAM_N > small; head -c $LDFPG_PARAM_N /dev/zero > large
outputs: {a: a/small, b: a/large}`)
	run := Args{"run", "spec.yaml", "--out", disk.Dir}
	d.Run(run.Set("a.params.n=1000")...)
	before := d.Digests(disk.Dir)
	d.Exits(BadInput, run.Set("a.params.n=5000000")...).Says("no space left", "--out")
	Equal(t, "the folder", d.Digests(disk.Dir), before)
}
