package e2e

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// restored returns a desk with all that a release left in a folder, as testdata/make-stored.sh
// packed it.
func restored(t *testing.T) *Desk {
	d := NewDesk(t)
	machine := Must(os.Hostname())(t)
	moveHere := strings.NewReplacer("/mnt/origin-folder", d.Dir, "origin-machine", machine)
	packed := Read(t, "testdata/stored-1.tar.zst")
	unpacked := Must(zstd.NewReader(bytes.NewReader(packed)))(t)
	defer unpacked.Close()

	archive := tar.NewReader(unpacked)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		OK(t, err)
		if header.Typeflag == tar.TypeDir {
			OK(t, os.MkdirAll(d.Path(header.Name), header.FileInfo().Mode().Perm()))
			continue
		}
		content := string(Must(io.ReadAll(archive))(t))
		if namesItsOrigin(header.Name) {
			content = moveHere.Replace(content)
		}
		d.Write(header.Name, content)
	}

	// The archive leaves the example out, to be small.
	topology, trajectory := Example(t)
	d.Write("results/example/topology.pdb", d.Read(topology))
	d.Write("results/example/run01.xtc", d.Read(trajectory))
	return d
}

// namesItsOrigin reports whether a file of the archive may name the folder or the machine in which
// it was made. Specs and the home's records do. Artifacts do not, and must keep their digests.
func namesItsOrigin(name string) bool {
	if filepath.Ext(name) == ".yaml" {
		return true
	}
	if !strings.HasPrefix(name, "./.ldfpg/") || strings.Contains(name, "/artifacts/") {
		return false
	}
	return filepath.Ext(name) == ".json" || strings.Contains(name, "/leases/")
}

// The archive is from commit b39cc33, the first release.
func TestWhatTheFirstReleaseStoredOpensWhole(t *testing.T) {
	t.Run("its runs, artifacts, name and model", checkStoredRunsAndModel)
	t.Run("the same commands train nothing, and may write to their folders", checkStoredCache)
	for _, command := range []string{"resume killed", "run killed.yaml --out later"} {
		t.Run("a killed training goes on: "+command, func(t *testing.T) {
			d := restored(t)
			// The lease that the killed training left is named after its address.
			lease := d.Glob(".ldfpg/store/leases/*")[0]
			address := strings.TrimSuffix(filepath.Base(lease), ".0")
			resumed := resumedFrom(t, d.Glob(".ldfpg/store/checkpoints/"+address+"/*"))
			d.Run(strings.Fields(command)...).Says(resumed)
			Expect(t, "its report is there", d.Has("later/report.html"))
		})
	}
	t.Run("its server's histories", func(t *testing.T) {
		d := restored(t)
		workflows := d.Serve("--temporal-ui").Get(WorkflowsAPI).Body
		Mentions(t, workflows, d.Status("tuned").ID, d.Status("killed").ID)
	})
}

func checkStoredRunsAndModel(t *testing.T) {
	d := restored(t)
	d.Run("artifacts", "verify").Prints("14 artifacts checked, 0 damaged")
	Equal(t, "the fit", d.Status("results").State, "done")
	Equal(t, "the sweep", d.Status("scan").State, "done")
	Equal(t, "the killed run", d.Status("killed").State, "interrupted")
	Equal(t, "the fit's stages", d.Status("tuned").Stages, map[string]int{"done": 10})
	Equal(t, "the sweep's trials", d.Status("best").Trials, map[string]int{"done": 1, "stopped": 2})

	const modelFile = "results/model.safetensors"
	d.Run("artifacts", "show", "my-model").Prints("state-denoiser", "run01.xtc sha256:")
	d.Run("sample", "my-model", "-n", "4", "--out", "by-name.xtc")
	d.Run("sample", modelFile, "-n", "4", "--out", "by-file.xtc")
	d.SameFiles("by-name.xtc", "by-file.xtc")

	model := d.Read(modelFile)
	d.Remove(modelFile)
	d.Run("resume", "tuned").Says("nothing to compute")
	Expect(t, "the model is written again", d.Read(modelFile) == model)

	d.Run("artifacts", "gc", "--days", "0", "--yes")
	Expect(t, "the store is marked", d.Has(".ldfpg/store/ldfpg-store.json"))
	d.Run("sample", "my-model", "-n", "4", "--out", "after-gc.xtc")
}

func checkStoredCache(t *testing.T) {
	d := restored(t)
	demo := Args{"demo", "--json", "--out", "results"}.
		With("--residues", "1-6", "--stride", "40", "--samples", "8").
		Set("*.train_steps=10", "*.width=16")
	states := d.Run(demo...).Trial().States()
	for _, label := range []string{"encoder", "decoder", "diffusion"} {
		Equal(t, label, states[label], "cached")
	}
	d.Run("run", "scan.yaml", "--out", "best")
	Equal(t, "files of the server that were set aside", d.Glob(".ldfpg/server/*damaged*"), nil)
}
